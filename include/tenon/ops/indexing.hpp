// Reading and writing elements by index or by mask.
//
// Indices have any integer dtype. A negative one counts from the end, and one out of range is an
// error before anything is written. A function that writes returns a changed copy of `x`; with
// `into(x)` it changes `x` in place. What it writes takes the dtype of `x`, and must not be of a
// higher kind.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tenon/ops/movement.hpp"

namespace tenon {

/// The elements at `indices`, which count through `x` in row-major order.
Tensor take(const Tensor& x, const Tensor& indices, const Output& out);
[[nodiscard]] inline Tensor take(const Tensor& x, const Tensor& indices) {
  return take(x, indices, Output());
}

/// Picks elements along an axis, with indices of their own for each line of `x`. The two have one
/// rank, and broadcast in their other axes.
Tensor take_along_axis(const Tensor& x, const Tensor& indices, std::int64_t axis,
                       const Output& out);
[[nodiscard]] inline Tensor take_along_axis(const Tensor& x, const Tensor& indices,
                                            std::int64_t axis = -1) {
  return take_along_axis(x, indices, axis, {});
}

/// As `take_along_axis`, but nothing broadcasts: the result has the shape of `indices`, whose other
/// axes may be shorter than those of `x`.
Tensor gather(const Tensor& x, const Tensor& indices, std::int64_t axis, const Output& out);
[[nodiscard]] inline Tensor gather(const Tensor& x, const Tensor& indices, std::int64_t axis) {
  return gather(x, indices, axis, {});
}

struct GatherNdOptions {
  /// How many leading axes `x` and the indices share. Coordinates begin after them.
  std::int64_t batch_dims = 0;
};

/// The slices of `x` whose leading coordinates are in the last axis of `indices`.
Tensor gather_nd(const Tensor& x, const Tensor& indices, const GatherNdOptions& options,
                 const Output& out);
[[nodiscard]] inline Tensor gather_nd(const Tensor& x, const Tensor& indices,
                                      const GatherNdOptions& options = {}) {
  return gather_nd(x, indices, options, {});
}

/// How an update meets the element that is there. With `None` it replaces it.
enum class ScatterReduction : std::uint8_t { None, Sum, Prod, Max, Min };

struct ScatterOptions {
  ScatterReduction reduction = ScatterReduction::None;
};

/// Writes the elements that `gather` would read. `updates` broadcasts to the shape of `indices`.
/// Updates of one element apply in row-major order, so without a reduction the last wins.
Tensor scatter(const Tensor& x, const Tensor& indices, const Operand& updates, std::int64_t axis,
               const ScatterOptions& options, const Output& out);
[[nodiscard]] inline Tensor scatter(const Tensor& x, const Tensor& indices, const Operand& updates,
                                    std::int64_t axis, const ScatterOptions& options = {}) {
  return scatter(x, indices, updates, axis, options, {});
}

/// The same, for the slices that `gather_nd` would read. `updates` broadcasts to their shape.
Tensor scatter_nd(const Tensor& x, const Tensor& indices, const Operand& updates,
                  const ScatterOptions& options, const Output& out);
[[nodiscard]] inline Tensor scatter_nd(const Tensor& x, const Tensor& indices,
                                       const Operand& updates, const ScatterOptions& options = {}) {
  return scatter_nd(x, indices, updates, options, {});
}

/// Writes the elements that `take_along_axis` would read. `values` broadcasts to their shape.
/// Unlike NumPy's, it changes `x` only with `into(x)`.
Tensor put_along_axis(const Tensor& x, const Tensor& indices, const Operand& values,
                      std::int64_t axis, const Output& out);
[[nodiscard]] inline Tensor put_along_axis(const Tensor& x, const Tensor& indices,
                                           const Operand& values, std::int64_t axis) {
  return put_along_axis(x, indices, values, axis, {});
}

/// NumPy's `x[mask]`. The bool mask has the shape of the first axes of `x`; the result has one axis
/// in their place.
Tensor masked_select(const Tensor& x, const Tensor& mask, const Output& out);
[[nodiscard]] inline Tensor masked_select(const Tensor& x, const Tensor& mask) {
  return masked_select(x, mask, {});
}

/// The slices along an axis where the vector `condition` is not zero; it is taken as zero past its
/// end. With no axis, the elements in row-major order.
Tensor compress(const Tensor& condition, const Tensor& x, std::optional<std::int64_t> axis,
                const Output& out);
[[nodiscard]] inline Tensor compress(const Tensor& condition, const Tensor& x,
                                     std::optional<std::int64_t> axis = {}) {
  return compress(condition, x, axis, {});
}

/// Writes `value` where the bool mask is true. Both broadcast to the shape of `x`.
Tensor masked_fill(const Tensor& x, const Tensor& mask, const Operand& value, const Output& out);
[[nodiscard]] inline Tensor masked_fill(const Tensor& x, const Tensor& mask, const Operand& value) {
  return masked_fill(x, mask, value, {});
}

/// NumPy's `x[mask] = values`. They broadcast to the shape of `masked_select(x, mask)`.
Tensor masked_assign(const Tensor& x, const Tensor& mask, const Operand& values, const Output& out);
[[nodiscard]] inline Tensor masked_assign(const Tensor& x, const Tensor& mask,
                                          const Operand& values) {
  return masked_assign(x, mask, values, {});
}

/// For each axis, the i64 coordinates of the elements that are not zero, in row-major order. `x`
/// must have an axis.
[[nodiscard]] std::vector<Tensor> nonzero(const Tensor& x);

/// The same coordinates as a matrix, with a row for each element.
Tensor argwhere(const Tensor& x, const Output& out);
[[nodiscard]] inline Tensor argwhere(const Tensor& x) { return argwhere(x, {}); }

/// The i64 coordinates of row-major positions in a shape, with a first axis for the axes of that.
/// No position may be negative.
Tensor unravel_index(const Tensor& positions, const Shape& shape, const Output& out);
[[nodiscard]] inline Tensor unravel_index(const Tensor& positions, const Shape& shape) {
  return unravel_index(positions, shape, Output());
}

}  // namespace tenon
