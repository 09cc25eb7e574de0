#pragma once

#include "onnx/graph/graph.hpp"

namespace tenon::onnx {

/// Two things by their positions, of which the second needs the first.
struct Edge {
  std::size_t producer;
  std::size_t consumer;
};

/// The positions below `count`, each after those that it needs and otherwise in order. Those that
/// depend on a cycle are left out.
std::vector<std::size_t> topological_order(std::size_t count, std::vector<Edge> edges);

/// The first position that such an order leaves out.
std::size_t first_left_out(std::vector<std::size_t> order);

/// Finds what each node captures, and puts it after those that it reads from, keeping the order of
/// a graph that is so already. Throws for a cycle.
void order_nodes(Graph& graph);

}  // namespace tenon::onnx
