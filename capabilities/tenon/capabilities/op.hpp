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

/// A new operation joins its family, so the numbers change between releases: store the names.
enum class Op : std::uint16_t {
  // Elementwise arithmetic.
  Add,
  Sub,
  Mul,
  Div,
  Rem,
  Mod,
  Pow,
  Neg,
  Conj,
  Abs,
  Sign,
  // Elementwise order and choice. Compare is equal and not_equal; CompareOrder is less and its kin.
  Maximum,
  Minimum,
  Clamp,
  Relu,
  Compare,
  CompareOrder,
  Select,
  // Elementwise math functions.
  Exp,
  Expm1,
  Log,
  Log1p,
  Sin,
  Cos,
  Tanh,
  Sqrt,
  Rsqrt,
  Erf,
  Sigmoid,
  // Reductions.
  ReduceSum,
  ReduceProd,
  ReduceMean,
  ReduceMax,
  ReduceMin,
  Argmax,
  Argmin,
  // Normalisation.
  Softmax,
  LogSoftmax,
  LayerNorm,
  // Pooling.
  MaxPool,
  AveragePool,
  // Products.
  DotGeneral,
  Conv,
  // Movement. Convert is every copy, in one dtype or between two; View is every change of strides.
  Convert,
  View,
  Concat,
  Take,
};

struct OpInfo {
  Op op;
  std::string_view name;
};

/// Every operation, in the order of the enum.
inline constexpr auto op_infos = std::to_array<OpInfo>({
    {Op::Add, "add"},
    {Op::Sub, "sub"},
    {Op::Mul, "mul"},
    {Op::Div, "div"},
    {Op::Rem, "rem"},
    {Op::Mod, "mod"},
    {Op::Pow, "pow"},
    {Op::Neg, "neg"},
    {Op::Conj, "conj"},
    {Op::Abs, "abs"},
    {Op::Sign, "sign"},
    {Op::Maximum, "maximum"},
    {Op::Minimum, "minimum"},
    {Op::Clamp, "clamp"},
    {Op::Relu, "relu"},
    {Op::Compare, "compare"},
    {Op::CompareOrder, "compare_order"},
    {Op::Select, "select"},
    {Op::Exp, "exp"},
    {Op::Expm1, "expm1"},
    {Op::Log, "log"},
    {Op::Log1p, "log1p"},
    {Op::Sin, "sin"},
    {Op::Cos, "cos"},
    {Op::Tanh, "tanh"},
    {Op::Sqrt, "sqrt"},
    {Op::Rsqrt, "rsqrt"},
    {Op::Erf, "erf"},
    {Op::Sigmoid, "sigmoid"},
    {Op::ReduceSum, "reduce_sum"},
    {Op::ReduceProd, "reduce_prod"},
    {Op::ReduceMean, "reduce_mean"},
    {Op::ReduceMax, "reduce_max"},
    {Op::ReduceMin, "reduce_min"},
    {Op::Argmax, "argmax"},
    {Op::Argmin, "argmin"},
    {Op::Softmax, "softmax"},
    {Op::LogSoftmax, "log_softmax"},
    {Op::LayerNorm, "layer_norm"},
    {Op::MaxPool, "max_pool"},
    {Op::AveragePool, "average_pool"},
    {Op::DotGeneral, "dot_general"},
    {Op::Conv, "conv"},
    {Op::Convert, "convert"},
    {Op::View, "view"},
    {Op::Concat, "concat"},
    {Op::Take, "take"},
});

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
