#include "onnx/passes/order.hpp"

#include <algorithm>
#include <queue>
#include <utility>

#include "core/fail.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;

enum class Source : std::uint8_t { Nothing, Graph, Node };

std::vector<Source> find_sources(const Graph& graph) {
  std::vector<Source> sources;
  sources.reserve(graph.values.size());
  for (const GraphValue& value : graph.values) {
    sources.push_back(value.initializer ? Source::Graph : Source::Nothing);
  }
  for (const ValueId input : graph.inputs) {
    if (std::exchange(sources[input], Source::Graph) != Source::Nothing) {
      malformed("two inputs are named {}", detail::quoted(graph.name_of(input)));
    }
  }
  for (const Node& node : graph.nodes) {
    for (const ValueId output : node.outputs) {
      if (output == omitted || std::exchange(sources[output], Source::Node) == Source::Nothing)
        continue;
      malformed("{}: its output {} is already defined", graph.describe(node),
                detail::quoted(graph.name_of(output)));
    }
  }
  for (const ValueId output : graph.outputs) {
    if (sources[output] != Source::Nothing) continue;
    malformed("output {}: nothing produces it", detail::quoted(graph.name_of(output)));
  }
  return sources;
}

}  // namespace

void order_nodes(Graph& graph) {
  const std::vector<Source> sources = find_sources(graph);
  std::vector<std::vector<std::size_t>> readers(graph.values.size());
  std::vector<std::size_t> awaited(graph.nodes.size());
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    for (const ValueId input : graph.nodes[index].inputs) {
      if (input == omitted || sources[input] == Source::Graph) continue;
      if (sources[input] == Source::Nothing) {
        malformed("{}: nothing produces its input {}", graph.describe(graph.nodes[index]),
                  detail::quoted(graph.name_of(input)));
      }
      readers[input].push_back(index);
      ++awaited[index];
    }
    if (awaited[index] == 0) ready.push(index);
  }

  std::vector<Node> ordered;
  ordered.reserve(graph.nodes.size());
  while (!ready.empty()) {
    ordered.push_back(std::move(graph.nodes[ready.top()]));
    ready.pop();
    for (const ValueId output : ordered.back().outputs) {
      if (output == omitted) continue;
      for (const std::size_t reader : readers[output]) {
        if (--awaited[reader] == 0) ready.push(reader);
      }
    }
  }
  const auto stuck = std::ranges::find_if(awaited, [](std::size_t count) { return count != 0; });
  if (stuck != awaited.end()) {
    malformed("{}: it depends on a cycle", graph.describe(graph.nodes[stuck - awaited.begin()]));
  }
  graph.nodes = std::move(ordered);
}

}  // namespace tenon::onnx
