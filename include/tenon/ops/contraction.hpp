// Sums of products. f16 and bf16 accumulate in f32; 8-bit integers give exact i32.
#pragma once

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
  /// The output becomes `alpha * dot + beta * output`. It is not read if `beta` is 0, and any
  /// other `beta` needs `into(...)`.
  Scalar alpha = 1;
  Scalar beta = 0;
};

/// The general product. The result has the batch axes, then the other axes of `left`, then the
/// other axes of `right`.
Tensor dot_general(const Tensor& left, const Tensor& right, const DotAxes& axes,
                   const DotOptions& options = {}, const Output& out = {});

/// NumPy's matrix product: leading axes broadcast, and a vector stands for one row or column.
Tensor matmul(const Tensor& left, const Tensor& right, const Output& out = {});

}  // namespace tenon
