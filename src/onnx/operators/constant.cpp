// Operators that make a tensor from attributes.
#include "io/file.hpp"
#include "onnx/operators/operator.hpp"

namespace tenon::onnx {
namespace {

DType stored_dtype(const StoredTensor& stored) {
  if (!stored.dtype) detail::fail(ErrorCode::Unsupported, "its value is not of a supported type");
  return *stored.dtype;
}

std::optional<Tensor> listed_value(const NodePlan& node) {
  if (const auto value = node.attribute<float>("value_float")) return Tensor::from({*value}, {});
  if (const auto value = node.attribute<std::int64_t>("value_int"))
    return Tensor::from({*value}, {});
  if (const auto values = node.attribute<std::vector<float>>("value_floats")) {
    return Tensor::from(*values);
  }
  if (const auto values = node.integers("value_ints")) return Tensor::from(*values);
  return std::nullopt;
}

Kernel plan_constant(NodePlan& node) {
  if (const auto stored = node.attribute<StoredTensor>("value")) {
    node.gives(stored_dtype(*stored));
    return single([read = stored->read](const Inputs&) { return detail::aligned(read()); });
  }
  const std::optional<Tensor> listed = listed_value(node);
  if (!listed)
    detail::fail(ErrorCode::Unsupported, "only dense numbers are supported as its value");
  node.gives(listed->dtype());
  return single([value = *listed](const Inputs&) { return value; });
}

Kernel plan_constant_of_shape(NodePlan& node) {
  node.expect_integers(0);
  Tensor value = Tensor::from<float>({0}, {});
  if (const auto stored = node.attribute<StoredTensor>("value")) {
    stored_dtype(*stored);
    if (stored->shape.numel() != 1) detail::malformed("its value must have one element");
    value = detail::aligned(stored->read()).reshape({});
  }
  node.gives(node.uses(Op::View, value.dtype()));
  return single([value](const Inputs& inputs) { return value.broadcast_to(inputs.integers(0)); });
}

constexpr auto operators = std::to_array<Operator>({
    {"Constant", 1, {0}, plan_constant},
    {"ConstantOfShape", 9, {1}, plan_constant_of_shape},
});

}  // namespace

std::span<const Operator> constant_operators() {
  return operators;
}

}  // namespace tenon::onnx
