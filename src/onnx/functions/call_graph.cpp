#include "onnx/functions/functions.hpp"

#include <ranges>

#include "onnx/functions/order.hpp"
#include "onnx/graph/proto_walk.hpp"

namespace tenon::onnx {
namespace {

/// What a function holds. In the end, that includes all that it calls.
struct Contents {
  /// With repeats.
  std::vector<std::size_t> callees;
  bool has_wire = false;
  bool is_standard = true;
};

}  // namespace

CallGraph::CallGraph(const proto::Model& model,
                     detail::FunctionRef<const proto::Function*(const proto::Node&)> callee)
    : entries(model.functions.size()) {
  if (entries.empty()) return;
  const auto note = [&](const proto::Node& node, Contents& contents) {
    if (const proto::Function* function = callee(node)) {
      contents.callees.push_back(function - model.functions.data());
    } else {
      contents.has_wire |= node.domain == wire_domain;
      contents.is_standard &= is_standard(node.domain);
    }
  };
  std::vector<Contents> all(entries.size());
  std::vector<Edge> edges;
  for (std::size_t caller = 0; caller < all.size(); ++caller) {
    for_each_node(model.functions[caller],
                  [&](const proto::Node& node) { note(node, all[caller]); });
    for (const std::size_t called : all[caller].callees) edges.push_back({called, caller});
  }
  leaves_first = topological_order(all.size(), std::move(edges));
  for (const std::size_t caller : leaves_first) {
    for (const std::size_t called : all[caller].callees) {
      all[caller].has_wire |= all[called].has_wire;
      all[caller].is_standard &= all[called].is_standard;
    }
  }

  Contents main;
  for (const proto::Node& outer : model.graph.nodes)
    for_each_node(outer, [&](const proto::Node& node) { note(node, main); });
  for (const std::size_t called : main.callees) ++entries[called].call_sites;
  for (const std::size_t caller : std::views::reverse(leaves_first)) {
    Entry& entry = entries[caller];
    entry.stays = !all[caller].has_wire && !all[caller].is_standard && entry.call_sites != 1;
    if (!entry.stays && entry.call_sites == 0) continue;
    for (const std::size_t called : all[caller].callees) ++entries[called].call_sites;
  }
}

}  // namespace tenon::onnx
