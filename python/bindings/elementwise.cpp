// Elementwise functions.
#include "tenon/ops/elementwise.hpp"

#include "define.hpp"
#include "tenon/ops/activation.hpp"
#include "tenon/ops/indexing.hpp"

namespace tenon::python {
namespace {

using Unary = Tensor (*)(In, Out);
using Binary = Tensor (*)(const Operand&, const Operand&, Out);

// clang-format off
constexpr auto unary_functions = std::to_array<std::pair<const char*, Unary>>({
    {"neg", neg}, {"negative", negative}, {"positive", positive}, {"square", square},
    {"reciprocal", reciprocal}, {"conj", conj}, {"conjugate", conjugate}, {"abs", abs},
    {"absolute", absolute}, {"sign", sign}, {"floor", floor}, {"ceil", ceil}, {"trunc", trunc},
    {"rint", rint}, {"bitwise_invert", bitwise_invert},
    {"bitwise_not", bitwise_not}, {"invert", invert}, {"logical_not", logical_not},
    {"isnan", isnan}, {"isinf", isinf}, {"isfinite", isfinite}, {"signbit", signbit}, {"exp", exp},
    {"expm1", expm1}, {"log", log}, {"log1p", log1p}, {"log2", log2}, {"log10", log10},
    {"sqrt", sqrt}, {"rsqrt", rsqrt}, {"erf", erf}, {"sin", sin}, {"cos", cos}, {"tan", tan},
    {"asin", asin}, {"acos", acos}, {"atan", atan}, {"arcsin", arcsin}, {"arccos", arccos},
    {"arctan", arctan}, {"sinh", sinh}, {"cosh", cosh}, {"tanh", tanh}, {"asinh", asinh},
    {"acosh", acosh}, {"atanh", atanh}, {"arcsinh", arcsinh}, {"arccosh", arccosh},
    {"arctanh", arctanh}, {"angle", angle}, {"relu", relu}, {"sigmoid", sigmoid}, {"silu", silu},
    {"softplus", softplus}, {"exp2", exp2}, {"cbrt", cbrt}, {"erfc", erfc}, {"erfinv", erfinv},
    {"lgamma", lgamma}, {"sinc", sinc},
});
constexpr auto binary_functions = std::to_array<std::pair<const char*, Binary>>({
    {"add", add}, {"sub", sub}, {"subtract", subtract}, {"mul", mul}, {"multiply", multiply},
    {"div", div}, {"rem", rem}, {"fmod", fmod}, {"divide", divide}, {"true_divide", true_divide},
    {"floor_divide", floor_divide}, {"mod", mod}, {"remainder", remainder}, {"pow", pow},
    {"power", power}, {"copysign", copysign}, {"nextafter", nextafter},
    {"bitwise_and", bitwise_and}, {"bitwise_or", bitwise_or}, {"bitwise_xor", bitwise_xor},
    {"bitwise_left_shift", bitwise_left_shift}, {"left_shift", left_shift},
    {"bitwise_right_shift", bitwise_right_shift}, {"right_shift", right_shift},
    {"logical_and", logical_and}, {"logical_or", logical_or}, {"logical_xor", logical_xor},
    {"equal", equal}, {"not_equal", not_equal}, {"less", less}, {"less_equal", less_equal},
    {"greater", greater}, {"greater_equal", greater_equal}, {"maximum", maximum},
    {"minimum", minimum}, {"logaddexp", logaddexp}, {"hypot", hypot}, {"atan2", atan2},
    {"arctan2", arctan2}, {"fmax", fmax}, {"fmin", fmin}, {"make_complex", make_complex},
});
// clang-format on

}  // namespace

void bind_elementwise(nb::module_& module) {
  for (const auto& [name, function] : unary_functions) define(module, name, function, "x"_a);
  for (const auto& [name, function] : binary_functions) {
    define(
        module, name,
        [call = function](InOrNumber a, InOrNumber b, Out out) { return call(a, b, out); }, "a"_a,
        "b"_a);
  }
  for (const char* name : {"clip", "clamp"}) {
    define(
        module, name,
        [](In x, OptionalOperand low, OptionalOperand high, Out out) {
          return clip(x, {low, high}, out);
        },
        "x"_a, "min"_a = nb::none(), "max"_a = nb::none());
  }
  define(
      module, "where",
      [](In condition, InOrNumber a, InOrNumber b, Out out) { return where(condition, a, b, out); },
      "condition"_a, "a"_a, "b"_a);
  module.def(
      "where", [](In condition) { return tuple_of(compute([&] { return nonzero(condition); })); },
      "condition"_a, "Alone, it is `nonzero`.");
  define(
      module, "leaky_relu", [](In x, double slope, Out out) { return leaky_relu(x, {slope}, out); },
      "x"_a, "negative_slope"_a = LeakyReluOptions().negative_slope);
  define(
      module, "gelu",
      [](In x, std::string_view form, Out out) {
        return gelu(x, {choose<GeluApproximation>("approximation", form, {"none", "tanh"})}, out);
      },
      "x"_a, "approximate"_a = "none");
  define(
      module, "round", [](In x, int64_t decimals, Out out) { return round(x, decimals, out); },
      "x"_a, "decimals"_a = 0);
  define(
      module, "fma",
      [](InOrNumber a, InOrNumber b, InOrNumber c, Out out) { return fma(a, b, c, out); }, "a"_a,
      "b"_a, "c"_a);
  define(
      module, "nan_to_num",
      [](In x, double nan, std::optional<double> posinf, std::optional<double> neginf, Out out) {
        return nan_to_num(x, {nan, posinf, neginf}, out);
      },
      "x"_a, nb::kw_only(), "nan"_a = 0.0, "posinf"_a = nb::none(), "neginf"_a = nb::none());
  module.def(
      "array_equal", [](In a, In b, bool equal_nan) { return array_equal(a, b, {equal_nan}); },
      "a"_a, "b"_a, "equal_nan"_a = false, WithoutGil());
  const CloseOptions usual;
  define(
      module, "isclose",
      [](InOrNumber a, InOrNumber b, double rtol, double atol, bool equal_nan, Out out) {
        return isclose(a, b, {rtol, atol, equal_nan}, out);
      },
      "a"_a, "b"_a, "rtol"_a = usual.rtol, "atol"_a = usual.atol, "equal_nan"_a = false);
  module.def(
      "allclose",
      [](InOrNumber a, InOrNumber b, double rtol, double atol, bool equal_nan) {
        return allclose(a, b, {rtol, atol, equal_nan});
      },
      "a"_a, "b"_a, "rtol"_a = usual.rtol, "atol"_a = usual.atol, "equal_nan"_a = false,
      WithoutGil());
}

}  // namespace tenon::python
