#include "onnx/operators/framework/narrowing.hpp"

#include "core/value_range.hpp"
#include "onnx/operators/framework/elementwise.hpp"

namespace tenon::onnx {

using detail::Expression;

Expression saturated(const Expression& x, DType target) {
  if (!byte_floats.contains(target) && !(is_integer(target) && is_packed(target))) return x;
  const detail::ValueRange range = detail::finite_range(target);
  return clamp(x, range.low, range.high);
}

Expression quantized(const Expression& x, const std::optional<Expression>& zero_point,
                     DType target) {
  const Expression steps = is_integer(target) ? round(x) : x;
  return saturated(zero_point ? steps + *zero_point : steps, target);
}

}  // namespace tenon::onnx
