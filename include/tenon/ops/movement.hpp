// Operations that move elements. Within one dtype they keep every bit.
#pragma once

#include <cstdint>
#include <vector>

#include "tenon/operand.hpp"

namespace tenon {

/// Copies `source`. Given an output, it broadcasts to that shape and converts to that dtype,
/// whatever its kind. Its row is `Op::Convert`.
Tensor copy(const Operand& source, const Output& out);
[[nodiscard]] inline Tensor copy(const Operand& source) { return copy(source, {}); }

/// Joins tensors along an axis. Their other sizes must agree.
Tensor concat(const std::vector<Tensor>& parts, std::int64_t axis, const Output& out);
[[nodiscard]] inline Tensor concat(const std::vector<Tensor>& parts, std::int64_t axis = 0) {
  return concat(parts, axis, {});
}

/// The slices of `x` at `indices` along an axis, which the axes of `indices` replace. A negative
/// index counts from the end, and one out of range is an error.
Tensor take(const Tensor& x, const Tensor& indices, std::int64_t axis, const Output& out);
[[nodiscard]] inline Tensor take(const Tensor& x, const Tensor& indices, std::int64_t axis) {
  return take(x, indices, axis, Output());
}

}  // namespace tenon
