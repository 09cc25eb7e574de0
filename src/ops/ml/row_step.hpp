// A step for work in which each row of a matrix stands alone.
#pragma once

#include <functional>

#include "kernels/block.hpp"
#include "ops/dispatch/dispatch.hpp"

namespace tenon::detail {

struct RowWork {
  /// What the input is converted to as it is read.
  DType dtype;
  /// Of the result.
  std::int64_t columns;
  /// Of one row.
  Cost cost;
  /// Gets some rows of the input, their number, and the contiguous rows of the result. It is called
  /// on many threads, and again in later runs, so it must own what it reads.
  std::function<void(const kernels::ConstBlock&, std::int64_t, std::byte*)> compute;
  KernelChoice kernel = {};
  /// The rows are best given in multiples of this, which is a power of two up to 256.
  std::int64_t granule = 1;
};

/// A matrix with a row for each row of the matrix `x`. `row` may not have native strided outputs if
/// `out` is given.
Tensor compute_rows(const Capability& row, const Tensor& x, RowWork work, const Output& out = {});

}  // namespace tenon::detail
