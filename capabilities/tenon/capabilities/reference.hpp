// The table of the reference backend: scalar code that computes in long double, and rounds once.
#pragma once

#include "tenon/capabilities/backend.hpp"

namespace tenon {

// clang-format off
/// The table that a build with that selection has.
constexpr Backend reference_table(const Selection& selection) {
  using namespace dtypes;
  using enum Op;
  using enum DType;
  using Engine::Scalar;
  using modes::all;

  const auto math = {Exp, Expm1, Log, Log1p, Log2, Log10, Sqrt, Rsqrt, Divide, Reciprocal, Sin, Cos,
                     Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh, Exp2, Sinc,
                     ReduceMean};
  const auto real_math = {Erf, Logaddexp, Hypot, Copysign, Atan2, Angle, Sigmoid, LeakyRelu, Gelu,
                          Silu, Softplus, Cbrt, Erfc, Erfinv, Lgamma, ReduceVar, ReduceNorm,
                          ReduceLogsumexp, CumulativeLogsumexp};
  const auto totals = {ReduceSum, ReduceProd, CumulativeSum, CumulativeProd};

  return Backend("reference", {
    {{Add, Mul, Square, Conj, Abs, Select, Round, NanToNum}, arithmetic, all, Scalar},
    {{Sub, Div, Neg, Pow, Sign, RoundDecimals}, numbers, all, Scalar},
    {{Rem, Mod, FloorDivide, Relu, Fma}, reals, all, Scalar},
    {{Fmax, Fmin}, ordered, all, Scalar},
    {{Complex}, halves | DTypeSet{F32}, all, Scalar, C64},
    {{Complex}, wholes | DTypeSet{F64}, all, Scalar, C128},
    {{Maximum, Minimum, Clamp, Floor, Ceil, Trunc, ReduceMax, ReduceMin, MaxPool}, ordered, all, Scalar},
    {{Compare, Isnan, Isinf, Isfinite, Isclose, ReduceAny, ReduceAll}, arithmetic, all, Scalar, Bool},
    {{LogicalAnd, LogicalOr, LogicalXor, LogicalNot}, arithmetic, all, Scalar, Bool},
    {{CompareOrder, Signbit}, ordered, all, Scalar, Bool},
    {{BitwiseAnd, BitwiseOr, BitwiseXor, BitwiseInvert}, wholes, all, Scalar},
    {{BitwiseLeftShift, BitwiseRightShift}, integers, all, Scalar},

    {math, floats | complexes, all, Scalar},
    {math, wholes, all, Scalar, F64},
    {real_math, floats, all, Scalar},
    {real_math, wholes, all, Scalar, F64},
    {{Abs, Angle, ReduceVar, ReduceNorm}, {C64}, all, Scalar, F32},
    {{Abs, Angle, ReduceVar, ReduceNorm}, {C128}, all, Scalar, F64},

    {totals, floats | complexes, all, Scalar},
    {totals, bools | signed_integers, all, Scalar, I64},
    {totals, unsigned_integers, all, Scalar, U64},
    {{Argmax, Argmin}, ordered, all, Scalar, I64},

    {{Softmax, LogSoftmax, LayerNorm, RmsNorm, GroupNorm, BatchNorm}, floats, all, Scalar},
    {{AveragePool, Conv, ConvTranspose}, floats, all, Scalar},
    {{DotGeneral}, arithmetic, all, Scalar},
    {{DotGeneral}, {I8, U8}, all, Scalar, I32},

    {{Convert}, arithmetic | unpacked_storage | packed, all, Scalar},
    {{View}, arithmetic | unpacked_storage, all, Engine::View},
    {{Concat, Take}, arithmetic | unpacked_storage, all, Scalar},
  }, selection);
}
// clang-format on

inline constexpr Backend reference_backend = reference_table(build_selection);

}  // namespace tenon
