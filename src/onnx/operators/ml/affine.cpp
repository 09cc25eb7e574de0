#include "onnx/operators/ml/affine.hpp"

#include "core/fail.hpp"
#include "onnx/operators/framework/layer_operands.hpp"

namespace tenon::onnx {

Tensor in_rows(const Tensor& list, std::int64_t rows, std::string_view name) {
  if (rows <= 0 || list.numel() == 0 || list.numel() % rows != 0)
    detail::malformed("the {} values of {} do not make {} rows", list.numel(), name, rows);
  return list.reshape({rows, list.numel() / rows});
}

Affine::Affine(DType input, const Tensor& weights, const Tensor& bias)
    : weights_(detail::Weights::of(weights.to(working_dtype(input)).transpose())) {
  if (bias.numel() != 0) options_.addend = bias.to(dtype());
  if (input == dtype() && weights.numel() != 0)
    weights_ = detail::pack_matrix(*weights_.tensor).value_or(weights_);
}

Tensor Affine::operator()(const Tensor& x) const {
  expect_features(x, weights_.shape[0]);
  return detail::linear(x, weights_, options_);
}

void expect_features(const Tensor& examples, std::int64_t count) {
  if (examples.size(1) != count)
    detail::reject("it takes {} features, but its input has {}", count, examples.size(1));
}

}  // namespace tenon::onnx
