// A product with constant weights.
#pragma once

#include "ops/linalg/weights.hpp"

namespace tenon::onnx {

/// A vector of coefficients as a matrix with that many rows. `name` is its attribute.
Tensor in_rows(const Tensor& list, std::int64_t rows, std::string_view name);

/// Computes in f64 for inputs of f64, and otherwise in f32.
class Affine {
 public:
  /// `weights` has a row for each output. `bias` has an element for each, one for all, or none.
  Affine(DType input, const Tensor& weights, const Tensor& bias = {});

  DType dtype() const { return weights_.dtype; }
  /// `x` has a row for each example, and so has the result.
  Tensor operator()(const Tensor& x) const;

 private:
  detail::Weights weights_;
  detail::LinearOptions options_;
};

/// Throws unless the examples have that many features.
void expect_features(const Tensor& examples, std::int64_t count);

}  // namespace tenon::onnx
