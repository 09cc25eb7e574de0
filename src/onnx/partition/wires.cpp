#include "onnx/partition/outline.hpp"

#include <algorithm>
#include <numeric>

#include "core/fail.hpp"
#include "onnx/functions/order.hpp"
#include "onnx/graph/proto_walk.hpp"

namespace tenon::onnx {
namespace {

using detail::reject;

class Groups {
 public:
  explicit Groups(std::size_t count) : leaders_(count) {
    std::iota(leaders_.begin(), leaders_.end(), 0);
  }

  std::size_t of(std::size_t member) {
    while (leaders_[member] != member) member = leaders_[member] = leaders_[leaders_[member]];
    return member;
  }
  void join(std::size_t first, std::size_t second) { leaders_[of(first)] = of(second); }

 private:
  std::vector<std::size_t> leaders_;
};

/// From each Send to each Recv of its wire.
std::vector<Edge> find_wires(const Outline& outline, Groups& groups) {
  const std::vector<Outline::Entry>& entries = outline.entries();
  std::vector<Edge> wires;
  for (std::size_t consumer = 0; consumer < entries.size(); ++consumer) {
    const proto::Node& node = *entries[consumer].node;
    for_each_node(node, [&](const proto::Node& inner) {
      if (&inner != &node && (is_wire(inner, "Send") || is_wire(inner, "Recv")))
        reject("a wire lies inside the {} that gives {}, and only the main graph can be cut",
               detail::escaped(node.op_type), detail::quoted(node.outputs[0]));
    });
    for (const std::string& value : entries[consumer].reads) {
      if (outline.is_constant(value)) continue;
      const std::optional<std::size_t> producer = outline.producer_of(value);
      const bool is_sent = producer && is_wire(*entries[*producer].node, "Send");
      if (is_sent != is_wire(node, "Recv")) {
        reject("{} reads {}: a Recv, and nothing else, reads the output of a Send",
               detail::escaped(node.op_type), detail::quoted(value));
      }
      if (is_sent) wires.push_back({*producer, consumer});
      if (!is_sent && producer) groups.join(*producer, consumer);
    }
  }
  return wires;
}

}  // namespace

Assignment assign_by_wires(const Outline& outline) {
  const std::size_t count = outline.entries().size();
  Groups groups(count);
  const std::vector<Edge> wires = find_wires(outline, groups);
  if (wires.empty()) reject("the model has no wire to cut at, so say how many parts to make");
  std::vector<Edge> edges = wires;
  for (Edge& edge : edges) edge = {groups.of(edge.producer), groups.of(edge.consumer)};
  const std::vector<std::size_t> order = topological_order(count, edges);
  std::vector<std::optional<std::size_t>> depths(count);
  std::ranges::sort(edges, {}, &Edge::consumer);
  for (const std::size_t group : order) {
    std::size_t depth = 0;
    for (const Edge& edge : std::ranges::equal_range(edges, group, {}, &Edge::consumer))
      depth = std::max(depth, depths[edge.producer].value_or(0) + 1);
    depths[group] = depth;
  }
  for (const Edge& wire : wires) {
    if (depths[groups.of(wire.consumer)]) continue;
    reject("the wire {} does not part the model: other values go round it, and need wires too",
           detail::quoted(outline.entries()[wire.producer].node->outputs[0]));
  }
  Assignment assignment;
  for (std::size_t position = 0; position < count; ++position)
    assignment.parts.push_back(depths[groups.of(position)].value_or(0));
  assignment.count = std::ranges::max(assignment.parts) + 1;
  return assignment;
}

}  // namespace tenon::onnx
