// Operators on optionals. In a run, one that is not empty is simply its value.
#include "onnx/operators/framework/operator.hpp"

namespace tenon::onnx {
namespace {

Type content_type(const NodePlan& node) {
  if (node.has_input(0)) return node.type(0);
  const std::optional<Type> type = Type::of(node.required<ValueInfo>("type"));
  if (!type) detail::fail(ErrorCode::Unsupported, "its type is not supported");
  return *type;
}

OpKernel plan_optional(NodePlan& node) {
  node.gives(Type::optional(content_type(node).unwrapped()));
  return single([](const Inputs& inputs) { return inputs.has(0) ? inputs.value(0) : Value(); });
}

OpKernel plan_get_element(NodePlan& node) {
  node.gives(node.type(0).unwrapped());
  return single([](const Inputs& inputs) {
    if (!inputs.value(0).has_value()) detail::reject("the optional is empty");
    return inputs.value(0);
  });
}

OpKernel plan_has_element(NodePlan& node) {
  node.gives(Type::tensor(DType::Bool, Sizes()));
  return single([](const Inputs& inputs) {
    return Tensor::from({inputs.has(0) && inputs.value(0).has_value()}, {});
  });
}

}  // namespace

extern constexpr Family optional_operators{
    {"Optional", 15, {0, 1}, takes::anything, plan_optional},
    {"OptionalGetElement", 15, {1}, takes::anything, plan_get_element},
    {"OptionalHasElement", 15, {0, 1}, takes::anything, plan_has_element},
};

}  // namespace tenon::onnx
