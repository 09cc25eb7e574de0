#include "onnx/operators/gelu.hpp"

#include "ops/expression.hpp"

namespace tenon::onnx {

Tensor model_gelu(const Tensor& x, GeluApproximation form) {
  using detail::Expression;
  if (x.dtype() != DType::F32) return gelu(x, {form});
  const detail::ElementwiseFunction function(
      "gelu", Op::Gelu,
      form == GeluApproximation::None ? detail::Form::Plain : detail::Form::Variant);
  const Expression input(x);
  return Expression::of(function, {where(input < -9, -0.0F, input)}).evaluate(DType::F32);
}

}  // namespace tenon::onnx
