#include "feed.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <random>
#include <set>

#include "inputs.hpp"
#include "tenon/ops/creation.hpp"

namespace tenon::cli {
namespace {

bool names_a_size(const std::vector<onnx::ValueInfo>& inputs, const std::string& name) {
  return !name.empty() && std::ranges::any_of(inputs, [&](const onnx::ValueInfo& input) {
    return input.shape && std::ranges::count(*input.shape, name, &onnx::Dimension::name) != 0;
  });
}

/// The sizes of `--dim` and of the given inputs, so that a made-up mask fits the given tokens.
Sizes known_sizes(const Sizes& chosen, const std::vector<onnx::NamedValue>& given,
                  const std::vector<onnx::ValueInfo>& inputs) {
  Sizes sizes = chosen;
  std::map<std::string_view, const onnx::Value*> values;
  for (const auto& [name, value] : given) values.emplace(name, &value);
  for (const onnx::ValueInfo& input : inputs) {
    const auto found = values.find(input.name);
    if (found == values.end() || !input.shape || !input.dtype) continue;
    for (std::size_t axis = 0; axis < input.shape->size(); ++axis) {
      const std::string& name = (*input.shape)[axis].name;
      const std::int64_t size = found->second->tensor().shape()[axis];
      if (chosen.contains(name) && chosen.at(name) != size) {
        refuse("--dim sets {:?} to {}, but it is {} in the given input {:?}", name, chosen.at(name),
               size, input.name);
      }
      if (!name.empty()) sizes.emplace(name, size);
    }
  }
  return sizes;
}

/// Floats are random. Other dtypes get ones, which are valid as token ids, masks and lengths.
Tensor made_up(DType dtype, const std::vector<onnx::Dimension>& dimensions, const Sizes& sizes,
               std::minstd_rand& generator) {
  Shape shape;
  for (const auto& [size, name] : dimensions) {
    shape.push_back(size.value_or(sizes.contains(name) ? sizes.at(name) : 1));
  }
  if (!is_float(real_dtype(dtype))) return ones(shape, dtype);
  const Tensor values = empty(shape, DType::F32);
  std::generate_n(values.data<float>(), values.numel(),
                  [&] { return std::uniform_real_distribution<float>(-1, 1)(generator); });
  return values.to(dtype);
}

/// What follows the error of a run. It is empty if no input was made up.
std::string advice_on(const Feed& feed, const std::vector<onnx::ValueInfo>& inputs) {
  std::string lines;
  std::set<std::string_view> names;
  for (const auto& [name, value] : std::span(feed.values).subspan(feed.given_count)) {
    names.insert(name);
    lines += fmt::format("\n  {}: {}", printable(name), type_text(value));
  }
  if (names.empty()) return "";
  std::set<std::string> options;
  for (const onnx::ValueInfo& input : inputs) {
    if (!names.contains(input.name) || !input.shape) continue;
    for (const onnx::Dimension& axis : *input.shape) {
      if (!axis.size && !axis.name.empty())
        options.insert(fmt::format("--dim {}=SIZE", printable(axis.name)));
    }
  }
  const std::string sizes =
      options.empty() ? ""
                      : fmt::format("set their open sizes with {}, or ", fmt::join(options, " "));
  return fmt::format(
      "\nthese inputs were made up, and may not suit the model:{}\n{}give real ones with --input",
      lines, sizes);
}

}  // namespace

Sizes parse_sizes(const std::vector<std::string>& arguments,
                  const std::vector<onnx::ValueInfo>& inputs) {
  Sizes sizes;
  for (const std::string& argument : arguments) {
    const std::size_t separator = argument.rfind('=');
    const char* end = argument.data() + argument.size();
    std::int64_t size = -1;
    if (separator == std::string::npos ||
        std::from_chars(argument.data() + separator + 1, end, size).ptr != end || size < 0) {
      refuse("--dim takes NAME=SIZE, not {:?}", argument);
    }
    const std::string name = argument.substr(0, separator);
    if (!names_a_size(inputs, name)) {
      refuse("--dim: no input has a size named {:?}; tenon check shows them", name);
    }
    sizes[name] = size;
  }
  return sizes;
}

Feed complete_inputs(const Arguments& arguments, const std::vector<onnx::ValueInfo>& inputs) {
  const std::vector<onnx::NamedValue> given = read_inputs(arguments.inputs, inputs);
  const Sizes sizes = known_sizes(parse_sizes(arguments.dimensions, inputs), given, inputs);
  std::minstd_rand generator;  // NOLINT(bugprone-random-generator-seed): runs should be alike
  Feed feed{.values = given, .given_count = given.size()};
  std::set<std::string_view> names;
  for (const onnx::NamedValue& named : given) names.insert(named.name);
  for (const onnx::ValueInfo& input : inputs) {
    if (names.contains(input.name)) continue;
    if (!input.shape || !input.dtype) {
      refuse("input {:?} is not a tensor of numbers with a declared shape, so give it with --input",
             input.name);
    }
    try {
      feed.values.push_back({input.name, made_up(*input.dtype, *input.shape, sizes, generator)});
    } catch (const Error& error) {
      throw Error(error.code(), fmt::format("input {:?}: {}", input.name, error.what()));
    }
  }
  return feed;
}

onnx::Outputs first_run(const onnx::Session& session, const Feed& feed) {
  try {
    return session.run(feed.values);
  } catch (const Error& error) {
    throw Error(error.code(), error.what() + advice_on(feed, session.inputs()));
  }
}

Json feed_json(const Feed& feed) {
  Json list = Json::array();
  for (const auto& [name, value] : feed.values) {
    if (value.kind() != onnx::ValueKind::Tensor) {
      list.push_back({{"name", name}, {"made_up", false}});
      continue;
    }
    const Shape& shape = value.tensor().shape();
    list.push_back({{"name", name},
                    {"dtype", to_string(value.tensor().dtype())},
                    {"shape", std::vector(shape.begin(), shape.end())},
                    {"made_up", list.size() >= feed.given_count}});
  }
  return list;
}

void print_feed(const Feed& feed) {
  for (std::size_t index = 0; index < feed.values.size(); ++index) {
    const auto& [name, value] = feed.values[index];
    fmt::print("{}: {}{}\n", printable(name), type_text(value),
               index < feed.given_count ? "" : ", made up");
  }
}

}  // namespace tenon::cli
