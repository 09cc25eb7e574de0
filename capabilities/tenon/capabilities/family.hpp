// The families of operations, of which a build may leave out all but the first.
#pragma once

#include "tenon/capabilities/rule.hpp"

namespace tenon {

enum class OpFamily : std::uint8_t {
  Basic,
  Math,
  Statistics,
  Sorting,
  Random,
  Products,
  Fft,
  Linalg,
  Signal,
  Normalisation,
  Pooling,
  Convolution,
  Attention,
  Resize,
  Vision,
  Recurrent,
  Trees,
  Quantization,
};

using OpFamilySet = EnumSet<OpFamily>;

struct OpFamilyInfo {
  OpFamily family;
  std::string_view name;
  /// The families that its operations are made of. They come before it.
  OpFamilySet needs = {};
};

/// Every family, in the order of the enum.
inline constexpr auto op_family_infos = std::to_array<OpFamilyInfo>({
    {OpFamily::Basic, "basic"},
    {OpFamily::Math, "math"},
    {OpFamily::Statistics, "statistics", {OpFamily::Math}},
    {OpFamily::Sorting, "sorting"},
    {OpFamily::Random, "random"},
    {OpFamily::Products, "products"},
    {OpFamily::Fft, "fft"},
    {OpFamily::Linalg, "linalg", {OpFamily::Statistics, OpFamily::Products}},
    {OpFamily::Signal, "signal", {OpFamily::Statistics, OpFamily::Products}},
    {OpFamily::Normalisation, "normalisation", {OpFamily::Statistics}},
    {OpFamily::Pooling, "pooling"},
    {OpFamily::Convolution, "convolution", {OpFamily::Products}},
    {OpFamily::Attention,
     "attention",
     {OpFamily::Sorting, OpFamily::Products, OpFamily::Normalisation}},
    {OpFamily::Resize, "resize"},
    {OpFamily::Vision, "vision"},
    {OpFamily::Recurrent, "recurrent", {OpFamily::Math, OpFamily::Products}},
    {OpFamily::Trees, "trees"},
    {OpFamily::Quantization, "quantization", {OpFamily::Math, OpFamily::Products}},
});

constexpr std::string_view to_string(OpFamily family) {
  return op_family_infos[static_cast<std::size_t>(family)].name;
}

constexpr OpFamily family_of(Op op) {
  using enum OpFamily;
  const auto is_in = [op](Op first, Op last) { return first <= op && op <= last; };
  if (is_in(Op::Exp, Op::Softplus)) return Math;
  if (is_in(Op::ReduceVar, Op::CumulativeLogsumexp)) return Statistics;
  if (is_in(Op::Softmax, Op::LayerNorm)) return Normalisation;
  if (is_in(Op::MaxPool, Op::AveragePool)) return Pooling;
  if (op == Op::Resize) return Resize;
  if (is_in(Op::GridSample, Op::NonMaxSuppression)) return Vision;
  if (op == Op::RotaryEmbedding || op == Op::Attention) return Attention;
  if (is_in(Op::Rnn, Op::Lstm)) return Recurrent;
  if (is_in(Op::TreeEnsemble, Op::PairwiseCoupling)) return Trees;
  if (is_in(Op::DotGeneral, Op::Einsum)) return Products;
  if (is_in(Op::ConvTranspose, Op::Conv)) return Convolution;
  if (is_in(Op::Sort, Op::Searchsorted) || op == Op::Quantile || op == Op::Lexsort) return Sorting;
  if (is_in(Op::RandomUniform, Op::RandomPermutation)) return Random;
  if (is_in(Op::Fft, Op::Irfft) || op == Op::Stft) return Fft;
  if (is_in(Op::Solve, Op::Eig)) return Linalg;
  if (is_in(Op::Histogram, Op::Window)) return Signal;
  return op >= Op::Quantize ? Quantization : Basic;
}

}  // namespace tenon
