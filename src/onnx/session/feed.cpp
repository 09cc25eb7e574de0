#include "onnx/session/feed.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_map>

#include "core/fail.hpp"
#include "onnx/graph/type.hpp"
#include "trace/donation.hpp"

namespace tenon::onnx {

using detail::reject;

namespace {

/// How messages speak of one side of a model.
struct Side {
  std::string_view noun;
  std::string_view verb;
};

constexpr Side input_side{"input", "takes"};
constexpr Side output_side{"output", "gives"};

/// Finds values by name. Most callers give them in order, and then no table is built.
class Finder {
 public:
  Finder(std::span<const ValueInfo> values, Side side) : values_(values), side_(side) {}

  /// Throws if there is none of that name.
  std::size_t position(std::string_view name) {
    if (next_ < values_.size() && values_[next_].name == name) return next_++;
    if (by_name_.empty()) {
      for (std::size_t index = 0; index < values_.size(); ++index)
        by_name_.emplace(values_[index].name, index);
    }
    if (const auto found = by_name_.find(name); found != by_name_.end()) return found->second;
    std::vector<std::string> names;
    for (const ValueInfo& value : values_) names.push_back(detail::quoted(value.name));
    reject("{0} {1}: the model has no such {0}; it {2} [{3}]", side_.noun, detail::quoted(name),
           side_.verb, fmt::to_string(fmt::join(names, ", ")));
  }

  std::vector<std::size_t> positions(const std::vector<std::string>& names) {
    std::vector<std::size_t> found;
    found.reserve(names.size());
    for (const std::string& name : names) found.push_back(position(name));
    return found;
  }

  /// Null for those that are not given.
  std::vector<const Value*> in_order(const std::vector<NamedValue>& given) {
    std::vector<const Value*> found(values_.size());
    for (const auto& [name, value] : given) {
      if (std::exchange(found[position(name)], &value) != nullptr)
        reject("{} {} is given twice", side_.noun, detail::quoted(name));
    }
    return found;
  }

 private:
  std::span<const ValueInfo> values_;
  Side side_;
  std::size_t next_ = 0;
  std::unordered_map<std::string_view, std::size_t> by_name_;
};

/// Declared shapes of outputs are not to be trusted, so the shape is left for the run to check.
void check_output(const ValueInfo& declared, const Value& value) {
  if (!accepts({.dtype = declared.dtype}, value)) {
    reject("output {}: the model gives {}, but it is bound to {}", detail::quoted(declared.name),
           to_string(declared), to_string(info_of(value)));
  }
  const Tensor& tensor = value.tensor();
  if (!tensor.is_writable())
    reject("output {}: it is bound to a read-only tensor", detail::quoted(declared.name));
  if (tracing::share_bytes({&tensor, 1})) {
    reject("output {}: with the strides {}, its elements share memory",
           detail::quoted(declared.name), tensor.strides());
  }
}

void check_apart(const std::vector<NamedValue>& outputs) {
  std::vector<Tensor> tensors;
  tensors.reserve(outputs.size());
  for (const NamedValue& output : outputs) tensors.push_back(output.value.tensor());
  if (!tracing::share_bytes(tensors)) return;
  std::size_t last = 1;
  while (!tracing::share_bytes(std::span(tensors).first(last + 1))) ++last;
  reject("output {}: it shares memory with another output", detail::quoted(outputs[last].name));
}

}  // namespace

bool accepts(const ValueInfo& input, const Value& value) {
  if (input.kind == ValueKind::Optional)
    return !value.has_value() || (!input.parts.empty() && accepts(input.parts[0], value));
  if (value.kind() != input.kind) return false;
  if (input.kind == ValueKind::Sequence) {
    // Exporters declare the shape of one item, which the others need not have.
    const std::optional<Type> item = Type::of(input.parts.empty() ? ValueInfo() : input.parts[0]);
    const ValueInfo any_shape = item ? item->loosened().info() : ValueInfo();
    return std::ranges::all_of(value.items(),
                               [&](const Value& each) { return accepts(any_shape, each); });
  }
  if (input.kind == ValueKind::Map) {
    const auto holds = [&](std::size_t part, const Value& column) {
      return part < input.parts.size() &&
             accepts({.dtype = input.parts[part].dtype, .kind = input.parts[part].kind}, column);
    };
    return holds(0, value.keys()) && (value.keys().shape()[0] == 0 || holds(1, value.values()));
  }
  const auto allows = [](const Dimension& dimension, std::int64_t size) {
    return dimension.size.value_or(size) == size;
  };
  return (input.kind == ValueKind::Strings || value.tensor().dtype() == input.dtype) &&
         (!input.shape || std::ranges::equal(*input.shape, value.shape(), allows));
}

std::vector<const Value*> find_inputs(const std::vector<ValueInfo>& expected,
                                      const std::vector<NamedValue>& given) {
  std::vector<const Value*> found = Finder(expected, input_side).in_order(given);
  for (std::size_t index = 0; index < expected.size(); ++index) {
    if (found[index] == nullptr || accepts(expected[index], *found[index])) continue;
    reject("input {}: the model takes {}, but was given {}", detail::quoted(expected[index].name),
           to_string(expected[index]), to_string(info_of(*found[index])));
  }
  return found;
}

std::vector<Value> match_inputs(const std::vector<ValueInfo>& expected,
                                const std::vector<NamedValue>& given) {
  const std::vector<const Value*> found = find_inputs(expected, given);
  std::vector<Value> values;
  values.reserve(expected.size());
  for (std::size_t index = 0; index < expected.size(); ++index) {
    if (found[index] == nullptr && expected[index].kind != ValueKind::Optional) {
      reject("input {} is missing: the model takes {}", detail::quoted(expected[index].name),
             to_string(expected[index]));
    }
    values.push_back(found[index] != nullptr ? *found[index] : Value());
  }
  return values;
}

std::vector<std::optional<Tensor>> match_outputs(const std::vector<ValueInfo>& expected,
                                                 const std::vector<NamedValue>& given) {
  const std::vector<const Value*> found = Finder(expected, output_side).in_order(given);
  std::vector<std::optional<Tensor>> tensors(expected.size());
  for (std::size_t index = 0; index < expected.size(); ++index) {
    if (found[index] == nullptr) continue;
    check_output(expected[index], *found[index]);
    tensors[index] = found[index]->tensor();
  }
  check_apart(given);
  return tensors;
}

std::vector<std::size_t> input_positions(const std::vector<ValueInfo>& expected,
                                         const std::vector<std::string>& names) {
  return Finder(expected, input_side).positions(names);
}

std::vector<std::size_t> output_positions(const std::vector<ValueInfo>& expected,
                                          const std::vector<std::string>& names) {
  return Finder(expected, output_side).positions(names);
}

}  // namespace tenon::onnx
