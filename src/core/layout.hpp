// All that a kernel knows of a tensor before it runs.
#pragma once

#include <cstddef>
#include <string>

#include "tenon/dtype.hpp"
#include "tenon/shape.hpp"

namespace tenon::detail {

/// The bytes that a tensor can touch, relative to its first element.
struct Extent {
  std::ptrdiff_t begin = 0;
  std::ptrdiff_t end = 0;
};

/// And without gaps.
bool is_row_major(const Shape& shape, const Strides& strides);

struct Layout {
  DType dtype = DType::F32;
  Shape shape;
  Strides strides;

  /// Row-major.
  static Layout contiguous(DType dtype, const Shape& shape);
  /// Without gaps, and with the axes of `order` from the outermost to the innermost.
  static Layout dense(DType dtype, const Shape& shape, const IntList& order);

  std::size_t rank() const { return shape.size(); }
  std::ptrdiff_t byte_stride(std::size_t axis) const {
    return strides[axis] * static_cast<std::ptrdiff_t>(itemsize(dtype));
  }
  bool is_contiguous() const { return is_row_major(shape, strides); }
  /// Whether an axis shows one element many times.
  bool is_broadcast() const;
  Extent extent() const;
  /// The axes from the greatest stride to the least.
  IntList memory_order() const;
  /// With stride 0 along the axes that repeat. The shape must broadcast to `target`.
  Layout broadcast_to(const Shape& target) const;

  void insert_axis(std::size_t axis, std::int64_t size, std::int64_t stride) {
    shape.insert(axis, size);
    strides.insert(axis, stride);
  }
  void append_axis(std::int64_t size, std::int64_t stride) {
    shape.push_back(size);
    strides.push_back(stride);
  }
  void erase_axis(std::size_t axis) {
    shape.erase(axis);
    strides.erase(axis);
  }

  friend bool operator==(const Layout&, const Layout&) = default;
};

/// The bytes that elements take without gaps.
std::size_t dense_bytes(DType dtype, const Shape& shape);

/// "f32[2, 3]"
std::string describe(DType dtype, const Shape& shape);

}  // namespace tenon::detail
