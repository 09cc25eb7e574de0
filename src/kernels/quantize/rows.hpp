// Quantizing and dequantizing contiguous elements, with the scales and zero points that are theirs.
#pragma once

#include "core/function_ref.hpp"
#include "kernels/access/matrix.hpp"
#include "kernels/quantize/layout.hpp"

namespace tenon::kernels {

/// How many elements are handled at a time. It is whole bytes of any packed dtype.
inline constexpr int64_t chunk_elements = 4096;

/// Elements, and the scales and zero points of the blocks that they lie in. All are of one float.
struct ScaledRow {
  const std::byte* scales;
  const std::byte* zeros;
  int64_t block;
  /// How many elements of the first block come before the row.
  int64_t skipped;
  int64_t count;
};

/// How numbers become codes.
struct Rounding {
  bool is_integer;
  ValueRange range;
};

struct QuantizationRows {
  using Quantize = void (*)(const ScaledRow& row, const Rounding& rounding, const std::byte* values,
                            std::byte* codes);

  /// In place.
  void (*dequantize)(const ScaledRow& row, std::byte* values);
  /// Gives floats, which have yet to be converted to codes.
  Quantize quantize;
  /// Gives integers of a byte each. Null unless the precision is f32.
  Quantize quantize_to_bytes;
};

/// Numbers are divided by their scale in `precision`. Rows hold it widened.
QuantizationRows quantization_rows(DType precision);

/// The least and greatest of some f32 values and 0. Both are NaN if a value is.
ValueRange range_with_zero(const float* values, int64_t count);

/// Elements of any dtype, packed or not and aligned or not, read in row-major order.
class ElementReader {
 public:
  /// `computed` is not packed.
  ElementReader(const Layout& layout, DType computed);

  void load(const std::byte* base, const Range& range, std::byte* elements) const;

 private:
  void load_packed(const std::byte* base, const Run& run, std::byte* elements) const;

  DType stored_;
  DType computed_;
  /// For a packed dtype, its pitches and offsets count elements.
  AxisGroup axes_;
  Transfer transfer_;
};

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
