#include "onnx/operators/narrowing.hpp"

namespace tenon::onnx {

using detail::Expression;

Expression saturated(const Expression& x, DType target) {
  switch (target) {
    case DType::F8E4M3FN: return clamp(x, -448, 448);
    case DType::F8E4M3FNUZ: return clamp(x, -240, 240);
    case DType::F8E5M2:
    case DType::F8E5M2FNUZ: return clamp(x, -57344, 57344);
    case DType::I4: return clamp(x, -8, 7);
    case DType::U4: return clamp(x, 0, 15);
    case DType::I2: return clamp(x, -2, 1);
    case DType::U2: return clamp(x, 0, 3);
    default: return x;
  }
}

Expression quantized(const Expression& x, const std::optional<Expression>& zero_point,
                     DType target) {
  const Expression steps = is_integer(target) ? round(x) : x;
  return saturated(zero_point ? steps + *zero_point : steps, target);
}

}  // namespace tenon::onnx
