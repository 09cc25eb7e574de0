#include "onnx/functions/order.hpp"

#include <algorithm>
#include <queue>

#include "core/fail.hpp"

namespace tenon::onnx {
namespace {

std::vector<Node> in_order(const Graph& graph, std::vector<Node>& nodes, std::vector<Edge> edges) {
  const std::vector<std::size_t> order = topological_order(nodes.size(), std::move(edges));
  if (order.size() < nodes.size())
    detail::malformed("{}: it depends on a cycle", graph.describe(nodes[first_left_out(order)]));
  std::vector<Node> ordered;
  ordered.reserve(nodes.size());
  for (const std::size_t position : order) ordered.push_back(std::move(nodes[position]));
  return ordered;
}

class Orderer {
 public:
  explicit Orderer(const Graph& graph) : graph_(graph), origins_(graph.values.size()) {}

  /// Adds the values that the block reads but does not define to `outside`.
  void order(Subgraph& block, std::vector<ValueId>& outside) {
    for (const ValueId input : block.inputs) origins_[input].block = &block;
    for (std::size_t index = 0; index < block.nodes.size(); ++index) {
      for (const ValueId output : without_omitted(block.nodes[index].outputs))
        origins_[output] = {&block, index};
      order_bodies(block.nodes[index]);
    }
    std::vector<Edge> edges;
    const auto read = [&](const std::vector<ValueId>& ids, std::optional<std::size_t> consumer) {
      for (const ValueId id : without_omitted(ids)) {
        const Origin& origin = origins_[id];
        if (origin.block != &block) outside.push_back(id);
        if (origin.block == &block && origin.node && consumer)
          edges.push_back({*origin.node, *consumer});
      }
    };
    for (std::size_t index = 0; index < block.nodes.size(); ++index) {
      read(block.nodes[index].inputs, index);
      read(block.nodes[index].captures, index);
    }
    read(block.outputs, std::nullopt);
    if (std::ranges::any_of(edges, [](const Edge& edge) { return edge.producer >= edge.consumer; }))
      block.nodes = in_order(graph_, block.nodes, std::move(edges));
  }

 private:
  /// Where a value is defined.
  struct Origin {
    const Subgraph* block = nullptr;
    /// Not set for an input.
    std::optional<std::size_t> node = {};
  };

  void order_bodies(Node& node) {
    for (Subgraph& body : node.bodies) order(body, node.captures);
    std::ranges::sort(node.captures);
    node.captures.erase(std::ranges::unique(node.captures).begin(), node.captures.end());
  }

  const Graph& graph_;
  std::vector<Origin> origins_;
};

}  // namespace

std::vector<std::size_t> topological_order(std::size_t count, std::vector<Edge> edges) {
  std::ranges::sort(edges, {}, &Edge::producer);
  std::vector<std::size_t> awaited(count);
  for (const Edge& edge : edges) ++awaited[edge.consumer];
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
  for (std::size_t index = 0; index < count; ++index) {
    if (awaited[index] == 0) ready.push(index);
  }
  std::vector<std::size_t> order;
  order.reserve(count);
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const Edge& edge : std::ranges::equal_range(edges, order.back(), {}, &Edge::producer)) {
      if (--awaited[edge.consumer] == 0) ready.push(edge.consumer);
    }
  }
  return order;
}

std::size_t first_left_out(std::vector<std::size_t> order) {
  std::ranges::sort(order);
  std::size_t position = 0;
  while (position < order.size() && order[position] == position) ++position;
  return position;
}

void order_nodes(Graph& graph) {
  std::vector<ValueId> initializers;
  Orderer(graph).order(graph.main, initializers);
}

}  // namespace tenon::onnx
