#include "onnx/passes/passes.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "onnx/functions/order.hpp"
#include "onnx/graph/proto_walk.hpp"
#include "onnx/operators/framework/foreign.hpp"

namespace tenon::onnx {
namespace {

/// What all the subgraphs of a plan are made from.
struct Surroundings {
  const Graph& graph;
  Plan& plan;
  /// For each value, how many nodes and outputs of graphs read it.
  std::vector<std::size_t> reads;
  std::unordered_map<ValueId, proto::Constant> constants;
};

/// The values that a subgraph gets as weights.
std::unordered_map<ValueId, proto::Constant> constants_of(const Graph& graph, const Plan& plan) {
  std::unordered_map<ValueId, proto::Constant> constants;
  for (ValueId id = 0; id < plan.types.size(); ++id) {
    if (plan.is_initialized[id]) constants.emplace(id, *graph.values[id].initializer);
  }
  for_each_planned(plan.main, [&](const PlannedNode& planned) {
    const ValueId output = planned.node->outputs[0];
    if (planned.backend || output == omitted) return;
    if (const proto::Constant* literal = literal_of(*planned.node)) {
      constants.emplace(output, *literal);
    } else if (const std::optional<Tensor>& small = plan.types[output].constant) {
      constants.emplace(output, *small);
    }
  });
  return constants;
}

using Copy = std::optional<NodeFacts::Copy>;

proto::Constant widened_copy(const proto::Constant& constant, const Copy& copy) {
  if (!copy || constant.info().dtype != copy->dtype) return constant;
  ValueInfo info = constant.info();
  info.dtype = copy->via;
  return {info, [constant, via = copy->via] { return constant.value().tensor().to(via); }};
}

/// What a session holds of a subgraph. The members go in reverse order.
struct Compiled {
  std::shared_ptr<ExecutionBackend> backend;
  std::unique_ptr<CompiledGraph> graph;
};

OpKernel compile(const std::shared_ptr<ExecutionBackend>& backend, const proto::Model& definition,
                 const Copy& copy, const std::vector<Type>& types) {
  const auto compiled = std::make_shared<const Compiled>(
      backend, as_foreign([&] { return backend->compile(Model(definition)); }));
  if (!compiled->graph) detail::reject("the backend compiled nothing");
  const ForeignCode code = [compiled](const std::vector<Tensor>& inputs) {
    return compiled->graph->run(inputs);
  };
  return [code, copy, types, results = definition.graph.outputs](const Inputs& inputs,
                                                                 std::span<Value> outputs) {
    const std::vector<Tensor> tensors = call_foreign(code, export_inputs(inputs, copy), results);
    for (std::size_t index = 0; index < tensors.size(); ++index)
      outputs[index] = tensors[index].to(types[index].dtype);
  };
}

/// Writes nodes of one backend, in the order of running, as a model for it to compile and as the
/// node that calls the result.
class Extractor {
 public:
  Extractor(const Surroundings& around, const PlannedNode& first) : around_(around), first_(first) {
    model_.opsets.clear();
    node_.op_type = "Subgraph";
    report_.backend = node_.domain = first.backend->table().name();
    node_.opset = 1;
  }

  /// A node with a fallback copy is alone, so that its result is rounded as it should be. A
  /// subgraph has one version of each domain.
  bool accepts(const PlannedNode& planned) const {
    if (&planned == &first_) return true;
    const auto imported = model_.opsets.find(planned.node->domain);
    return !planned.facts.copy && !first_.facts.copy &&
           (imported == model_.opsets.end() || imported->second == planned.node->opset);
  }

  void add(const PlannedNode& planned) {
    const Node& node = *planned.node;
    proto::Node written{.op_type = node.op_type,
                        .attributes = info_of(node, around_.plan.types).attributes,
                        .name = node.name,
                        .domain = node.domain};
    for (const ValueId id : node.inputs) written.inputs.push_back(id == omitted ? "" : read(id));
    for (const ValueId id : node.outputs) {
      written.outputs.push_back(id == omitted ? "" : define(id));
      if (id != omitted) results_.push_back(id);
    }
    model_.graph.nodes.push_back(std::move(written));
    model_.opsets.emplace(node.domain, node.opset);
    facts_.is_random |= planned.facts.is_random;
    report_.nodes.push_back(node.name);
  }

  /// Lists the subgraph in the plan's report too.
  PlannedNode finish() {
    for (const ValueId id : results_) {
      if (inner_reads_[id] == around_.reads[id]) {
        model_.graph.value_info.push_back(declaration_of(id));
        continue;
      }
      model_.graph.outputs.push_back(declaration_of(id));
      node_.outputs.push_back(id);
      facts_.outputs.push_back(around_.plan.types[id]);
      report_.outputs.push_back(around_.graph.name_of(id));
    }
    const std::vector<std::string>& names = report_.nodes;
    node_.name = names.size() == 1 ? names[0] : names.front() + " to " + names.back();
    const Copy& copy = facts_.copy = first_.facts.copy;
    for (auto* values : {&model_.graph.inputs, &model_.graph.outputs, &model_.graph.value_info})
      widen_types(*values, copy);
    facts_.prepare = [backend = first_.backend, model = std::move(model_), copy,
                      types = facts_.outputs](StringPool& /*strings*/) {
      return compile(backend, model, copy, types);
    };
    around_.plan.report.subgraphs.push_back(std::move(report_));
    return {.node = &around_.plan.fused.emplace_back(std::move(node_)),
            .facts = std::move(facts_),
            .backend = first_.backend};
  }

 private:
  /// Values of different scopes may have the same name.
  const std::string& define(ValueId id) {
    return names_[id] = source_.fresh(around_.graph.name_of(id));
  }

  ValueInfo declaration_of(ValueId id) const {
    ValueInfo info = around_.plan.types[id].info();
    info.name = names_.at(id);
    return info;
  }

  const std::string& read(ValueId id) {
    ++inner_reads_[id];
    if (names_.contains(id)) return names_.at(id);
    const std::string& name = define(id);
    if (const auto found = around_.constants.find(id); found != around_.constants.end()) {
      model_.graph.initializers.push_back({name, widened_copy(found->second, first_.facts.copy)});
    } else {
      model_.graph.inputs.push_back(declaration_of(id));
      node_.inputs.push_back(id);
      report_.inputs.push_back(around_.graph.name_of(id));
    }
    return name;
  }

  const Surroundings& around_;
  const PlannedNode& first_;
  proto::Model model_;
  Node node_;
  NodeFacts facts_;
  SubgraphReport report_;
  NameSource source_;
  std::unordered_map<ValueId, std::string> names_;
  std::unordered_map<ValueId, std::size_t> inner_reads_;
  std::vector<ValueId> results_;
};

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

/// The node that stands for `first`, which is ready, and for those that can follow it in a row.
PlannedNode take_group(const Surroundings& around, Schedule& schedule,
                       std::span<const PlannedNode> nodes, const PlannedNode& first) {
  Extractor extractor(around, first);
  while (const std::optional<std::size_t> index = schedule.next_of(first.backend.get())) {
    if (!extractor.accepts(nodes[*index])) break;
    extractor.add(nodes[*index]);
    schedule.take(*index);
  }
  return extractor.finish();
}

void collapse(const Surroundings& around, PlannedSubgraph& block) {
  for (PlannedNode& planned : block.nodes) {
    for (PlannedSubgraph& body : planned.bodies) collapse(around, body);
  }
  if (std::ranges::none_of(block.nodes,
                           [](const PlannedNode& each) { return each.backend != nullptr; }))
    return;
  Schedule schedule(block.nodes);
  std::vector<PlannedNode> ordered;
  while (const std::optional<std::size_t> first = schedule.next()) {
    PlannedNode& planned = block.nodes[*first];
    if (planned.backend) {
      ordered.push_back(take_group(around, schedule, block.nodes, planned));
    } else {
      schedule.take(*first);
      ordered.push_back(std::move(planned));
    }
  }
  block.nodes = std::move(ordered);
}

}  // namespace

void collapse_subgraphs(const Graph& graph, Plan& plan) {
  collapse({graph, plan, plan.count_uses(), constants_of(graph, plan)}, plan.main);
}

}  // namespace tenon::onnx
