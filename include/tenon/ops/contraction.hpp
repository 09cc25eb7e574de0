// Sums of products. f16 and bf16 accumulate in f32; 8-bit integers give exact i32.
#pragma once

#include <cstdint>
#include <optional>

#include "tenon/operand.hpp"

namespace tenon {

/// Which axes of the two operands pair up. `{}` names no axis here.
struct DotAxes {
  /// Summed over.
  Axes left_contracting = {};
  Axes right_contracting = {};
  /// Walked together.
  Axes left_batch = {};
  Axes right_batch = {};
};

struct DotOptions {
  bool conjugate_left = false;
  bool conjugate_right = false;
  /// The output becomes `alpha * dot + beta * output`. The operands are not read if `alpha` is 0,
  /// nor the output if `beta` is. Any other `beta` needs `into(...)`, whose dtype then takes part
  /// in promotion. For integers both are whole numbers; for bools, any but 0 is true.
  Scalar alpha = 1;
  Scalar beta = 0;
};

/// The general product. The result has the batch axes, then the other axes of `left`, then the
/// other axes of `right`.
Tensor dot_general(const Tensor& left, const Tensor& right, const DotAxes& axes,
                   const DotOptions& options, const Output& out);
[[nodiscard]] inline Tensor dot_general(const Tensor& left, const Tensor& right,
                                        const DotAxes& axes, const DotOptions& options = {}) {
  return dot_general(left, right, axes, options, {});
}

/// NumPy's matrix product: leading axes broadcast, and a vector stands for one row or column.
Tensor matmul(const Tensor& left, const Tensor& right, const Output& out);
[[nodiscard]] inline Tensor matmul(const Tensor& left, const Tensor& right) {
  return matmul(left, right, {});
}

/// Sums over the last `count` axes of `left` and the first `count` of `right`.
Tensor tensordot(const Tensor& left, const Tensor& right, std::int64_t count, const Output& out);
[[nodiscard]] inline Tensor tensordot(const Tensor& left, const Tensor& right,
                                      std::int64_t count = 2) {
  return tensordot(left, right, count, Output());
}
/// Sums over the given pairs of axes. `{}` names no axis here.
Tensor tensordot(const Tensor& left, const Tensor& right, const Axes& left_axes,
                 const Axes& right_axes, const Output& out);
[[nodiscard]] inline Tensor tensordot(const Tensor& left, const Tensor& right,
                                      const Axes& left_axes, const Axes& right_axes) {
  return tensordot(left, right, left_axes, right_axes, Output());
}

/// Sums `conj(left) * right` along `axis`, which is counted in each operand. The others broadcast.
Tensor vecdot(const Tensor& left, const Tensor& right, std::int64_t axis, const Output& out);
[[nodiscard]] inline Tensor vecdot(const Tensor& left, const Tensor& right,
                                   std::int64_t axis = -1) {
  return vecdot(left, right, axis, {});
}

/// The matrix of each element of `left` times each of `right`, both taken in row-major order.
Tensor outer(const Tensor& left, const Tensor& right, const Output& out);
[[nodiscard]] inline Tensor outer(const Tensor& left, const Tensor& right) {
  return outer(left, right, {});
}

/// NumPy's `dot`: sums over the last axis of `left` and the last but one, or the only, axis of
/// `right`. An operand without axes scales the other. Nothing is conjugated.
Tensor dot(const Tensor& left, const Tensor& right, const Output& out);
[[nodiscard]] inline Tensor dot(const Tensor& left, const Tensor& right) {
  return dot(left, right, {});
}

/// `vecdot` of all the elements of two tensors that have equally many.
Tensor vdot(const Tensor& left, const Tensor& right, const Output& out);
[[nodiscard]] inline Tensor vdot(const Tensor& left, const Tensor& right) {
  return vdot(left, right, {});
}

/// The Kronecker product: a block of `right` for each element of `left`, times that element.
Tensor kron(const Tensor& left, const Tensor& right, const Output& out);
[[nodiscard]] inline Tensor kron(const Tensor& left, const Tensor& right) {
  return kron(left, right, {});
}

/// The cross products of vectors of 3 elements along an axis. The other axes broadcast.
Tensor cross(const Tensor& left, const Tensor& right, std::int64_t axis, const Output& out);
[[nodiscard]] inline Tensor cross(const Tensor& left, const Tensor& right, std::int64_t axis = -1) {
  return cross(left, right, axis, {});
}

struct TraceOptions {
  /// A positive offset is above the main diagonal.
  std::int64_t offset = 0;
  /// The two axes of the matrices.
  Axes axes = {-2, -1};
  /// Converts the elements to this dtype as they are read, and sums in it.
  std::optional<DType> dtype = {};
};

/// The sum of a diagonal, in the dtype that `sum` gives.
Tensor trace(const Tensor& x, const TraceOptions& options, const Output& out);
[[nodiscard]] inline Tensor trace(const Tensor& x, const TraceOptions& options = {}) {
  return trace(x, options, {});
}

}  // namespace tenon
