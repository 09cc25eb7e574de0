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

namespace tenon::cli {
namespace {

using Clock = std::chrono::steady_clock;

double milliseconds(Clock::duration duration) {
  return std::chrono::duration<double, std::milli>(duration).count();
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
  if (holds_parts(arguments.model)) return bench_parts(arguments);
  const Clock::time_point opened = Clock::now();
  const onnx::Session session(onnx::Model::load(arguments.model, arguments.load),
                              arguments.session);
  const double load = milliseconds(Clock::now() - opened);
  const Feed feed = complete_inputs(arguments, session.inputs());
  const auto time_one_run = [&] {
    const Clock::time_point start = Clock::now();
    session.run(feed.values);
    return milliseconds(Clock::now() - start);
  };
  const double first = time_one_run();
  std::vector<double> times(arguments.runs);
  Progress progress("runs", times.size());
  for (double& time : times) {
    time = time_one_run();
    progress.advance();
  }
  progress.clear();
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
