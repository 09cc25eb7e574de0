// The scales and zero points that belong to the elements of a quantized tensor.
#pragma once

#include "core/function_ref.hpp"
#include "kernels/quantize/element_reader.hpp"
#include "kernels/quantize/rows.hpp"

namespace tenon::kernels {

/// It sees the tensor as rows, along each of which the scales follow one another.
class ScaleReader {
 public:
  /// `done` counts the elements of the range before the row.
  using Visit = FunctionRef<void(const ScaledRow& row, int64_t done)>;

  /// The tensor is not empty.
  ScaleReader(const QuantizedLayout& layout, DType computed);

  /// Visits a row-major range of elements, which must be short enough for a tile.
  void for_each_row(const QuantizedData& data, const Range& range, Visit visit) const;

 private:
  /// Where the scales of a row start, in their row-major order.
  int64_t first_scale(int64_t row) const;

  /// Of the axes outside a row.
  Shape sizes_;
  Shape blocks_;
  int64_t row_size_ = 1;
  int64_t row_block_ = 1;
  int64_t row_scales_ = 1;
  /// Whether all rows have the same scales.
  bool is_shared_ = false;
  DType computed_;
  ElementReader scales_;
  std::optional<ElementReader> zeros_;
  double zero_;
};

}  // namespace tenon::kernels
