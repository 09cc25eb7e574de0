// Matrix products.
#include <cmath>

#include "onnx/operators/operator.hpp"

namespace tenon::onnx {
namespace {

using detail::Weights;

Kernel plan_matmul(NodePlan& node) {
  const DType dtype = node.shared_dtype();
  node.uses(Op::DotGeneral, dtype);
  node.gives(dtype);
  node.packs({1, detail::pack_matrix});
  return single([dtype](const Inputs& inputs) {
    return detail::linear(inputs[0], inputs.weights(1)).to(dtype);
  });
}

Kernel plan_gemm(NodePlan& node) {
  const DType dtype = node.shared_dtype();
  node.uses(Op::DotGeneral, dtype);
  node.gives(dtype);
  const bool transposes_left = node.integer("transA", 0) != 0;
  const bool transposes_right = node.integer("transB", 0) != 0;
  const float alpha = node.real("alpha", 1);
  const float beta = node.real("beta", 1);
  if (is_integer(dtype) && (alpha != std::trunc(alpha) || beta != std::trunc(beta))) {
    detail::fail(ErrorCode::Unsupported, "on integers, alpha and beta must be whole numbers");
  }
  const auto factor = [&](float value) {
    return is_integer(dtype) ? Scalar(Scalar(value).to<std::int64_t>()) : Scalar(value);
  };
  node.packs({1, [transposes_right](const Tensor& matrix) {
                return detail::pack_matrix(transposes_right ? matrix.transpose() : matrix);
              }});
  return single([=, options = detail::LinearOptions{.alpha = factor(alpha), .beta = factor(beta)}](
                    const Inputs& inputs) {
    Weights right = inputs.weights(1);
    if (inputs[0].rank() != 2 || right.shape.size() != 2) {
      detail::reject("its operands must be matrices, not {} and {}", inputs[0].shape(),
                     right.shape);
    }
    if (right.tensor && transposes_right) right = Weights::of(right.tensor->transpose());
    detail::LinearOptions call = options;
    if (beta != 0) call.addend = inputs.optional(2);
    return detail::linear(transposes_left ? inputs[0].transpose() : inputs[0], right, call)
        .to(dtype);
  });
}

constexpr auto family = std::to_array<Operator>({
    {"Gemm", 1, {2, 3}, takes::any_dtype, plan_gemm},
    {"MatMul", 1, {2}, takes::any_dtype, plan_matmul},
});

}  // namespace

std::span<const Operator> product_operators() {
  return family;
}

}  // namespace tenon::onnx
