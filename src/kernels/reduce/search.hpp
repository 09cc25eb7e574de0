// The kernels of argmax and argmin. The winner is the first NaN, or else the first extreme.
#pragma once

#include "kernels/block.hpp"
#include "tenon/capabilities/op.hpp"

namespace tenon::kernels {

/// Some rows of a search down each column.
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
