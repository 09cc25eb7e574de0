// tenon diff
#include <algorithm>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "commands.hpp"
#include "divergence.hpp"
#include "feed.hpp"
#include "inputs.hpp"
#include "tenon/onnx/check.hpp"
#include "terminal.hpp"
#include "text.hpp"
#include "timing.hpp"

namespace tenon::cli {
namespace {

constexpr std::size_t most_timed_runs = 5;
constexpr std::chrono::seconds timing_period{1};

struct WayTime {
  std::string label;
  /// Nothing for values from files.
  std::optional<double> milliseconds = {};
};

struct Findings {
  Feed feed;
  WayTime first = {};
  WayTime second = {};
  std::vector<Comparison> values = {};
  std::optional<Divergence> divergence = {};

  bool agree() const {
    return std::ranges::none_of(values,
                                [](const Comparison& value) { return value.problem.has_value(); });
  }
};

/// Both ways draw the same random numbers, and give the same values.
onnx::SessionOptions comparable(onnx::SessionOptions options, const Arguments& arguments) {
  options.seed = arguments.session.seed.value_or(0);
  options.values = arguments.session.values;
  return options;
}

Tolerance tolerance_of(const Arguments& arguments) {
  return {.relative = arguments.rtol, .absolute = arguments.atol, .is_scaled = true};
}

/// Gives the outputs of the first run, and the median time of a few after it.
onnx::Outputs run_way(const onnx::Model& model, const onnx::SessionOptions& options,
                      const Feed& feed, WayTime& way) {
  const onnx::Session session(model, options);
  onnx::Outputs outputs = first_run(session, feed);
  const Clock::time_point end = Clock::now() + timing_period;
  std::vector<double> times;
  while (times.empty() || (times.size() < most_timed_runs && Clock::now() < end))
    times.push_back(time_run(session, feed.values));
  way.milliseconds = median_of(times);
  return outputs;
}

void compare_ways(const onnx::Model& model, const Arguments& arguments, Findings& findings) {
  const Ways ways{comparable(arguments.baseline, arguments),
                  comparable(arguments.session, arguments)};
  const Tolerance tolerance = tolerance_of(arguments);
  const onnx::Outputs expected = run_way(model, ways.first, findings.feed, findings.first);
  for (const onnx::NamedValue& actual : run_way(model, ways.second, findings.feed, findings.second))
    findings.values.push_back(compare(actual, expected[findings.values.size()], tolerance));
  if (!findings.agree())
    findings.divergence = find_divergence(model, ways, findings.feed.values, tolerance);
}

void compare_with_files(const onnx::Model& model, const Arguments& arguments, Findings& findings) {
  onnx::SessionOptions options = comparable(arguments.session, arguments);
  std::unordered_map<std::string, onnx::Value> actual;
  const auto outputs = onnx::check(model, options).outputs;
  const std::vector<onnx::NamedValue> expected = read_expected(arguments.expected, outputs);
  for (const auto& [name, value] : run_way(model, options, findings.feed, findings.second))
    actual.emplace(name, value);
  // Inner values have a run of their own, since they undo fusions on which the outputs may depend.
  options.values.clear();
  for (const auto& [name, value] : expected) {
    if (!actual.contains(name)) options.values.push_back(name);
  }
  if (!options.values.empty()) {
    for (const auto& [name, value] : first_run(onnx::Session(model, options), findings.feed))
      actual.emplace(name, value);
  }
  for (const auto& [name, value] : expected)
    findings.values.push_back(compare({name, actual.at(name)}, value, tolerance_of(arguments)));
  if (!findings.agree()) findings.divergence = earliest_divergence(model, findings.values);
}

Json comparison_json(const Comparison& value) {
  return {{"name", value.name},
          {"agrees", !value.problem},
          {"max_abs_error", value.deviation.absolute},
          {"relative_error", value.deviation.relative},
          {"problem", value.problem.value_or("")}};
}

Json findings_json(const Findings& findings) {
  Json ways = Json::array();
  for (const auto& [label, time] : {findings.first, findings.second})
    ways.push_back({{"name", label}, {"median_ms", time ? Json(*time) : Json()}});
  Json outputs = Json::array();
  for (const Comparison& value : findings.values) outputs.push_back(comparison_json(value));
  Json first;
  if (const std::optional<Divergence>& found = findings.divergence)
    first = {{"node", found->node}, {"op", found->op}, {"value", comparison_json(found->value)}};
  return {{"version", 1}, {"agree", findings.agree()}, {"inputs", feed_json(findings.feed)},
          {"ways", ways}, {"outputs", outputs},        {"first_difference", first}};
}

std::vector<std::string> difference_row(const Comparison& value) {
  return {
      printable(value.name),
      value.problem ? painted("DIFFERS", Support::Unsupported) : painted("agrees", Support::Native),
      fmt::format("max abs error {:.3g}", value.deviation.absolute),
      fmt::format("relative error {:.3g}", value.deviation.relative)};
}

std::vector<std::string> difference_row(std::string title, const WayTime& way) {
  return {std::move(title), printable(way.label),
          way.milliseconds ? fmt::format("{:.3f} ms", *way.milliseconds) : ""};
}

void print_findings(const Findings& findings) {
  print_feed(findings.feed);
  print_table(
      {difference_row("first way", findings.first), difference_row("second way", findings.second)});
  Table rows;
  for (const Comparison& value : findings.values) rows.push_back(difference_row(value));
  print_table(rows, "  ");
  if (findings.agree()) {
    fmt::print("they agree\n");
  } else if (const std::optional<Divergence>& found = findings.divergence) {
    fmt::print("they first differ at node {:?} ({})\n", found->node, printable(found->op));
    print_table({difference_row(found->value)}, "  ");
    fmt::print("  {}\n", found->value.problem.value_or(""));
  } else {
    fmt::print("they differ, but at no node whose result can be compared on its own\n");
  }
}

}  // namespace

Status diff(const Arguments& arguments) {
  const onnx::Model model = onnx::Model::load(arguments.model, arguments.load);
  Findings findings{.feed = complete_inputs(arguments, model.inputs()),
                    .first = {arguments.baseline_label},
                    .second = {arguments.session_label}};
  if (arguments.expected.empty()) {
    compare_ways(model, arguments, findings);
  } else {
    compare_with_files(model, arguments, findings);
  }
  if (arguments.json) {
    fmt::print("{}", json_text(findings_json(findings)));
  } else {
    print_findings(findings);
  }
  return findings.agree() ? Done : ResultsDiffer;
}

}  // namespace tenon::cli
