#include "onnx/operators/microsoft/inner_node.hpp"

namespace tenon::onnx {

InnerNode::InnerNode(std::string domain, std::string op_type,
                     std::span<const std::optional<Type>> inputs, std::size_t output_count) {
  constexpr std::int64_t opset_with_swish = 24;
  node_.opset = domain.empty() ? opset_with_swish : 1;
  node_.domain = std::move(domain);
  node_.op_type = std::move(op_type);
  for (const std::optional<Type>& type : inputs) {
    node_.inputs.push_back(type ? types_.size() : omitted);
    if (type) types_.push_back(*type);
  }
  node_.outputs.resize(output_count);
}

InnerNode::Planned InnerNode::plan() const {
  const auto no_bodies = [](const Subgraph&, std::vector<Type>&&) { return Body(); };
  NodePlan planner(node_, types_, no_bodies);
  OpKernel kernel = plan_operator(node_, planner);
  planner.facts().outputs.resize(node_.outputs.size());
  return {std::move(kernel), std::move(planner.facts())};
}

std::vector<Value> run_inner(const InnerNode::Planned& node, const Inputs& outer,
                             std::span<const std::optional<Tensor>> inputs) {
  std::vector<Value> values;
  std::vector<const Value*> pointers;
  values.reserve(inputs.size());
  pointers.reserve(inputs.size());
  for (const std::optional<Tensor>& input : inputs)
    pointers.push_back(input ? &values.emplace_back(*input) : nullptr);
  const auto no_bodies = [](std::size_t, std::vector<Value>&&) { return std::vector<Value>(); };
  std::vector<Value> outputs(node.facts.outputs.size());
  node.kernel(Inputs(pointers, {}, outer.strings(), no_bodies), outputs);
  return outputs;
}

}  // namespace tenon::onnx
