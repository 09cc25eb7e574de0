// The probabilities of classes, from those of each class against each other.
#pragma once

#include "tenon/operand.hpp"

namespace tenon::detail {

/// Pairs of classes are in the order (0, 1), (0, 2), ..., (1, 2), ... The two must differ.
constexpr std::int64_t pair_index(std::int64_t one, std::int64_t other, std::int64_t classes) {
  const std::int64_t first = one < other ? one : other;
  const std::int64_t second = one + other - first;
  return (first * ((2 * classes) - first - 1) / 2) + (second - first - 1);
}

/// Each row of `pairs` has the probability that the first of each pair beats the second. Gives f64.
Tensor couple(const Tensor& pairs, std::int64_t classes, const Output& out = {});

}  // namespace tenon::detail
