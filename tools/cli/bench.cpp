// tenon bench
#include <algorithm>
#include <chrono>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "feed.hpp"
#include "inputs.hpp"
#include "resident.hpp"
#include "terminal.hpp"
#include "text.hpp"
#include "timing.hpp"

namespace tenon::cli {
namespace {

constexpr int most_profiled_runs = 9;

bool ran_same_nodes(const std::vector<onnx::NodeTime>& one,
                    const std::vector<onnx::NodeTime>& other) {
  return std::ranges::equal(one, other, {}, &onnx::NodeTime::name, &onnx::NodeTime::name);
}

/// The nodes of one run, each with its median time in several, laid end to end.
std::vector<onnx::NodeTime> median_profile(const onnx::Session& session, const Feed& feed,
                                           int runs) {
  std::vector<onnx::NodeTime> profile;
  std::vector<std::vector<std::chrono::nanoseconds>> durations;
  for (int run = 0; run < runs; ++run) {
    const std::vector<onnx::NodeTime> times = session.profile(feed.values);
    if (run == 0) profile = times;
    // Random numbers may steer a run through other nodes.
    if (!ran_same_nodes(profile, times)) continue;
    durations.resize(times.size());
    for (std::size_t node = 0; node < times.size(); ++node)
      durations[node].push_back(times[node].duration);
  }
  std::chrono::nanoseconds start{0};
  for (std::size_t node = 0; node < profile.size(); ++node) {
    profile[node].start = start;
    profile[node].duration = median_of(durations[node]);
    start += profile[node].duration;
  }
  return profile;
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

void print_by_operator(const std::vector<onnx::NodeTime>& times, int runs) {
  std::map<std::string, Total> totals;
  for (const onnx::NodeTime& time : times) totals[time.op].add(time);
  std::vector<std::pair<std::string, Total>> ranked(totals.begin(), totals.end());
  std::ranges::sort(ranked, std::greater(),
                    [](const auto& entry) { return entry.second.milliseconds; });
  const Total whole = total_of(times);
  Table rows;
  for (const auto& [op, total] : ranked) rows.push_back(row_of(op, total, whole));
  rows.push_back(row_of("all", whole, whole));
  fmt::print("by operator, with each node's median in {} more runs\n", runs);
  print_table(rows, "  ");
}

}  // namespace

Status bench(const Arguments& arguments) {
  if (holds_parts(arguments.model)) return bench_parts(arguments);
  const Clock::time_point opened = Clock::now();
  const onnx::Session session(onnx::Model::load(arguments.model, arguments.load),
                              arguments.session);
  const double load = milliseconds(Clock::now() - opened);
  const Feed feed = complete_inputs(arguments, session.inputs());
  const Clock::time_point started = Clock::now();
  first_run(session, feed);
  const double first = milliseconds(Clock::now() - started);
  std::vector<double> times(arguments.runs);
  Progress progress("runs", times.size());
  for (double& time : times) {
    time = time_run(session, feed.values);
    progress.advance();
  }
  progress.clear();
  const double median = median_of(times);
  const double fastest = std::ranges::min(times);
  const std::int64_t peak = peak_resident_bytes();

  const int profiled = std::min(arguments.runs, most_profiled_runs);
  const std::vector<onnx::NodeTime> profile = median_profile(session, feed, profiled);
  if (!arguments.profile.empty()) write_trace(profile, arguments.profile);
  if (arguments.json) {
    fmt::print("{}", json_text({{"version", 1},
                                {"inputs", feed_json(feed)},
                                {"runs", arguments.runs},
                                {"load_ms", load},
                                {"first_ms", first},
                                {"median_ms", median},
                                {"min_ms", fastest},
                                {"peak_rss_bytes", peak},
                                {"operations", total_of(profile).operations}}));
    return Done;
  }
  print_feed(feed);
  fmt::print("load {:.3f} ms, first run {:.3f} ms, peak memory {:.1f} MiB\n", load, first,
             static_cast<double>(peak) / (1 << 20));
  fmt::print("{} runs: median {:.3f} ms, fastest {:.3f} ms\n", arguments.runs, median, fastest);
  print_by_operator(profile, profiled);
  return Done;
}

}  // namespace tenon::cli
