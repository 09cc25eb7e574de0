#include "tenon/ops/elementwise.hpp"

#include "differential/bridge.hpp"

namespace tenon::test {
namespace {

Tensor clipped(const Tensor& x, const std::optional<Operand>& min,
               const std::optional<Operand>& max) {
  return clip(x, {.min = min, .max = max});
}

Tensor close(const Operand& a, const Operand& b, double rtol, double atol, bool equal_nan) {
  return isclose(a, b, {.rtol = rtol, .atol = atol, .equal_nan = equal_nan});
}

Tensor all_close(const Operand& a, const Operand& b) {
  return Tensor::from<bool>({allclose(a, b)}, {});
}

const Bindings elementwise_bindings({
    {"allclose", all_close},
    {"clip", clipped},
    {"isclose", close},
    {"abs", abs},
    {"absolute", absolute},
    {"acos", acos},
    {"acosh", acosh},
    {"add", add},
    {"angle", angle},
    {"arccos", arccos},
    {"arccosh", arccosh},
    {"arcsin", arcsin},
    {"arcsinh", arcsinh},
    {"arctan", arctan},
    {"arctan2", arctan2},
    {"arctanh", arctanh},
    {"asin", asin},
    {"asinh", asinh},
    {"atan", atan},
    {"atan2", atan2},
    {"atanh", atanh},
    {"bitwise_and", bitwise_and},
    {"bitwise_invert", bitwise_invert},
    {"bitwise_left_shift", bitwise_left_shift},
    {"bitwise_not", bitwise_not},
    {"bitwise_or", bitwise_or},
    {"bitwise_right_shift", bitwise_right_shift},
    {"bitwise_xor", bitwise_xor},
    {"ceil", ceil},
    {"conj", conj},
    {"conjugate", conjugate},
    {"copysign", copysign},
    {"cos", cos},
    {"cosh", cosh},
    {"divide", divide},
    {"equal", equal},
    {"exp", exp},
    {"expm1", expm1},
    {"floor", floor},
    {"floor_divide", floor_divide},
    {"fmod", fmod},
    {"greater", greater},
    {"greater_equal", greater_equal},
    {"hypot", hypot},
    {"invert", invert},
    {"isfinite", isfinite},
    {"isinf", isinf},
    {"isnan", isnan},
    {"left_shift", left_shift},
    {"less", less},
    {"less_equal", less_equal},
    {"log", log},
    {"log10", log10},
    {"log1p", log1p},
    {"log2", log2},
    {"logaddexp", logaddexp},
    {"logical_and", logical_and},
    {"logical_not", logical_not},
    {"logical_or", logical_or},
    {"logical_xor", logical_xor},
    {"maximum", maximum},
    {"minimum", minimum},
    {"mod", mod},
    {"multiply", multiply},
    {"negative", negative},
    {"nextafter", nextafter},
    {"not_equal", not_equal},
    {"positive", positive},
    {"pow", pow},
    {"power", power},
    {"reciprocal", reciprocal},
    {"remainder", remainder},
    {"right_shift", right_shift},
    {"rint", rint},
    {"round", round},
    {"sign", sign},
    {"signbit", signbit},
    {"sin", sin},
    {"sinh", sinh},
    {"sqrt", sqrt},
    {"square", square},
    {"subtract", subtract},
    {"tan", tan},
    {"tanh", tanh},
    {"true_divide", true_divide},
    {"trunc", trunc},
    {"where", where},
});

}  // namespace
}  // namespace tenon::test
