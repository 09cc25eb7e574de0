// tenon bench
#include <algorithm>
#include <charconv>
#include <chrono>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <random>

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

Sizes parse_sizes(const std::vector<std::string>& arguments,
                  const std::vector<onnx::ValueInfo>& inputs) {
  Sizes sizes;
  for (const onnx::ValueInfo& input : inputs) {
    for (const auto& dimension : input.shape.value_or(std::vector<onnx::Dimension>())) {
      sizes[dimension.name] = 1;
    }
  }
  for (const std::string& argument : arguments) {
    const std::size_t separator = argument.rfind('=');
    const char* end = argument.data() + argument.size();
    std::int64_t size = -1;
    if (separator == std::string::npos ||
        std::from_chars(argument.data() + separator + 1, end, size).ptr != end || size < 0) {
      refuse("--dim takes NAME=SIZE, not {:?}", argument);
    }
    const auto known = sizes.find(argument.substr(0, separator));
    if (known == sizes.end()) {
      refuse("--dim: no input has a size named {:?}; tenon check shows them",
             argument.substr(0, separator));
    }
    known->second = size;
  }
  return sizes;
}

/// Floats are random. Other dtypes get ones, which are valid as token ids, masks and lengths.
Tensor made_up(const onnx::ValueInfo& input, const Sizes& sizes) {
  if (!input.shape || !input.dtype) {
    refuse("input {:?} has no declared shape, so give it with --input", input.name);
  }
  Shape shape;
  for (const auto& [size, name] : *input.shape) shape.push_back(size.value_or(sizes.at(name)));
  if (!is_float(real_dtype(*input.dtype))) return ones(shape, *input.dtype);
  const Tensor values = empty(shape, DType::F32);
  std::minstd_rand generator;  // NOLINT(bugprone-random-generator-seed): runs should be alike
  std::generate_n(values.data<float>(), values.numel(),
                  [&] { return std::uniform_real_distribution<float>(-1, 1)(generator); });
  return values.to(*input.dtype);
}

std::vector<onnx::NamedValue> complete_inputs(const Arguments& arguments,
                                              const std::vector<onnx::ValueInfo>& inputs) {
  std::vector<onnx::NamedValue> feed = read_inputs(arguments.inputs, inputs);
  const Sizes sizes = parse_sizes(arguments.dimensions, inputs);
  for (const onnx::ValueInfo& input : inputs) {
    if (std::ranges::count(feed, input.name, &onnx::NamedValue::name) != 0) continue;
    feed.push_back({input.name, made_up(input, sizes)});
  }
  return feed;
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
                      {"tid", 0}});
  }
  std::ofstream file(path);
  if (!(file << json_text({{"version", 1}, {"traceEvents", events}}) << std::flush)) {
    refuse("cannot write {:?}", path);
  }
}

void print_by_operator(const std::vector<onnx::NodeTime>& times) {
  std::map<std::string, double> totals;
  for (const onnx::NodeTime& time : times) totals[time.op] += milliseconds(time.duration);
  std::vector<std::pair<std::string, double>> ranked(totals.begin(), totals.end());
  std::ranges::sort(ranked, std::greater(), [](const auto& entry) { return entry.second; });
  Table rows;
  for (const auto& [op, total] : ranked)
    rows.push_back({printable(op), fmt::format("{:9.3f} ms", total)});
  fmt::print("one more run, by operator\n");
  print_table(rows, "  ");
}

}  // namespace

Status bench(const Arguments& arguments) {
  const Clock::time_point opened = Clock::now();
  const onnx::Session session(onnx::Model::load(arguments.model), arguments.session);
  const double load = milliseconds(Clock::now() - opened);
  const std::vector<onnx::NamedValue> feed = complete_inputs(arguments, session.inputs());
  const auto time_one_run = [&] {
    const Clock::time_point start = Clock::now();
    session.run(feed);
    return milliseconds(Clock::now() - start);
  };
  const double first = time_one_run();
  std::vector<double> times(arguments.runs);
  std::ranges::generate(times, time_one_run);
  std::ranges::sort(times);
  const double median = (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
  const std::int64_t peak = peak_resident_bytes();

  const std::vector<onnx::NodeTime> profile = session.profile(feed);
  if (!arguments.profile.empty()) write_trace(profile, arguments.profile);
  if (arguments.json) {
    fmt::print("{}", json_text({{"version", 1},
                                {"runs", arguments.runs},
                                {"load_ms", load},
                                {"first_ms", first},
                                {"median_ms", median},
                                {"min_ms", times[0]},
                                {"peak_rss_bytes", peak}}));
    return Done;
  }
  for (const auto& [name, value] : feed) fmt::print("{}: {}\n", printable(name), type_text(value));
  fmt::print("load {:.3f} ms, first run {:.3f} ms, peak memory {:.1f} MiB\n", load, first,
             static_cast<double>(peak) / (1 << 20));
  fmt::print("{} runs: median {:.3f} ms, fastest {:.3f} ms\n", arguments.runs, median, times[0]);
  print_by_operator(profile);
  return Done;
}

}  // namespace tenon::cli
