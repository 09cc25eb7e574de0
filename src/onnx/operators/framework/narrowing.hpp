// Bringing numbers into the range of a narrow dtype, as casts and quantization do.
#pragma once

#include "ops/elementwise/expression.hpp"

namespace tenon::onnx {

/// The float `x`, held within the finite values of `target`, where converting it would not do that.
detail::Expression saturated(const detail::Expression& x, DType target);

/// `round(x) + zero_point`, saturated. Where `target` is a float, converting to it rounds.
detail::Expression quantized(const detail::Expression& x,
                             const std::optional<detail::Expression>& zero_point, DType target);

}  // namespace tenon::onnx
