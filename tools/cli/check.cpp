// tenon check
#include "tenon/onnx/check.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "drawing.hpp"
#include "feed.hpp"
#include "terminal.hpp"
#include "text.hpp"

namespace tenon::cli {
namespace {

Json dtype_json(std::optional<DType> dtype) {
  return dtype ? Json(to_string(*dtype)) : Json();
}

Json values_json(const std::vector<onnx::ValueInfo>& values) {
  Json list = Json::array();
  for (const onnx::ValueInfo& value : values) {
    Json shape = value.shape ? Json::array() : Json();
    for (const auto& [size, name] : value.shape.value_or(std::vector<onnx::Dimension>())) {
      const Json open = name.empty() ? Json() : Json(name);
      shape.push_back(size ? Json(*size) : open);
    }
    list.push_back({{"name", value.name},
                    {"dtype", dtype_json(value.dtype)},
                    {"shape", shape},
                    {"type", to_string(value)}});
  }
  return list;
}

Json report_json(const onnx::Report& report) {
  Json nodes = Json::array();
  for (const onnx::NodeReport& node : report.nodes) {
    nodes.push_back({{"name", node.name},
                     {"op", node.op},
                     {"dtype", dtype_json(node.dtype)},
                     {"support", to_string(node.support)},
                     {"via", dtype_json(node.via)},
                     {"bytes", node.bytes ? Json(*node.bytes) : Json()},
                     {"reason", node.reason},
                     {"outputs", values_json(node.outputs)},
                     {"backend", node.backend},
                     {"declined", node.declined}});
  }
  Json subgraphs = Json::array();
  for (const auto& [backend, names, inputs, outputs] : report.subgraphs)
    subgraphs.push_back(
        {{"backend", backend}, {"nodes", names}, {"inputs", inputs}, {"outputs", outputs}});
  Json lowered = Json::array();
  for (const auto& [name, op, dtype] : report.lowered)
    lowered.push_back({{"name", name}, {"op", op}, {"dtype", to_string(dtype)}});
  Json totals = {{"nodes", report.nodes.size()}};
  for (const Support level : {Support::Native, Support::FallbackCopy, Support::Unsupported}) {
    totals[std::string(to_string(level))] = report.count(level);
  }
  return {{"version", 1},
          {"runnable", report.is_runnable()},
          {"inputs", values_json(report.inputs)},
          {"outputs", values_json(report.outputs)},
          {"nodes", nodes},
          {"subgraphs", subgraphs},
          {"lowered", lowered},
          {"blockers", report.blockers},
          {"warnings", report.warnings},
          {"totals", totals}};
}

void print_values(std::string_view title, const std::vector<onnx::ValueInfo>& values) {
  Table rows;
  for (const onnx::ValueInfo& value : values)
    rows.push_back({printable(value.name), to_string(value)});
  fmt::print("{}\n", title);
  print_table(rows, "  ");
}

/// The kernels that the steps ran on made-up inputs.
class Trial {
 public:
  Trial(onnx::Model model, const Arguments& arguments) {
    try {
      const onnx::Session session(std::move(model), arguments.session);
      const Feed feed = complete_inputs(arguments, session.inputs());
      // Made-up inputs may keep a loop from ever ending.
      const StopGuard guard({.deadline = std::chrono::steady_clock::now() + longest_run});
      for (const onnx::NodeTime& time : session.profile(feed.values)) {
        std::vector<KernelUse>& known = kernels_[{time.name, time.op}];
        for (const KernelUse& use : time.kernels) {
          if (std::ranges::count(known, use) == 0) known.push_back(use);
        }
      }
    } catch (const Error& error) {
      failure_ = error.what();
    }
  }

  /// Each of them once.
  std::span<const KernelUse> kernels_of(const onnx::StepReport& step) const {
    const auto found = kernels_.find({step.name, step.op});
    return found != kernels_.end() ? found->second : std::span<const KernelUse>();
  }
  /// Why the run could not be made, if so.
  const std::optional<std::string>& failure() const { return failure_; }

 private:
  static constexpr std::chrono::seconds longest_run{20};

  std::map<std::pair<std::string, std::string>, std::vector<KernelUse>> kernels_;
  std::optional<std::string> failure_;
};

void add_steps(Json& json, const onnx::Report& report, const Trial& trial) {
  json["steps"] = Json::array();
  for (const onnx::StepReport& step : report.steps) {
    Json kernels = Json::array();
    for (const auto& [op, dtype, engine, name] : trial.kernels_of(step)) {
      kernels.push_back({{"op", to_string(op)},
                         {"dtype", to_string(dtype)},
                         {"engine", to_string(engine)},
                         {"name", name}});
    }
    Json& entry = json["steps"].emplace_back(Json{{"name", step.name},
                                                  {"op", step.op},
                                                  {"backend", step.backend},
                                                  {"kernels", trial.failure() ? Json() : kernels}});
    for (const auto& [role, value] : step.operands) entry["operands"][role].push_back(value);
    for (const onnx::proto::Attribute& attribute : step.attributes) {
      const auto add = [&]<class Content>(const Content& content) {
        if constexpr (std::is_constructible_v<Json, Content>)
          entry["attributes"][attribute.name] = content;
      };
      std::visit(add, attribute.content);
    }
  }
  json["trace_error"] = trial.failure() ? Json(*trial.failure()) : Json();
}

void print_steps(const onnx::Report& report, const Trial& trial) {
  Table rows;
  for (const onnx::StepReport& step : report.steps) {
    std::string kernels;
    for (const KernelUse& use : trial.kernels_of(step))
      kernels += (kernels.empty() ? "" : ", ") + to_string(use);
    rows.push_back({printable(step.backend == "cpu" ? step.op : step.op + " " + step.backend),
                    printable(step.name)});
    if (!kernels.empty()) rows.back().push_back(kernels);
  }
  fmt::print("steps\n");
  print_table(rows, "  ");
  if (trial.failure() && report.is_runnable())
    fmt::print("no kernels are named, since the model could not be traced: {}\n", *trial.failure());
}

void print_copies(const onnx::Report& report) {
  Table rows;
  for (const onnx::NodeReport& node : report.nodes) {
    if (node.support != Support::FallbackCopy) continue;
    rows.push_back({printable(node.name), node.reason,
                    node.bytes ? fmt::format("{} bytes", *node.bytes) : ""});
  }
  if (!rows.empty()) fmt::print("fallback copies\n");
  print_table(rows, "  ");
}

void print_backends(const onnx::Report& report) {
  Table rows;
  for (const auto& [backend, nodes, inputs, outputs] : report.subgraphs) {
    rows.push_back({backend, fmt::format("{} nodes", nodes.size()),
                    fmt::format("{} in", inputs.size()), fmt::format("{} out", outputs.size()),
                    "from " + printable(nodes.front())});
  }
  if (!rows.empty()) fmt::print("subgraphs\n");
  print_table(std::exchange(rows, {}), "  ");
  std::map<std::pair<std::string, std::string>, int> kinds;
  for (const onnx::NodeReport& node : report.nodes) {
    for (const std::string& reason : node.declined) ++kinds[{printable(node.op), reason}];
  }
  for (const auto& [kind, count] : kinds)
    rows.push_back({fmt::format("{:>4}", count), kind.first, kind.second});
  if (!rows.empty()) fmt::print("declined\n");
  print_table(rows, "  ");
}

void print_lowered(const onnx::Report& report) {
  std::map<std::pair<std::string, std::string_view>, int> kinds;
  for (const auto& [name, op, dtype] : report.lowered) ++kinds[{printable(op), to_string(dtype)}];
  Table rows;
  for (const auto& [kind, count] : kinds)
    rows.push_back({fmt::format("{:>4}", count), kind.first, std::string(kind.second)});
  fmt::print("steps in lower precision{}\n", rows.empty() ? ": none would gain on this CPU" : "");
  print_table(rows, "  ");
}

void print_report(const onnx::Report& report, const onnx::SessionOptions& options) {
  print_values("inputs", report.inputs);
  print_values("outputs", report.outputs);
  std::map<std::vector<std::string>, int> kinds;
  for (const onnx::NodeReport& node : report.nodes) {
    std::vector kind{printable(node.op), std::string(node.dtype ? to_string(*node.dtype) : "?"),
                     painted(to_string(node.support), node.support)};
    if (!options.backends.empty()) kind.push_back(node.backend);
    ++kinds[kind];
  }
  Table rows;
  for (const auto& [kind, count] : kinds) {
    rows.push_back(kind);
    rows.back().insert(rows.back().begin(), fmt::format("{:>4}", count));
  }
  fmt::print("nodes\n");
  print_table(rows, "  ");
  print_backends(report);
  print_copies(report);
  if (options.precision != onnx::Precision::Exact && report.is_runnable()) print_lowered(report);
  if (!report.warnings.empty()) fmt::print("shapes that do not fit\n");
  for (const std::string& warning : report.warnings) fmt::print("  {}\n", warning);
  if (!report.is_runnable()) fmt::print("blockers\n");
  for (const std::string& blocker : report.blockers) fmt::print("  {}\n", blocker);
  fmt::print("{} native, {} with a fallback copy, {} unsupported: the model {}\n",
             report.count(Support::Native), report.count(Support::FallbackCopy),
             report.count(Support::Unsupported),
             report.is_runnable() ? painted("runs", Support::Native)
                                  : painted("does not run", Support::Unsupported));
}

}  // namespace

Status check(const Arguments& arguments) {
  onnx::Model model = onnx::Model::load(arguments.model, arguments.load);
  if (arguments.meson_options) {
    fmt::print("{}\n", onnx::meson_options(model, arguments.session));
    return Done;
  }
  const onnx::Report report = onnx::check(model, arguments.session);
  if (arguments.dot) {
    fmt::print("{}", drawing(model, report));
  } else if (arguments.json) {
    Json json = report_json(report);
    if (arguments.plan) add_steps(json, report, Trial(std::move(model), arguments));
    fmt::print("{}", json_text(json));
  } else {
    if (arguments.plan) print_steps(report, Trial(std::move(model), arguments));
    print_report(report, arguments.session);
  }
  return report.is_runnable() ? Done : Unsupported;
}

}  // namespace tenon::cli
