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
  NodePlan planner(node_, types_);
  OpKernel kernel = plan_operator(node_, planner);
  planner.facts().outputs.resize(node_.outputs.size());
  return {std::move(kernel), std::move(planner.facts())};
}

}  // namespace tenon::onnx
