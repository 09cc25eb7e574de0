// What the scalar references read and write. They name an element by its row-major position.
#pragma once

#include <functional>
#include <ranges>
#include <span>

#include "core/function_ref.hpp"
#include "reference/number.hpp"
#include "tenon/shape.hpp"

namespace tenon::reference {

/// Some axes, counted through as one in row-major order.
class Walk {
 public:
  Walk(Shape sizes, Strides strides);
  /// Those axes of a row-major array.
  static Walk along(const Shape& shape, const IntList& axes);
  /// Its other axes.
  static Walk across(const Shape& shape, const IntList& axes);

  int64_t size() const { return size_; }
  /// How far a step of the walk lies from the first.
  int64_t operator()(int64_t step) const;

 private:
  Shape sizes_;
  Strides strides_;
  int64_t size_;
};

/// An array whose elements are read when they are needed.
struct Source {
  Number operator[](int64_t position) const { return read(position); }
  int64_t size() const { return shape.numel(); }
  auto values() const {
    return std::views::iota(int64_t{0}, size()) | std::views::transform(std::cref(read));
  }

  Source to(DType target) const;
  Source reshape(Shape other) const;
  Source broadcast_to(const Shape& target) const;
  /// The vector of the elements that a walk from `start` reaches. It refers to both.
  Source lane(int64_t start, const Walk& walk) const;

  DType dtype;
  Shape shape;
  std::function<Number(int64_t)> read;
};

using Sources = std::span<const Source>;

/// Takes each element of a result once, before it is rounded or wrapped.
using Sink = detail::FunctionRef<void(int64_t position, Number exact)>;

}  // namespace tenon::reference
