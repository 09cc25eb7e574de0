// The plain, row-major arrays that hold the operands and the expected results of tests.
#pragma once

#include <functional>
#include <vector>

#include "reference/source.hpp"
#include "tenon/tensor.hpp"

namespace tenon::test {

using reference::converted, reference::rounded, reference::unit_in_last_place, reference::wrapped;
using reference::Integer, reference::Number, reference::Real, reference::Sink;
using reference::read_element, reference::write_element;
using std::int64_t;

using Index = std::vector<int64_t>;

/// Every index of a shape, in row-major order.
std::vector<Index> indices_of(const Shape& shape);

struct Array {
  /// Reads a tensor through its pointer and strides.
  static Array of(const Tensor& tensor);
  static Array generate(DType dtype, const Shape& shape,
                        const std::function<Number(const Index&)>& element);
  /// What a scalar reference gives.
  static Array computed(DType dtype, const Shape& shape, const std::function<void(Sink)>& routine);

  /// For a scalar reference to read, while the array lives.
  reference::Source source() const;

  /// The array broadcasts: surplus leading entries are skipped, and an axis of size 1 repeats.
  Number at(const Index& index) const;

  /// Writes the values through the pointer and strides of a tensor of the same dtype and shape.
  void write_to(const Tensor& tensor) const;
  /// A new, contiguous tensor.
  Tensor tensor() const;

  DType dtype;
  Shape shape;
  std::vector<Number> values;
};

std::vector<reference::Source> sources_of(std::span<const Array> arrays);

/// Whether two tensors have one dtype and shape, and the same bytes in each element.
bool same_bits(const Tensor& first, const Tensor& second);

}  // namespace tenon::test
