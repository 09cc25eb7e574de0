// Multiplying constants by factors beforehand, where the nodes would apply those to a result.
#pragma once

#include <optional>

#include "ops/elementwise/expression.hpp"

namespace tenon::onnx {

/// Whether every element is 0, or lies so far inside the range of f32 that a result of a usual size
/// can be multiplied by it.
bool is_moderate(const detail::Expression& factors);

/// `values * factors` in f32. Nothing unless each product is finite, loses nothing to underflow,
/// and is not so large that its own products might overflow where their sum does not.
std::optional<Tensor> folded(const Tensor& values, const Tensor& factors);

}  // namespace tenon::onnx
