// tenon partition
#include "tenon/onnx/partition.hpp"

#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "feed.hpp"
#include "text.hpp"

namespace tenon::cli {
namespace {

std::size_t node_count(const onnx::Part& part) {
  return part.model.definition().graph.nodes.size();
}

Json partition_json(const onnx::Partition& cut_up) {
  Json parts = Json::array();
  for (const onnx::Part& part : cut_up.parts)
    parts.push_back({{"nodes", node_count(part)},
                     {"weight_bytes", part.weight_bytes},
                     {"operations", part.operations}});
  Json cuts = Json::array();
  for (const auto& [wire, from, to, bytes] : cut_up.cuts)
    cuts.push_back({{"name", wire.name},
                    {"type", to_string(wire)},
                    {"from", from},
                    {"to", to},
                    {"bytes", bytes}});
  return {{"version", 1}, {"parts", parts}, {"cuts", cuts}};
}

void print_partition(const onnx::Partition& cut_up) {
  Table rows;
  for (const onnx::Part& part : cut_up.parts) {
    rows.push_back({std::to_string(rows.size()), fmt::format("{:5} nodes", node_count(part)),
                    fmt::format("{:11} bytes of weights", part.weight_bytes),
                    fmt::format("{:9.3f} GFLOP", part.operations / 1e9)});
  }
  fmt::print("parts\n");
  print_table(std::exchange(rows, {}), "  ");
  for (const auto& [wire, from, to, bytes] : cut_up.cuts)
    rows.push_back({fmt::format("{} to {}", from, to), printable(wire.name), to_string(wire),
                    fmt::format("{} bytes", bytes)});
  if (!rows.empty()) fmt::print("cuts\n");
  print_table(rows, "  ");
}

}  // namespace

Status partition(const Arguments& arguments) {
  const onnx::Model model = onnx::Model::load(arguments.model, arguments.load);
  const onnx::Partition cut_up = onnx::partition(
      model,
      {.parts = arguments.parts,
       .balance = arguments.balance == "compute" ? onnx::Balance::Compute : onnx::Balance::Memory,
       .dimensions = parse_sizes(arguments.dimensions, model.inputs())});
  if (!arguments.output.empty()) cut_up.save(arguments.output);
  if (arguments.json) {
    fmt::print("{}", json_text(partition_json(cut_up)));
    return Done;
  }
  print_partition(cut_up);
  if (!arguments.output.empty())
    fmt::print("wrote {} parts to {}\n", cut_up.parts.size(), printable(arguments.output));
  return Done;
}

}  // namespace tenon::cli
