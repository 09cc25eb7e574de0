#include "onnx/passes/delegate.hpp"

#include "onnx/graph/proto_walk.hpp"
#include "onnx/operators/framework/foreign.hpp"

namespace tenon::onnx {
namespace {

using Copy = std::optional<NodeFacts::Copy>;

proto::Constant widened(const proto::Constant& constant, const Copy& copy) {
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

class Extractor {
 public:
  Extractor(const Surroundings& around, const PlannedNode& first) : around_(around), first_(first) {
    model_.opsets.clear();
    made_.node.op_type = "Subgraph";
    made_.report.backend = made_.node.domain = first.backend->table().name();
    made_.node.opset = 1;
  }

  void add(const PlannedNode& planned) {
    const Node& node = *planned.node;
    proto::Node written{.op_type = node.op_type,
                        .attributes = info_of(node, around_.types).attributes,
                        .name = node.name,
                        .domain = node.domain};
    for (const ValueId id : node.inputs) written.inputs.push_back(id == omitted ? "" : read(id));
    for (const ValueId id : node.outputs) {
      written.outputs.push_back(id == omitted ? "" : define(id));
      if (id != omitted) results_.push_back(id);
    }
    model_.graph.nodes.push_back(std::move(written));
    model_.opsets.emplace(node.domain, node.opset);
    made_.facts.is_random |= planned.facts.is_random;
    made_.report.nodes.push_back(node.name);
  }

  Delegate finish() {
    for (const ValueId id : results_) {
      if (inner_reads_[id] == around_.reads[id]) {
        model_.graph.value_info.push_back(declaration_of(id));
        continue;
      }
      model_.graph.outputs.push_back(declaration_of(id));
      made_.node.outputs.push_back(id);
      made_.facts.outputs.push_back(around_.types[id]);
      made_.report.outputs.push_back(around_.graph.name_of(id));
    }
    const std::vector<std::string>& names = made_.report.nodes;
    made_.node.name = names.size() == 1 ? names[0] : names.front() + " to " + names.back();
    const Copy& copy = made_.facts.copy = first_.facts.copy;
    for (auto* values : {&model_.graph.inputs, &model_.graph.outputs, &model_.graph.value_info})
      widen_types(*values, copy);
    made_.facts.prepare = [backend = first_.backend, model = std::move(model_), copy,
                           types = made_.facts.outputs](StringPool& /*strings*/) {
      return compile(backend, model, copy, types);
    };
    return std::move(made_);
  }

 private:
  /// Values of different scopes may have the same name.
  const std::string& define(ValueId id) {
    return names_[id] = source_.fresh(around_.graph.name_of(id));
  }

  ValueInfo declaration_of(ValueId id) const {
    ValueInfo info = around_.types[id].info();
    info.name = names_.at(id);
    return info;
  }

  const std::string& read(ValueId id) {
    ++inner_reads_[id];
    if (names_.contains(id)) return names_.at(id);
    const std::string& name = define(id);
    if (const auto found = around_.constants.find(id); found != around_.constants.end()) {
      model_.graph.initializers.push_back({name, widened(found->second, first_.facts.copy)});
    } else {
      model_.graph.inputs.push_back(declaration_of(id));
      made_.node.inputs.push_back(id);
      made_.report.inputs.push_back(around_.graph.name_of(id));
    }
    return name;
  }

  const Surroundings& around_;
  const PlannedNode& first_;
  proto::Model model_;
  Delegate made_;
  NameSource source_;
  std::unordered_map<ValueId, std::string> names_;
  std::unordered_map<ValueId, std::size_t> inner_reads_;
  std::vector<ValueId> results_;
};

}  // namespace

Delegate make_delegate(const std::vector<const PlannedNode*>& group, const Surroundings& around) {
  Extractor extractor(around, *group.at(0));
  for (const PlannedNode* planned : group) extractor.add(*planned);
  return extractor.finish();
}

}  // namespace tenon::onnx
