// Building the parts, once each node has one.
#include "tenon/onnx/partition.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "io/file.hpp"
#include "onnx/format/model_proto.hpp"
#include "onnx/functions/functions.hpp"
#include "onnx/graph/proto_walk.hpp"
#include "onnx/partition/label.hpp"
#include "onnx/partition/outline.hpp"

namespace tenon::onnx {
namespace {

using detail::reject;

/// A value that later parts read.
struct Crossing {
  /// It has the value's own name if a Send gives that already.
  ValueInfo wire;
  std::size_t from = 0;
  std::set<std::size_t> to = {};
};

std::int64_t rounded(double bytes) {
  return static_cast<std::int64_t>(std::min(bytes, 0x1p62));
}

proto::Node wire_end(const char* end, const std::string& input, const std::string& output) {
  return {
      .op_type = end, .inputs = {input}, .outputs = {output}, .domain = std::string(wire_domain)};
}

/// Those that the nodes call, directly or not.
std::vector<proto::Function> functions_for(const std::vector<proto::Node>& nodes,
                                           const Functions& functions) {
  std::set<const proto::Function*> called;
  std::vector<const proto::Function*> pending;
  const auto note = [&](const proto::Node& node) {
    const proto::Function* callee = functions.callee(node);
    if (callee != nullptr && called.insert(callee).second) pending.push_back(callee);
  };
  for (const proto::Node& node : nodes) for_each_node(node, note);
  std::vector<proto::Function> found;
  while (found.size() < pending.size())
    for_each_node(found.emplace_back(*pending[found.size()]), note);
  return found;
}

class Cutter {
 public:
  Cutter(const Outline& outline, Assignment assignment)
      : outline_(outline), assignment_(std::move(assignment)), functions_(outline.definition()) {
    names_.avoid(outline.definition().graph);
    for (std::size_t position = 0; position < outline.entries().size(); ++position) {
      for (const std::string& value : outline.entries()[position].reads)
        note_read(value, assignment_.parts[position]);
    }
    std::uint64_t hash = hash_of(outline.definition());
    for (const std::size_t part : assignment_.parts) hash = (hash * 0x100000001b3) ^ part;
    id_ = fmt::format("{:016x}", hash);
  }

  Partition run() const {
    Partition partition;
    for (std::size_t part = 0; part < assignment_.count; ++part)
      partition.parts.push_back(build(part));
    for (const auto& [value, crossing] : crossings_) {
      for (const std::size_t to : crossing.to)
        partition.cuts.push_back(
            {crossing.wire, crossing.from, to, rounded(outline_.typical_bytes(value))});
    }
    std::ranges::stable_sort(partition.cuts, {},
                             [](const Cut& cut) { return std::pair(cut.from, cut.to); });
    return partition;
  }

 private:
  /// The first part has the inputs, and gives the outputs that are constant.
  std::size_t home_of(const std::string& value) const {
    const std::optional<std::size_t> producer = outline_.producer_of(value);
    return producer && !outline_.is_constant(value) ? assignment_.parts[*producer] : 0;
  }

  void note_read(const std::string& value, std::size_t part) {
    if (outline_.is_constant(value) || home_of(value) == part) return;
    if (!outline_.fits_a_wire(value)) {
      reject("{} is {}, but a wire carries a tensor of numbers whose rank is inferred or declared",
             detail::quoted(value), to_string(outline_.type_of(value)));
    }
    const auto [entry, is_new] =
        crossings_.try_emplace(value, outline_.type_of(value), home_of(value));
    const std::optional<std::size_t> producer = outline_.producer_of(value);
    if (is_new && !(producer && is_wire(*outline_.entries()[*producer].node, "Send")))
      entry->second.wire.name = names_.fresh(value + "/wire");
    entry->second.to.insert(part);
  }

  /// Returns their positions among the whole model's.
  std::vector<std::size_t> add_outputs(std::size_t part, proto::Graph& graph) const {
    std::vector<std::size_t> positions;
    for (std::size_t position = 0; position < outline_.outputs().size(); ++position) {
      const ValueInfo& output = outline_.outputs()[position];
      if (home_of(output.name) != part) continue;
      if (part != 0 && output.kind != ValueKind::Tensor)
        reject("output {} is {}, which only the first part can give", detail::quoted(output.name),
               to_string(output));
      graph.outputs.push_back(output);
      positions.push_back(position);
    }
    return positions;
  }

  void add_wires(std::size_t part, proto::Graph& graph) const {
    std::vector<proto::Node> arrivals;
    for (const auto& [value, crossing] : crossings_) {
      const std::string& wire = crossing.wire.name;
      if (crossing.from == part) {
        graph.outputs.push_back(crossing.wire);
        if (wire != value) graph.nodes.push_back(wire_end("Send", value, wire));
      } else if (crossing.to.contains(part)) {
        graph.inputs.push_back(crossing.wire);
        if (wire != value) arrivals.push_back(wire_end("Recv", wire, value));
      }
    }
    graph.nodes.insert(graph.nodes.begin(), arrivals.begin(), arrivals.end());
  }

  void add_declarations(proto::Graph& graph) const {
    std::set<std::string_view> defined;
    for (const proto::Node& node : graph.nodes)
      defined.insert(node.outputs.begin(), node.outputs.end());
    for (const ValueInfo& value : outline_.definition().graph.value_info) {
      if (defined.erase(value.name) != 0) graph.value_info.push_back(value);
    }
    // Other programs cannot infer what a Recv gives.
    for (const proto::Node& node : graph.nodes) {
      if (is_wire(node, "Recv") && defined.contains(node.outputs[0]))
        graph.value_info.push_back(outline_.type_of(node.outputs[0]));
    }
  }

  Part build(std::size_t part) const {
    const proto::Model& whole = outline_.definition();
    // Before version 4, each initializer would have to be an input too.
    proto::Model model{.opsets = whole.opsets,
                       .metadata = whole.metadata,
                       .ir_version = std::max<std::int64_t>(whole.ir_version, 4)};
    model.opsets.emplace(wire_domain, 1);
    proto::Graph& graph = model.graph;
    graph.name = fmt::format("{} part {}", whole.graph.name, part);
    if (part == 0) graph.inputs = outline_.inputs();
    PartLabel{id_, part, assignment_.count, add_outputs(part, graph)}.attach_to(model);

    Outline::Constants constants;
    std::set<std::size_t> positions;
    double bytes = 0;
    double operations = 0;
    for (const ValueInfo& output : graph.outputs)
      bytes += outline_.gather_constants({output.name}, constants);
    for (std::size_t position = 0; position < outline_.entries().size(); ++position) {
      const Outline::Entry& entry = outline_.entries()[position];
      if (entry.is_constant || assignment_.parts[position] != part) continue;
      positions.insert(position);
      bytes += outline_.gather_constants(entry.reads, constants) + inner_weight_bytes(*entry.node);
      operations += operations_of(outline_, *entry.node);
    }
    positions.merge(constants.nodes);
    for (const std::size_t position : positions)
      graph.nodes.push_back(*outline_.entries()[position].node);
    for (const proto::Initializer* initializer : constants.initializers)
      graph.initializers.push_back(*initializer);
    add_wires(part, graph);
    add_declarations(graph);
    model.functions = functions_for(graph.nodes, functions_);
    return {Model(std::move(model)), rounded(bytes), operations};
  }

  const Outline& outline_;
  Assignment assignment_;
  Functions functions_;
  NameSource names_;
  std::map<std::string, Crossing> crossings_;
  std::string id_;
};

void check_count(std::size_t parts) {
  if (parts == 0) reject("a model cannot be cut into 0 parts");
  if (parts > most_parts)
    detail::fail(ErrorCode::LimitExceeded, "a model is cut into {} parts at most, not {}",
                 most_parts, parts);
}

}  // namespace

Partition partition(const Model& model, const PartitionOptions& options) {
  if (options.parts) check_count(*options.parts);
  const Outline outline(model, options.dimensions);
  Assignment assignment = options.parts ? assign_by_load(outline, *options.parts, options.balance)
                                        : assign_by_wires(outline);
  check_count(assignment.count);
  return Cutter(outline, std::move(assignment)).run();
}

void Partition::save(const std::filesystem::path& folder) const {
  std::error_code failure;
  std::filesystem::create_directories(folder, failure);
  if (failure)
    detail::fail(ErrorCode::Io, "cannot make the folder {}: {}", detail::quoted_path(folder),
                 failure.message());
  // The parts of two cuts must not end up side by side.
  for (std::size_t part = 0; part < parts.size(); ++part)
    detail::check_replaceable(part_path(folder, part));
  for (std::size_t part = 0; part < parts.size(); ++part)
    parts[part].model.save(part_path(folder, part));
}

}  // namespace tenon::onnx
