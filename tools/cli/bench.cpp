// tenon bench
#include <algorithm>
#include <charconv>
#include <chrono>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <random>
#include <set>

#include "commands.hpp"
#include "inputs.hpp"
#include "tenon/ops/creation.hpp"
#include "text.hpp"

namespace tenon::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Sizes = std::map<std::string, std::int64_t>;

double milliseconds(Clock::duration duration) {
  return std::chrono::duration<double, std::milli>(duration).count();
}

bool names_a_size(const std::vector<onnx::ValueInfo>& inputs, const std::string& name) {
  return !name.empty() && std::ranges::any_of(inputs, [&](const onnx::ValueInfo& input) {
    return input.shape && std::ranges::count(*input.shape, name, &onnx::Dimension::name) != 0;
  });
}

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

/// The inputs of the timed runs.
struct Feed {
  std::vector<onnx::NamedValue> values;
  /// Those from here on are made up.
  std::size_t given_count;
};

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

/// getrusage would count the memory of the process that started this one.
std::int64_t peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  std::int64_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024;
}

void write_trace(const std::vector<onnx::NodeTime>& times, const std::string& path) {
  Json events = Json::array();
  for (const onnx::NodeTime& time : times) {
    events.push_back({{"name", time.name},
                      {"cat", time.op},
                      {"ph", "X"},
                      {"ts", milliseconds(time.start) * 1000},
                      {"dur", milliseconds(time.duration) * 1000},
                      {"pid", 0},
                      {"tid", 0},
                      {"args", {{"operations", time.operations}}}});
  }
  std::ofstream file(path);
  if (!(file << json_text({{"version", 1}, {"traceEvents", events}}) << std::flush)) {
    refuse("cannot write {:?}", path);
  }
}

/// What some nodes took together.
struct Total {
  double milliseconds = 0;
  double operations = 0;
  std::size_t count = 0;

  void add(const onnx::NodeTime& time) {
    milliseconds += cli::milliseconds(time.duration);
    operations += time.operations;
    ++count;
  }
};

Total total_of(const std::vector<onnx::NodeTime>& times) {
  Total total;
  for (const onnx::NodeTime& time : times) total.add(time);
  return total;
}

std::vector<std::string> row_of(std::string_view name, const Total& part, const Total& whole) {
  const double share = whole.milliseconds > 0 ? part.milliseconds / whole.milliseconds : 0;
  std::vector<std::string> row{printable(name), fmt::format("{:5} x", part.count),
                               fmt::format("{:9.3f} ms", part.milliseconds),
                               fmt::format("{:5.1f}%", 100 * share)};
  if (part.operations > 0 && part.milliseconds > 0)
    row.push_back(fmt::format("{:6.1f} GFLOP/s", part.operations / part.milliseconds / 1e6));
  return row;
}

void print_by_operator(const std::vector<onnx::NodeTime>& times) {
  std::map<std::string, Total> totals;
  for (const onnx::NodeTime& time : times) totals[time.op].add(time);
  std::vector<std::pair<std::string, Total>> ranked(totals.begin(), totals.end());
  std::ranges::sort(ranked, std::greater(),
                    [](const auto& entry) { return entry.second.milliseconds; });
  const Total whole = total_of(times);
  Table rows;
  for (const auto& [op, total] : ranked) rows.push_back(row_of(op, total, whole));
  rows.push_back(row_of("all", whole, whole));
  fmt::print("one more run, by operator\n");
  print_table(rows, "  ");
}

}  // namespace

Status bench(const Arguments& arguments) {
  const Clock::time_point opened = Clock::now();
  const onnx::Session session(onnx::Model::load(arguments.model), arguments.session);
  const double load = milliseconds(Clock::now() - opened);
  const Feed feed = complete_inputs(arguments, session.inputs());
  const auto time_one_run = [&] {
    const Clock::time_point start = Clock::now();
    session.run(feed.values);
    return milliseconds(Clock::now() - start);
  };
  const double first = time_one_run();
  std::vector<double> times(arguments.runs);
  std::ranges::generate(times, time_one_run);
  std::ranges::sort(times);
  const double median = (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
  const std::int64_t peak = peak_resident_bytes();

  const std::vector<onnx::NodeTime> profile = session.profile(feed.values);
  if (!arguments.profile.empty()) write_trace(profile, arguments.profile);
  if (arguments.json) {
    fmt::print("{}", json_text({{"version", 1},
                                {"inputs", feed_json(feed)},
                                {"runs", arguments.runs},
                                {"load_ms", load},
                                {"first_ms", first},
                                {"median_ms", median},
                                {"min_ms", times[0]},
                                {"peak_rss_bytes", peak},
                                {"operations", total_of(profile).operations}}));
    return Done;
  }
  print_feed(feed);
  fmt::print("load {:.3f} ms, first run {:.3f} ms, peak memory {:.1f} MiB\n", load, first,
             static_cast<double>(peak) / (1 << 20));
  fmt::print("{} runs: median {:.3f} ms, fastest {:.3f} ms\n", arguments.runs, median, times[0]);
  print_by_operator(profile);
  return Done;
}

}  // namespace tenon::cli
