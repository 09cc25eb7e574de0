// The runs of `Op` that share a kernel file.
#pragma once

#include <cstddef>

#include "tenon/capabilities/op.hpp"

namespace tenon::kernels {

struct Family {
  Op first;
  Op last;

  constexpr bool contains(Op op) const { return first <= op && op <= last; }
  constexpr std::size_t index(Op op) const {
    return static_cast<std::size_t>(op) - static_cast<std::size_t>(first);
  }
  constexpr std::size_t size() const { return index(last) + 1; }
  constexpr Op operator[](std::size_t position) const {
    return static_cast<Op>(static_cast<std::size_t>(first) + position);
  }
};

namespace family {
inline constexpr Family arithmetic{.first = Op::Add, .last = Op::Sign};
inline constexpr Family algebra{.first = Op::Divide, .last = Op::Complex};
inline constexpr Family order{.first = Op::Maximum, .last = Op::Select};
inline constexpr Family rounding{.first = Op::Floor, .last = Op::Isclose};
inline constexpr Family bits{.first = Op::BitwiseAnd, .last = Op::LogicalNot};
inline constexpr Family math{.first = Op::Exp, .last = Op::Erf};
inline constexpr Family special{.first = Op::Exp2, .last = Op::Sinc};
inline constexpr Family trigonometry{.first = Op::Sin, .last = Op::Atanh};
inline constexpr Family activation{.first = Op::Sigmoid, .last = Op::Softplus};
inline constexpr Family fold{.first = Op::ReduceSum, .last = Op::ReduceMin};
inline constexpr Family search{.first = Op::Argmax, .last = Op::Argmin};
inline constexpr Family statistic{.first = Op::ReduceVar, .last = Op::ReduceNorm};
inline constexpr Family scan{.first = Op::CumulativeSum, .last = Op::CumulativeLogsumexp};
inline constexpr Family normalise{.first = Op::Softmax, .last = Op::LayerNorm};
inline constexpr Family pool{.first = Op::MaxPool, .last = Op::AveragePool};
inline constexpr Family resampling{.first = Op::Resize, .last = Op::Resize};
inline constexpr Family layers{.first = Op::GridSample, .last = Op::PairwiseCoupling};
inline constexpr Family product{.first = Op::DotGeneral, .last = Op::Conv};
inline constexpr Family movement{.first = Op::Convert, .last = Op::Take};
inline constexpr Family indexing{.first = Op::Gather, .last = Op::Nonzero};
inline constexpr Family sorting{.first = Op::Sort, .last = Op::Searchsorted};
inline constexpr Family creation{.first = Op::Arange, .last = Op::Eye};
inline constexpr Family random{.first = Op::RandomUniform, .last = Op::RandomPermutation};
inline constexpr Family fourier{.first = Op::Fft, .last = Op::Irfft};
inline constexpr Family linear_algebra{.first = Op::Solve, .last = Op::Eig};
inline constexpr Family signals{.first = Op::Quantile, .last = Op::Correlate};
inline constexpr Family composed{.first = Op::Covariance, .last = Op::UnravelIndex};
inline constexpr Family quantization{.first = Op::Quantize, .last = Op::QuantizedMatmul};

// Parts of `linear_algebra`.
inline constexpr Family elimination{.first = linear_algebra.first, .last = Op::Determinant};
inline constexpr Family decomposition{.first = Op::Cholesky, .last = Op::Eigh};

inline constexpr std::array all{
    arithmetic,   algebra,    order,   rounding,       bits,      math,     special,
    trigonometry, activation, fold,    search,         statistic, scan,     normalise,
    pool,         resampling, layers,  product,        movement,  indexing, sorting,
    creation,     random,     fourier, linear_algebra, signals,   composed, quantization};

}  // namespace family

static_assert(
    [] {
      std::size_t next = 0;
      for (const Family& members : family::all) {
        if (static_cast<std::size_t>(members.first) == next) next += members.size();
      }
      return next == op_count;
    }(),
    "every operation belongs to a family, which instantiates its kernels");

}  // namespace tenon::kernels
