// Probes of the elementwise functions.
#include <cmath>

#include "support/elementwise.hpp"
#include "tenon/ops/elementwise.hpp"

namespace tenon::test {
namespace {

constexpr Domain divisors{.has_extremes = true, .has_zero = false};
/// The only NaN of an FNUZ dtype has its sign bit set, which a formula on values cannot know.
constexpr Domain without_nan{};

constexpr Domain counts{.low = -3, .high = 70, .has_extremes = true};

template <GeluApproximation form>
Tensor call_gelu(const Tensor& x, const Output& out) {
  return gelu(x, {.approximate = form}, out);
}

Tensor call_leaky_relu(const Tensor& x, const Output& out) {
  return leaky_relu(x, {.negative_slope = 0.375}, out);
}

template <bool equal_nan>
Tensor call_isclose(const Operand& a, const Operand& b, const Output& out) {
  return isclose(a, b, {.rtol = 0.25, .atol = 0.5, .equal_nan = equal_nan}, out);
}

const auto variant = reference::Function::variant;

const ElementwiseList exact_functions({
    {Op::Add, "add", add},
    {Op::Sub, "sub", sub},
    {Op::Mul, "mul", mul},
    {Op::Neg, "neg", neg},
    {Op::Conj, "conj", conj},
    {Op::Abs, "abs", abs},
    {Op::Sign, "sign", sign},
    {Op::Divide, "divide", divide},
    {Op::Reciprocal, "reciprocal", reciprocal},
    {Op::Square, "square", square},
    {Op::Maximum, "maximum", maximum},
    {Op::Minimum, "minimum", minimum},
    {Op::Fmax, "fmax", fmax},
    {Op::Fmin, "fmin", fmin},
    {Op::Fma, "fma", fma},
    {Op::Clamp, "clamp", clamp},
    {Op::Relu, "relu", relu},
    {Op::Floor, "floor", floor},
    {Op::Ceil, "ceil", ceil},
    {Op::Trunc, "trunc", trunc},
    {Op::Round, "round", round},
    {Op::Isnan, "isnan", isnan},
    {Op::Isinf, "isinf", isinf},
    {Op::Isfinite, "isfinite", isfinite},
    {Op::BitwiseAnd, "bitwise_and", bitwise_and},
    {Op::BitwiseOr, "bitwise_or", bitwise_or},
    {Op::BitwiseXor, "bitwise_xor", bitwise_xor},
    {Op::BitwiseInvert, "bitwise_invert", bitwise_invert},
    {Op::LogicalAnd, "logical_and", logical_and},
    {Op::LogicalOr, "logical_or", logical_or},
    {Op::LogicalXor, "logical_xor", logical_xor},
    {Op::LogicalNot, "logical_not", logical_not},
    {Op::Div, "div", div, {}, divisors},
    {Op::Rem, "rem", rem, {}, divisors},
    {Op::Mod, "mod", mod, {}, divisors},
    {Op::Complex, "make_complex", make_complex, {}, {}},
    {Op::Copysign, "copysign", copysign, {}, without_nan},
    {Op::Signbit, "signbit", signbit, {}, without_nan},
    {Op::BitwiseLeftShift, "bitwise_left_shift", bitwise_left_shift, {}, counts},
    {Op::BitwiseRightShift, "bitwise_right_shift", bitwise_right_shift, {}, counts},
    {variant(Op::Neg), "positive", positive},
    {Op::Compare, "equal", equal},
    {variant(Op::Compare), "not_equal", not_equal},
    {Op::CompareOrder, "less", less},
    {variant(Op::CompareOrder), "less_equal", less_equal},
    {.formula = Op::CompareOrder, .name = "greater", .function = greater, .is_mirrored = true},
    {.formula = variant(Op::CompareOrder),
     .name = "greater_equal",
     .function = greater_equal,
     .is_mirrored = true},
    {.formula = Op::Isclose,
     .name = "isclose",
     .function = call_isclose<false>,
     .option = Number(0.25, 0.5)},
    {.formula = variant(Op::Isclose),
     .name = "isclose_equal_nan",
     .function = call_isclose<true>,
     .option = Number(0.25, 0.5)},
    {.formula = Op::LeakyRelu, .name = "leaky_relu", .function = call_leaky_relu, .option = 0.375},
});

const ElementwiseList inexact_functions({
    {Op::Exp, "exp", exp, math_accuracy},
    {Op::Expm1, "expm1", expm1, math_accuracy},
    {Op::Log, "log", log, math_accuracy},
    {Op::Log1p, "log1p", log1p, math_accuracy},
    {Op::Log2, "log2", log2, math_accuracy},
    {Op::Log10, "log10", log10, math_accuracy},
    {Op::Sqrt, "sqrt", sqrt, math_accuracy},
    {Op::Rsqrt, "rsqrt", rsqrt, math_accuracy},
    {Op::Erf, "erf", erf, math_accuracy},
    {Op::Exp2, "exp2", exp2, math_accuracy},
    {Op::Cbrt, "cbrt", cbrt, math_accuracy},
    {Op::Erfc, "erfc", erfc, math_accuracy},
    {Op::Erfinv, "erfinv", erfinv, math_accuracy},
    {Op::Lgamma, "lgamma", lgamma, math_accuracy},
    {Op::Sinc, "sinc", sinc, math_accuracy},
    {Op::Hypot, "hypot", hypot, math_accuracy},
    {Op::Sin, "sin", sin, math_accuracy},
    {Op::Cos, "cos", cos, math_accuracy},
    {Op::Tan, "tan", tan, math_accuracy},
    {Op::Asin, "asin", asin, math_accuracy},
    {Op::Acos, "acos", acos, math_accuracy},
    {Op::Atan, "atan", atan, math_accuracy},
    {Op::Atan2, "atan2", atan2, math_accuracy},
    {Op::Angle, "angle", angle, math_accuracy},
    {Op::Sinh, "sinh", sinh, math_accuracy},
    {Op::Cosh, "cosh", cosh, math_accuracy},
    {Op::Tanh, "tanh", tanh, math_accuracy},
    {Op::Asinh, "asinh", asinh, math_accuracy},
    {Op::Acosh, "acosh", acosh, math_accuracy},
    {Op::Atanh, "atanh", atanh, math_accuracy},
    {Op::Sigmoid, "sigmoid", sigmoid, math_accuracy},
    {Op::Silu, "silu", silu, math_accuracy},
    {Op::Softplus, "softplus", softplus, math_accuracy},
    {Op::Pow, "pow", pow, math_accuracy, divisors},
    {Op::FloorDivide, "floor_divide", floor_divide, {.ulps = 2}, divisors},
    {Op::Logaddexp, "logaddexp", logaddexp, {.ulps = 3.5, .scale = 1}},
    // The bounds of gelu depend on x; kernels/accuracy_test.cpp holds both forms to them.
    {Op::Gelu, "gelu", call_gelu<GeluApproximation::None>, {.ulps = 15.5}},
    {variant(Op::Gelu),
     "gelu_tanh",
     call_gelu<GeluApproximation::Tanh>,
     {.ulps = 3.5, .scale = 0.25}},
});

Trial where_trial(DType dtype, Random& random) {
  const Shape shape = random.shape();
  const Domain any{.has_extremes = true};
  return {
      {random.array(dtype, shape, any), random.array(dtype, random.broadcastable_to(shape), any),
       random.array(DType::Bool, random.broadcastable_to(shape))},
      [](const Tensors& x, const Output& out) { return where(x[2], x[0], x[1], out); },
      [=](const Arrays& x) {
        return Expected{Array::computed(dtype, shape, [&](Sink out) {
          reference::elementwise(Op::Select, dtype, shape,
                                 std::array{x[2].source(), x[0].source(), x[1].source()}, out);
        })};
      }};
}

/// Finds the neighbour by rounding ever longer steps until one leaves `x`.
Real neighbour(Real x, Real target, DType dtype) {
  if (std::isnan(x) || std::isnan(target)) return x + target;
  if (x == target) return target;
  if (std::isinf(x)) {
    Real top = 1;
    while (std::isfinite(rounded(2 * top, dtype))) top *= 2;
    return std::copysign((2 * top) - unit_in_last_place(top, dtype), x);
  }
  Real step = std::copysign(unit_in_last_place(x, dtype) / 16, target - x) * 3;
  while (rounded(x + step, dtype) == x) step *= 2;
  return rounded(x + step, dtype);
}

Trial nextafter_trial(DType dtype, Random& random) {
  const Shape shape = random.shape();
  const Domain any{.has_extremes = true};
  const DType own = is_float(dtype) ? dtype : DType::F64;
  return {
      {random.array(dtype, shape, any), random.array(dtype, random.broadcastable_to(shape), any)},
      Callee(nextafter).call,
      [=](const Arrays& x) {
        return Expected{Array::generate(own, shape, [&](const Index& index) {
          return neighbour(rounded(x[0].at(index).real(), own), rounded(x[1].at(index).real(), own),
                           own);
        })};
      }};
}

Trial nan_to_num_trial(DType dtype, Random& random) {
  return {{random.array(dtype, random.shape(), {.has_extremes = true})},
          [](const Tensors& x, const Output& out) { return nan_to_num(x[0], {0.5, 4, 2}, out); },
          [](const Arrays& x) {
            Array result = x[0];
            for (Number& value : result.values)
              value = reference::formulas_of(Op::NanToNum).complex({value, 0.5, Number(4, 2)});
            return Expected{result};
          }};
}

/// Quarters are scaled exactly, and have ties.
Trial round_decimals_trial(DType dtype, Random& random) {
  Array x = random.array(dtype, random.shape(), {.low = -120, .high = 120});
  for (Number& value : x.values) {
    const Number quarters = reference::formulas_of(Op::Round).complex({value * 4.0L}) / 4.0L;
    value = converted(quarters, DType::C128, dtype);
  }
  const bool is_to_tens = random.coin() || !is_float(real_dtype(dtype));
  return {{x},
          [=](const Tensors& given, const Output& out) {
            return round(given[0], is_to_tens ? -1 : 1, out);
          },
          [=](const Arrays& given) {
            Array result = given[0];
            const reference::Function formula =
                is_to_tens ? variant(Op::RoundDecimals) : Op::RoundDecimals;
            for (Number& value : result.values)
              value = reference::formulas_of(formula).complex({value, 10});
            return Expected{result, {.ulps = 0.5}};
          }};
}

const ProbeList others({{Op::NanToNum, "nan_to_num", nan_to_num_trial},
                        {Op::RoundDecimals, "round_decimals", round_decimals_trial},
                        {Op::Select, "where", where_trial},
                        {Op::Nextafter, "nextafter", nextafter_trial}});

}  // namespace
}  // namespace tenon::test
