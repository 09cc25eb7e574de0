#include "onnx/passes/order.hpp"

#include <algorithm>
#include <queue>
#include <unordered_map>
#include <unordered_set>

#include "core/fail.hpp"

namespace tenon::onnx {
namespace {

/// For each value that a node of the block defines, the nodes that read it.
using Readers = std::unordered_map<ValueId, std::vector<std::size_t>>;

std::vector<Node> in_order(const Graph& graph, std::vector<Node>& nodes, const Readers& readers) {
  std::vector<std::size_t> awaited(nodes.size());
  for (const auto& [value, indices] : readers) {
    for (const std::size_t reader : indices) ++awaited[reader];
  }
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    if (awaited[index] == 0) ready.push(index);
  }
  std::vector<Node> ordered;
  ordered.reserve(nodes.size());
  while (!ready.empty()) {
    ordered.push_back(std::move(nodes[ready.top()]));
    ready.pop();
    for (const ValueId output : ordered.back().outputs) {
      if (output == omitted) continue;
      for (const std::size_t reader : readers.at(output)) {
        if (--awaited[reader] == 0) ready.push(reader);
      }
    }
  }
  const auto stuck = std::ranges::find_if(awaited, [](std::size_t count) { return count != 0; });
  if (stuck != awaited.end())
    detail::malformed("{}: it depends on a cycle", graph.describe(nodes[stuck - awaited.begin()]));
  return ordered;
}

/// Adds the values that the block reads but does not define to `outside`.
void order_block(const Graph& graph, Block& block, std::unordered_set<ValueId>& outside) {
  Readers readers;
  for (Node& node : block.nodes) {
    for (const ValueId output : node.outputs) {
      if (output != omitted) readers[output];
    }
    std::unordered_set<ValueId> captured;
    for (Block& body : node.bodies) order_block(graph, body, captured);
    node.captures.assign(captured.begin(), captured.end());
  }
  for (std::size_t index = 0; index < block.nodes.size(); ++index) {
    for (const auto* ids : {&block.nodes[index].inputs, &block.nodes[index].captures}) {
      for (const ValueId id : *ids) {
        const auto found = readers.find(id);
        if (found != readers.end()) found->second.push_back(index);
        if (found == readers.end() && id != omitted) outside.insert(id);
      }
    }
  }
  for (const ValueId output : block.outputs) {
    if (!readers.contains(output)) outside.insert(output);
  }
  for (const ValueId input : block.inputs) outside.erase(input);
  block.nodes = in_order(graph, block.nodes, readers);
}

}  // namespace

void order_nodes(Graph& graph) {
  std::unordered_set<ValueId> initializers;
  order_block(graph, graph.main, initializers);
}

}  // namespace tenon::onnx
