// Reductions over any axes of any layout.
#pragma once

#include "core/axes.hpp"
#include "core/execution/step.hpp"
#include "core/layout.hpp"
#include "kernels/access/axis_group.hpp"
#include "kernels/elementwise/fused_reader.hpp"
#include "tenon/capabilities/op.hpp"
#include "tenon/capabilities/row.hpp"

namespace tenon::kernels {

/// The axes of a tensor in two groups, each from the outermost in memory to the innermost.
struct AxisSplit {
  IntList others;
  IntList chosen;
};

AxisSplit split_axes(const Layout& layout, const AxisSet& chosen);

/// Whether vectors should run along the reduced axes, or else across the kept ones.
bool vectors_run_along(const AxisGroup& kept, const AxisGroup& reduced);

/// The dtype whose kernels serve a row. Integers are totalled in that of the result.
constexpr DType totalled_dtype(const Capability& row) {
  return is_integer(row.output) ? row.output : row.dtype;
}

struct ReductionOperands {
  Elements input;
  AxisSet axes;
  /// Has the rank of the input, with size 1 along the reduced axes.
  const Layout& output;
  /// For a sum, product, maximum or minimum of floats.
  bool skips_nan = false;
};

/// A sum, product, mean, any, all, maximum or minimum. Reducing no elements gives the identity.
StepPointer prepare_fold(const Capability& row, const ReductionOperands& operands);

/// The same with no step, for a row whose dtype is that of its totals, and up to 256 elements. Both
/// groups are linear. It gives the bits that the step would.
void fold_few(const Capability& row, const std::byte* elements, const AxisGroup& kept,
              const AxisGroup& reduced, std::byte* totals);

/// An argmax or argmin, over one element or more.
StepPointer prepare_search(const Capability& row, const ReductionOperands& operands);

/// Some rows of a search down each column. The winner is the first NaN, or else the first extreme.
struct ColumnSearch {
  /// Their numbers must fit a byte.
  static constexpr int64_t most_rows = 124;

  ConstBlock block;
  Range rows;
  int64_t columns;
  /// The value and the row of each column's winner so far. The first rows set them.
  std::byte* winners;
  int64_t* positions;
  /// Of the size of `winners`. All three are padded to whole vectors.
  std::byte* scratch;
};

/// They take `widened(dtype)`, and one element or more.
struct SearchKernels {
  /// Writes the value of a row's winner.
  void (*extreme)(const std::byte* elements, int64_t count, std::byte* value);
  /// Writes the position of each row's winner.
  void (*along_rows)(const ConstBlock& block, int64_t rows, int64_t columns, int64_t* positions);
  void (*down_columns)(const ColumnSearch& search);
};

SearchKernels search_kernels(Op op, DType dtype);

}  // namespace tenon::kernels
