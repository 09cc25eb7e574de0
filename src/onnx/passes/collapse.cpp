#include "onnx/passes/collapse.hpp"

#include <algorithm>
#include <set>

#include "onnx/functions/order.hpp"
#include "onnx/passes/delegate.hpp"

namespace tenon::onnx {
namespace {

/// Gives out the nodes of a block, each after those that it reads from. The nodes of one backend
/// that are taken in a row can run as one, since all else that they need has come before.
class Schedule {
 public:
  explicit Schedule(std::span<const PlannedNode> nodes) : nodes_(nodes), awaited_(nodes.size()) {
    std::unordered_map<ValueId, std::size_t> producers;
    for (std::size_t index = 0; index < nodes.size(); ++index) {
      const Node& node = *nodes[index].node;
      for (const auto* ids : {&node.inputs, &node.captures}) {
        for (const ValueId id : *ids) {
          if (id == omitted || !producers.contains(id)) continue;
          edges_.push_back({producers.at(id), index});
          ++awaited_[index];
        }
      }
      for (const ValueId id : node.outputs) producers.emplace(id, index);
      if (awaited_[index] == 0) ready_[nodes[index].backend.get()].insert(index);
    }
    std::ranges::sort(edges_, {}, &Edge::producer);
  }

  /// The first node of that backend that is ready.
  std::optional<std::size_t> next_of(const ExecutionBackend* backend) {
    const std::set<std::size_t>& ready = ready_[backend];
    return ready.empty() ? std::nullopt : std::optional(*ready.begin());
  }

  /// The CPU goes first, so that the others find as much ready as can be.
  std::optional<std::size_t> next() {
    std::optional<std::size_t> first = next_of(nullptr);
    if (first) return first;
    for (const auto& [backend, ready] : ready_) {
      if (!ready.empty() && (!first || *ready.begin() < *first)) first = *ready.begin();
    }
    return first;
  }

  void take(std::size_t index) {
    ready_[nodes_[index].backend.get()].erase(index);
    for (const Edge& edge : std::ranges::equal_range(edges_, index, {}, &Edge::producer)) {
      if (--awaited_[edge.consumer] == 0)
        ready_[nodes_[edge.consumer].backend.get()].insert(edge.consumer);
    }
  }

 private:
  std::span<const PlannedNode> nodes_;
  std::vector<std::size_t> awaited_;
  std::vector<Edge> edges_;
  std::map<const ExecutionBackend*, std::set<std::size_t>> ready_;
};

class Collapser {
 public:
  Collapser(const Graph& graph, Plan& plan)
      : plan_(plan), surroundings_{.graph = graph, .types = plan.types} {
    surroundings_.reads.resize(plan.types.size());
    for (ValueId id = 0; id < plan.types.size(); ++id) {
      if (plan.is_initialized[id])
        surroundings_.constants.emplace(id, *graph.values[id].initializer);
    }
    survey(plan.main);
  }

  void collapse(PlannedSubgraph& block) {
    for (PlannedNode& planned : block.nodes) {
      for (PlannedSubgraph& body : planned.bodies) collapse(body);
    }
    if (std::ranges::none_of(block.nodes,
                             [](const PlannedNode& each) { return each.backend != nullptr; }))
      return;
    Schedule schedule(block.nodes);
    std::vector<PlannedNode> ordered;
    while (const std::optional<std::size_t> first = schedule.next()) {
      PlannedNode& planned = block.nodes[*first];
      if (planned.backend) {
        ordered.push_back(join(take_group(schedule, block.nodes, planned.backend.get())));
      } else {
        schedule.take(*first);
        ordered.push_back(std::move(planned));
      }
    }
    block.nodes = std::move(ordered);
  }

 private:
  void survey(const PlannedSubgraph& block) {
    for (const ValueId id : block.outputs) ++surroundings_.reads[id];
    for (const PlannedNode& planned : block.nodes) {
      for (const PlannedSubgraph& body : planned.bodies) survey(body);
      for (const ValueId id : planned.node->inputs) {
        if (id != omitted) ++surroundings_.reads[id];
      }
      const ValueId output = planned.node->outputs[0];
      if (planned.backend || output == omitted) continue;
      if (const proto::Constant* literal = literal_of(*planned.node)) {
        surroundings_.constants.emplace(output, *literal);
      } else if (const std::optional<Tensor>& small = plan_.types[output].constant) {
        surroundings_.constants.emplace(output, *small);
      }
    }
  }

  /// A node with a fallback copy is alone, so that its result is rounded as it should be. A
  /// subgraph has one version of each domain.
  static std::vector<const PlannedNode*> take_group(Schedule& schedule,
                                                    std::span<const PlannedNode> nodes,
                                                    const ExecutionBackend* backend) {
    std::vector<const PlannedNode*> group;
    proto::Opsets opsets;
    while (const std::optional<std::size_t> index = schedule.next_of(backend)) {
      const PlannedNode& planned = nodes[*index];
      const std::int64_t opset =
          opsets.emplace(planned.node->domain, planned.node->opset).first->second;
      if (!group.empty() &&
          (planned.facts.copy || group[0]->facts.copy || opset != planned.node->opset))
        break;
      group.push_back(&planned);
      schedule.take(*index);
    }
    return group;
  }

  PlannedNode join(const std::vector<const PlannedNode*>& group) {
    Delegate subgraph = make_delegate(group, surroundings_);
    plan_.report.subgraphs.push_back(std::move(subgraph.report));
    return {.node = &plan_.fused.emplace_back(std::move(subgraph.node)),
            .kernel = {},
            .facts = std::move(subgraph.facts),
            .bodies = {},
            .backend = group[0]->backend};
  }

  Plan& plan_;
  Surroundings surroundings_;
};

}  // namespace

void collapse_subgraphs(const Graph& graph, Plan& plan) {
  Collapser(graph, plan).collapse(plan.main);
}

}  // namespace tenon::onnx
