// Seeded shapes, values and layouts.
#pragma once

#include <limits>
#include <random>

#include "support/array.hpp"

namespace tenon::test {

/// The values to draw. Bools are always 0 or 1, and integers stay inside their dtype.
struct Domain {
  Real low = -4;
  Real high = 4;
  /// Integers take any bits at times, and real floats NaN, infinities and signed zeros.
  bool has_extremes = false;
  bool has_zero = true;
};

class Random {
 public:
  /// `elements` is about the size of the shapes that it makes.
  explicit Random(std::uint64_t seed, int64_t elements = 150)
      : engine_(seed), elements_(elements) {}

  int64_t elements() const { return elements_; }
  /// From now on an array repeats its first `count` values, which makes a large one cheap.
  void repeat_after(int64_t count) { period_ = count; }

  /// Both ends are included.
  int64_t integer(int64_t low, int64_t high);
  bool coin() { return integer(0, 1) == 1; }
  /// The numbers below `count`, shuffled.
  Index permutation(int64_t count);
  /// One axis or more below `rank`, in any order.
  Index axes(int64_t rank);

  /// A shape of about `elements()`, whose last axis has two elements or more.
  Shape shape(int64_t rank);
  /// The same, of rank 1 to 4.
  Shape shape() { return shape(integer(1, 4)); }
  /// One that broadcasts to `shape`.
  Shape broadcastable_to(const Shape& shape);

  Array array(DType dtype, const Shape& shape, const Domain& domain = {});

  /// A writable view that holds the values: permuted, reversed and with gaps. It is contiguous only
  /// if it has under two elements, or is packed.
  Tensor view_of(const Array& array);

 private:
  Real real(DType dtype, const Domain& domain);

  std::mt19937_64 engine_;
  int64_t elements_;
  int64_t period_ = std::numeric_limits<int64_t>::max();
};

}  // namespace tenon::test
