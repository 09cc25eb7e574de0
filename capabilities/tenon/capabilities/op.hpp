// The operations that capability tables have rows for.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

// Its check of the language standard must come before any code that needs C++20.
#include "tenon/dtype.hpp"

namespace tenon {

// clang-format off
/// A new operation joins its family, so the numbers change between releases: store the names.
enum class Op : std::uint16_t {
  // Elementwise arithmetic.
  Add, Sub, Mul, Div, Rem, Mod, Pow, Neg, Conj, Abs, Sign,
  // More elementwise arithmetic. Divide always gives a float.
  Divide, FloorDivide, Reciprocal, Square, Hypot, Copysign, Nextafter, Fma, RoundDecimals, Complex,
  // Elementwise order and choice. Compare is equal and not_equal; CompareOrder is less and its kin.
  Maximum, Minimum, Fmax, Fmin, Clamp, Relu, Compare, CompareOrder, Select,
  // Rounding and classification.
  Floor, Ceil, Trunc, Round, Isnan, Isinf, Isfinite, Signbit, NanToNum, Isclose,
  // Bits and logic.
  BitwiseAnd, BitwiseOr, BitwiseXor, BitwiseInvert, BitwiseLeftShift, BitwiseRightShift, LogicalAnd,
  LogicalOr, LogicalXor, LogicalNot,
  // Elementwise math functions.
  Exp, Expm1, Log, Log1p, Log2, Log10, Logaddexp, Sqrt, Rsqrt, Erf,
  Exp2, Cbrt, Erfc, Erfinv, Lgamma, Sinc,
  // Trigonometric and hyperbolic functions.
  Sin, Cos, Tan, Asin, Acos, Atan, Atan2, Angle, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh,
  // Activations.
  Sigmoid, LeakyRelu, Gelu, Silu, Softplus,
  // Reductions.
  ReduceSum, ReduceProd, ReduceMean, ReduceAny, ReduceAll, ReduceMax, ReduceMin,
  Argmax, Argmin,
  // ReduceVar is var and std.
  ReduceVar, ReduceLogsumexp, ReduceNorm,
  CumulativeSum, CumulativeProd, CumulativeLogsumexp,
  // Normalisation.
  Softmax, LogSoftmax, RmsNorm, GroupNorm, BatchNorm, LayerNorm,
  // Pooling and resampling.
  MaxPool, AveragePool,
  Resize,
  // Layers that only ONNX operators call.
  GridSample, RoiAlign, RoiMaxPool, NonMaxSuppression, RotaryEmbedding, Rnn, Gru, Lstm,
  TreeEnsemble, PairwiseCoupling,
  // Products.
  DotGeneral, Einsum, Attention, ConvTranspose, Conv,
  // Movement. Convert is every copy, in one dtype or between two; View is every change of strides.
  Convert, View, Concat, Repeat, Roll, Pad, Triangle, Diag, Take,
  // Indexing.
  Gather, Scatter, ScatterSum, ScatterProd, ScatterMax, ScatterMin, MaskedSelect, MaskedAssign,
  Nonzero,
  // Sorting.
  Sort, Argsort, Topk, Partition, Unique, Isin, Searchsorted,
  // Creation. The dtype of a row is the one that it makes.
  Arange, Linspace, Eye,
  RandomUniform, RandomNormal, RandomInteger, RandomBernoulli, RandomPermutation,
  // Fourier transforms. Fft is both directions.
  Fft, Rfft, Irfft,
  // Linear algebra.
  Solve, SolveTriangular, Inverse, Lu, Determinant, Cholesky, Qr, Svd, Eigh, Eig,
  // Statistics and signals.
  Quantile, Histogram, Bincount, Cdist, Interp, Correlate,
  // Functions that are composed of other rows.
  Covariance, Diff, Gradient, Trapezoid, Unwrap, Window, Stft, Lexsort, UnravelIndex,
  // Quantized tensors. The dtype of a row is that of the codes.
  Quantize, Dequantize, QuantizedMatmul,
};
// clang-format on

struct OpInfo {
  Op op;
  std::string_view name;
};

// clang-format off
/// Every operation, in the order of the enum.
inline constexpr auto op_infos = std::to_array<OpInfo>({
    {Op::Add, "add"}, {Op::Sub, "sub"}, {Op::Mul, "mul"}, {Op::Div, "div"}, {Op::Rem, "rem"},
    {Op::Mod, "mod"}, {Op::Pow, "pow"}, {Op::Neg, "neg"}, {Op::Conj, "conj"}, {Op::Abs, "abs"},
    {Op::Sign, "sign"},
    {Op::Divide, "divide"}, {Op::FloorDivide, "floor_divide"}, {Op::Reciprocal, "reciprocal"},
    {Op::Square, "square"}, {Op::Hypot, "hypot"}, {Op::Copysign, "copysign"},
    {Op::Nextafter, "nextafter"}, {Op::Fma, "fma"}, {Op::RoundDecimals, "round_decimals"},
    {Op::Complex, "complex"},
    {Op::Maximum, "maximum"}, {Op::Minimum, "minimum"}, {Op::Fmax, "fmax"}, {Op::Fmin, "fmin"},
    {Op::Clamp, "clamp"}, {Op::Relu, "relu"},
    {Op::Compare, "compare"}, {Op::CompareOrder, "compare_order"}, {Op::Select, "select"},
    {Op::Floor, "floor"}, {Op::Ceil, "ceil"}, {Op::Trunc, "trunc"}, {Op::Round, "round"},
    {Op::Isnan, "isnan"}, {Op::Isinf, "isinf"}, {Op::Isfinite, "isfinite"},
    {Op::Signbit, "signbit"}, {Op::NanToNum, "nan_to_num"}, {Op::Isclose, "isclose"},
    {Op::BitwiseAnd, "bitwise_and"}, {Op::BitwiseOr, "bitwise_or"}, {Op::BitwiseXor, "bitwise_xor"},
    {Op::BitwiseInvert, "bitwise_invert"}, {Op::BitwiseLeftShift, "bitwise_left_shift"},
    {Op::BitwiseRightShift, "bitwise_right_shift"}, {Op::LogicalAnd, "logical_and"},
    {Op::LogicalOr, "logical_or"}, {Op::LogicalXor, "logical_xor"}, {Op::LogicalNot, "logical_not"},
    {Op::Exp, "exp"}, {Op::Expm1, "expm1"}, {Op::Log, "log"}, {Op::Log1p, "log1p"},
    {Op::Log2, "log2"}, {Op::Log10, "log10"}, {Op::Logaddexp, "logaddexp"}, {Op::Sqrt, "sqrt"},
    {Op::Rsqrt, "rsqrt"}, {Op::Erf, "erf"},
    {Op::Exp2, "exp2"}, {Op::Cbrt, "cbrt"}, {Op::Erfc, "erfc"}, {Op::Erfinv, "erfinv"},
    {Op::Lgamma, "lgamma"}, {Op::Sinc, "sinc"},
    {Op::Sin, "sin"}, {Op::Cos, "cos"}, {Op::Tan, "tan"}, {Op::Asin, "asin"}, {Op::Acos, "acos"},
    {Op::Atan, "atan"}, {Op::Atan2, "atan2"}, {Op::Angle, "angle"}, {Op::Sinh, "sinh"},
    {Op::Cosh, "cosh"}, {Op::Tanh, "tanh"}, {Op::Asinh, "asinh"}, {Op::Acosh, "acosh"},
    {Op::Atanh, "atanh"},
    {Op::Sigmoid, "sigmoid"}, {Op::LeakyRelu, "leaky_relu"}, {Op::Gelu, "gelu"}, {Op::Silu, "silu"},
    {Op::Softplus, "softplus"},
    {Op::ReduceSum, "reduce_sum"}, {Op::ReduceProd, "reduce_prod"}, {Op::ReduceMean, "reduce_mean"},
    {Op::ReduceAny, "reduce_any"}, {Op::ReduceAll, "reduce_all"}, {Op::ReduceMax, "reduce_max"},
    {Op::ReduceMin, "reduce_min"},
    {Op::Argmax, "argmax"}, {Op::Argmin, "argmin"},
    {Op::ReduceVar, "reduce_var"}, {Op::ReduceLogsumexp, "reduce_logsumexp"},
    {Op::ReduceNorm, "reduce_norm"},
    {Op::CumulativeSum, "cumulative_sum"}, {Op::CumulativeProd, "cumulative_prod"},
    {Op::CumulativeLogsumexp, "cumulative_logsumexp"},
    {Op::Softmax, "softmax"}, {Op::LogSoftmax, "log_softmax"}, {Op::RmsNorm, "rms_norm"},
    {Op::GroupNorm, "group_norm"}, {Op::BatchNorm, "batch_norm"}, {Op::LayerNorm, "layer_norm"},
    {Op::MaxPool, "max_pool"}, {Op::AveragePool, "average_pool"},
    {Op::Resize, "resize"},
    {Op::GridSample, "grid_sample"}, {Op::RoiAlign, "roi_align"}, {Op::RoiMaxPool, "roi_max_pool"},
    {Op::NonMaxSuppression, "non_max_suppression"}, {Op::RotaryEmbedding, "rotary_embedding"},
    {Op::Rnn, "rnn"}, {Op::Gru, "gru"}, {Op::Lstm, "lstm"}, {Op::TreeEnsemble, "tree_ensemble"},
    {Op::PairwiseCoupling, "pairwise_coupling"},
    {Op::DotGeneral, "dot_general"}, {Op::Einsum, "einsum"}, {Op::Attention, "attention"},
    {Op::ConvTranspose, "conv_transpose"}, {Op::Conv, "conv"},
    {Op::Convert, "convert"}, {Op::View, "view"}, {Op::Concat, "concat"}, {Op::Repeat, "repeat"},
    {Op::Roll, "roll"}, {Op::Pad, "pad"}, {Op::Triangle, "triangle"}, {Op::Diag, "diag"},
    {Op::Take, "take"},
    {Op::Gather, "gather"}, {Op::Scatter, "scatter"}, {Op::ScatterSum, "scatter_sum"},
    {Op::ScatterProd, "scatter_prod"}, {Op::ScatterMax, "scatter_max"},
    {Op::ScatterMin, "scatter_min"}, {Op::MaskedSelect, "masked_select"},
    {Op::MaskedAssign, "masked_assign"}, {Op::Nonzero, "nonzero"},
    {Op::Sort, "sort"}, {Op::Argsort, "argsort"}, {Op::Topk, "topk"}, {Op::Partition, "partition"},
    {Op::Unique, "unique"}, {Op::Isin, "isin"}, {Op::Searchsorted, "searchsorted"},
    {Op::Arange, "arange"}, {Op::Linspace, "linspace"}, {Op::Eye, "eye"},
    {Op::RandomUniform, "random_uniform"}, {Op::RandomNormal, "random_normal"},
    {Op::RandomInteger, "random_integer"}, {Op::RandomBernoulli, "random_bernoulli"},
    {Op::RandomPermutation, "random_permutation"},
    {Op::Fft, "fft"}, {Op::Rfft, "rfft"}, {Op::Irfft, "irfft"},
    {Op::Solve, "solve"}, {Op::SolveTriangular, "solve_triangular"}, {Op::Inverse, "inverse"},
    {Op::Lu, "lu"}, {Op::Determinant, "determinant"}, {Op::Cholesky, "cholesky"}, {Op::Qr, "qr"},
    {Op::Svd, "svd"}, {Op::Eigh, "eigh"}, {Op::Eig, "eig"},
    {Op::Quantile, "quantile"}, {Op::Histogram, "histogram"}, {Op::Bincount, "bincount"},
    {Op::Cdist, "cdist"}, {Op::Interp, "interp"}, {Op::Correlate, "correlate"},
    {Op::Covariance, "covariance"}, {Op::Diff, "diff"}, {Op::Gradient, "gradient"},
    {Op::Trapezoid, "trapezoid"}, {Op::Unwrap, "unwrap"}, {Op::Window, "window"},
    {Op::Stft, "stft"}, {Op::Lexsort, "lexsort"}, {Op::UnravelIndex, "unravel_index"},
    {Op::Quantize, "quantize"}, {Op::Dequantize, "dequantize"},
    {Op::QuantizedMatmul, "quantized_matmul"},
});
// clang-format on

inline constexpr std::size_t op_count = op_infos.size();

/// The snake_case name: "reduce_sum".
constexpr std::string_view to_string(Op op) {
  return op_infos[static_cast<std::size_t>(op)].name;
}

constexpr std::optional<Op> parse_op(std::string_view text) {
  for (const OpInfo& entry : op_infos) {
    if (text == entry.name) return entry.op;
  }
  return std::nullopt;
}

}  // namespace tenon
