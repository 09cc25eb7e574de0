// The table of the CPU backend. Its kernels are instantiated, and its calls dispatched, from here.
#pragma once

#include "tenon/capabilities/backend.hpp"

namespace tenon {

/// Whether the library was built with LAPACK, which singular values and eigenvalues need.
inline constexpr bool has_lapack = build_selection.has_lapack;

// clang-format off
/// The table that a build with that selection has.
constexpr Backend cpu_table(const Selection& selection) {
  using namespace dtypes;
  using enum Op;
  using enum DType;
  using Engine::Simd, Engine::Scalar, Engine::Blis, Engine::Lapack;
  using modes::all, modes::overwriting, modes::none;

  const auto math = {Exp, Expm1, Log, Log1p, Log2, Log10, Sqrt, Rsqrt, Divide, Reciprocal, Sin, Cos,
                     Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh, Exp2, Sinc};
  const auto real_math = {Erf, Logaddexp, Hypot, Copysign, Nextafter, Atan2, Angle, Sigmoid,
                          LeakyRelu, Gelu, Silu, Softplus, Cbrt, Erfc, Erfinv, Lgamma};
  const auto totals = {ReduceSum, ReduceProd, CumulativeSum, CumulativeProd};
  const auto factorizations = {Solve, SolveTriangular, Inverse, Lu, Determinant, Cholesky, Qr};
  const ModeSet dense_output{Mode::Result, Mode::ReadInputs, Mode::WriteOutput};

  return Backend("cpu", {
    // Arithmetic. On bools, add is or and mul is and.
    {{Add, Mul, Square, Conj, Abs}, arithmetic},
    {{Sub, Div, Neg, Pow, Sign}, numbers},
    {{Rem, Mod, FloorDivide, Fma}, reals},
    {{Pow, Sign}, complexes, all, Scalar},
    {{Abs, Angle}, {C64}, all, Simd, F32},
    {{Abs, Angle}, {C128}, all, Simd, F64},
    {{Complex}, halves | DTypeSet{F32}, all, Simd, C64},
    {{Complex}, wholes | DTypeSet{F64}, all, Simd, C128},

    // Order, choice, rounding and classification.
    {{Maximum, Minimum, Fmax, Fmin, Clamp, Floor, Ceil, Trunc}, ordered},
    {{Relu}, reals},
    {{Select, Round, NanToNum}, arithmetic},
    {{RoundDecimals}, numbers},
    {{Compare, Isnan, Isinf, Isfinite, Isclose}, arithmetic, all, Simd, Bool},
    {{CompareOrder, Signbit}, ordered, all, Simd, Bool},

    // Bits and logic.
    {{BitwiseAnd, BitwiseOr, BitwiseXor, BitwiseInvert}, wholes},
    {{BitwiseLeftShift, BitwiseRightShift}, integers},
    {{LogicalAnd, LogicalOr, LogicalXor, LogicalNot}, arithmetic, all, Simd, Bool},

    // Math functions.
    {math, floats},
    {math, wholes, all, Simd, F64},
    {math, complexes, all, Scalar},
    {{Exp, Log, Sqrt, Divide, Reciprocal, Sin, Cos, Tan, Sinh, Cosh, Tanh}, complexes},
    {real_math, floats},
    {real_math, wholes, all, Simd, F64},

    // Reductions.
    {totals, floats | complexes, overwriting},
    {totals, bools | signed_integers, overwriting, Simd, I64},
    {totals, unsigned_integers, overwriting, Simd, U64},
    {{ReduceProd, CumulativeProd}, complexes, overwriting, Scalar},
    {{ReduceMean, ReduceVar, ReduceNorm, ReduceLogsumexp}, floats, overwriting},
    {{ReduceMean, ReduceVar, ReduceNorm, ReduceLogsumexp}, wholes, overwriting, Simd, F64},
    {{CumulativeLogsumexp}, floats, overwriting},
    {{CumulativeLogsumexp}, wholes, overwriting, Simd, F64},
    {{ReduceMean}, complexes, overwriting},
    {{ReduceVar, ReduceNorm}, {C64}, overwriting, Simd, F32},
    {{ReduceVar, ReduceNorm}, {C128}, overwriting, Simd, F64},
    {{ReduceAny, ReduceAll}, arithmetic, overwriting, Simd, Bool},
    {{ReduceMax, ReduceMin}, ordered, overwriting},
    {{Argmax, Argmin}, ordered, overwriting, Simd, I64},

    // Networks.
    {{Softmax, LogSoftmax, LayerNorm, RmsNorm, GroupNorm, BatchNorm}, floats, overwriting},
    {{AveragePool, Conv, ConvTranspose, Attention}, floats, overwriting},
    {{MaxPool}, ordered, overwriting},
    {{Resize}, reals, overwriting},

    // Layers of ONNX operators. Sampling has vectors only for images whose channels are last.
    {{GridSample}, arithmetic, overwriting, Scalar},
    {{RoiAlign, RoiMaxPool}, floats, overwriting, Scalar},
    {{NonMaxSuppression}, halves | DTypeSet{F32}, dense_output, Scalar, I64},
    {{RotaryEmbedding}, floats, overwriting},
    {{Rnn, Gru, Lstm}, {F32}, {Mode::Result, Mode::WriteOutput}},
    {{TreeEnsemble}, halves | DTypeSet{F32}, dense_output, Scalar, F32},
    {{TreeEnsemble}, wholes | DTypeSet{F64}, dense_output, Scalar, F64},
    {{PairwiseCoupling}, floats, dense_output, Scalar, F64},

    // Products. BLIS gets those that it is as fast at, and tenon's own GEMM the rest.
    {{DotGeneral, Einsum}, arithmetic},
    {{DotGeneral, Einsum}, {I8, U8}, all, Simd, I32},
    {{DotGeneral, Einsum}, {F32, F64}, all, selection.has_blis ? Blis : Simd},

    // Movement. A packed tensor is always contiguous, so its views are copies.
    {{Convert}, arithmetic},
    {{Convert}, unpacked_storage | packed, overwriting},
    {{Convert}, packed, overwriting, Scalar},
    {{View}, arithmetic, all, Engine::View},
    {{View}, unpacked_storage, overwriting, Engine::View},
    {{Concat, Repeat, Roll, Pad, Triangle, Diag, Take}, arithmetic | unpacked_storage, overwriting},

    // Indexing.
    {{Gather, MaskedSelect, MaskedAssign}, arithmetic | unpacked_storage, overwriting},
    {{Scatter}, arithmetic | unpacked_storage, overwriting, Scalar},
    {{ScatterSum, ScatterProd}, arithmetic, overwriting, Scalar},
    {{ScatterMax, ScatterMin}, ordered, overwriting, Scalar},
    {{ScatterSum, ScatterProd, ScatterMax, ScatterMin}, halves, none, Scalar, {}, F32},
    {{Nonzero}, arithmetic, overwriting, Simd, I64},
    // Vectors find the places, but the elements move one slice at a time.
    {{Take, Gather, MaskedSelect, MaskedAssign}, arithmetic | unpacked_storage, overwriting, Scalar},

    // Sorting.
    {{Sort, Topk, Partition, Unique}, ordered, overwriting},
    {{Argsort}, ordered, overwriting, Simd, I64},
    // Bytes are sorted by counting them.
    {{Sort, Partition, Unique}, {Bool, I8, U8}, overwriting, Scalar},
    {{Argsort}, {Bool, I8, U8}, overwriting, Scalar, I64},
    {{Searchsorted}, ordered, overwriting, Scalar, I64},
    {{Unique}, complexes, overwriting, Scalar},
    {{Isin}, arithmetic, overwriting, Scalar, Bool},

    // Creation.
    {{Arange}, reals, overwriting},
    {{Linspace}, numbers, overwriting},
    {{Linspace}, integers, overwriting, Scalar},
    {{Eye, RandomBernoulli}, arithmetic, overwriting},
    {{RandomUniform}, floats, overwriting},
    {{RandomNormal}, floats | complexes, overwriting},
    {{RandomInteger}, integers, overwriting},
    {{RandomPermutation}, integers, overwriting, Scalar},

    // Fourier transforms.
    {{Fft}, complexes, overwriting},
    {{Fft, Rfft}, halves | DTypeSet{F32}, overwriting, Simd, C64},
    {{Fft, Rfft}, wholes | DTypeSet{F64}, overwriting, Simd, C128},
    {{Irfft}, floats, overwriting},
    {{Irfft}, {C64}, overwriting, Simd, F32},
    {{Irfft}, wholes | DTypeSet{C128}, overwriting, Simd, F64},

    // Linear algebra overwrites its operands, so it works on copies of all that are not donated.
    {factorizations, {F32, F64, C64, C128}, none},
    {factorizations, halves, none, Simd, {}, F32},
    {factorizations, wholes, none, Simd, F64, F64},
    {{Svd, Eigh}, {F32, F64, C64, C128}, none, Lapack},
    {{Svd, Eigh}, halves, none, Lapack, {}, F32},
    {{Svd, Eigh}, wholes, none, Lapack, F64, F64},
    {{Eigh}, {C64}, none, Lapack, F32},
    {{Eigh}, {C128}, none, Lapack, F64},
    {{Eig}, {F32, C64}, none, Lapack, C64},
    {{Eig}, {F64, C128}, none, Lapack, C128},
    {{Eig}, halves, none, Lapack, C64, F32},
    {{Eig}, wholes, none, Lapack, C128, F64},

    // Statistics and signals. Weights make a count f64.
    {{Quantile, Cdist, Unwrap, Window}, floats, overwriting},
    {{Quantile, Cdist, Unwrap}, wholes, overwriting, Simd, F64},
    {{Histogram}, ordered, overwriting, Scalar, I64},
    {{Bincount}, wholes, overwriting, Scalar, I64},
    {{Interp}, floats | complexes, overwriting, Scalar},
    {{Interp}, wholes, overwriting, Scalar, F64},
    {{Correlate, Diff}, arithmetic, overwriting},
    {{Correlate}, {I8, U8}, overwriting, Simd, I32},
    {{Gradient, Trapezoid}, floats | complexes, overwriting},
    {{Gradient, Trapezoid}, wholes, overwriting, Simd, F64},
    {{Stft}, halves | DTypeSet{F32, C64}, overwriting, Simd, C64},
    {{Stft}, wholes | DTypeSet{F64, C128}, overwriting, Simd, C128},
    {{Lexsort}, ordered, overwriting, Simd, I64},
    {{UnravelIndex}, integers, overwriting, Simd, I64},
    // It multiplies a centred copy of its operand.
    {{Covariance}, floats | complexes, none},
    {{Covariance}, wholes, none, Simd, F64},

    // Quantized tensors. The output is that for f32 scales, and for an f32 left operand.
    {{Quantize}, codes, overwriting},
    {{Dequantize}, codes | DTypeSet{I32}, overwriting, Simd, F32},
    {{QuantizedMatmul}, codes, all, Simd, F32},
  }, selection);
}
// clang-format on

inline constexpr Backend cpu_backend = cpu_table(build_selection);

}  // namespace tenon
