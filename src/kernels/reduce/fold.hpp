// Kernels that combine the elements of a block by sum, product, maximum or minimum.
#pragma once

#include <optional>

#include "kernels/access/transfer.hpp"
#include "kernels/block.hpp"
#include "tenon/capabilities/op.hpp"

namespace tenon::kernels {

/// Folding no elements gives the identity.
struct FoldKernels {
  /// Writes one value for each row.
  void (*along_rows)(const ConstBlock& block, int64_t rows, int64_t columns, std::byte* out);
  /// Writes one value for each column.
  void (*down_columns)(const ConstBlock& block, int64_t rows, int64_t columns, std::byte* out);
  /// Combines each element with its partner in `totals`.
  void (*into)(const ConstBlock& block, int64_t rows, int64_t columns, const Block& totals);
};

/// For the reduction and pooling rows. They take and give `widened(row.output)`, but a sum or
/// product of integers keeps their dtype.
FoldKernels fold_kernels(Op op, DType dtype);

/// Where a reduction has them: kernels that take halves, bools or narrow integers as they are
/// stored, and give `widened(row.output)`. They may lack `into`.
std::optional<FoldKernels> widening_fold_kernels(Op op, DType dtype);

/// Those of a sum, product, maximum or minimum of f32 or f64, which leave NaN out.
FoldKernels skipping_fold_kernels(Op op, DType dtype);

/// Turns sums into means.
class Divider {
 public:
  /// `dtype` is f32 or f64.
  explicit Divider(DType dtype);

  /// Divides a block without gaps by the f64 `counts`.
  void operator()(std::byte* sums, const ConstBlock& counts, int64_t rows, int64_t columns) const;

 private:
  DType dtype_;
  Transfer spread_;
  RowKernel divide_;
};

}  // namespace tenon::kernels
