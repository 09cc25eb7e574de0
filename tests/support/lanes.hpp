// The groups of elements that reductions and normalisations work on.
#pragma once

#include "support/random.hpp"

namespace tenon::test {

using Lane = std::vector<Number>;

/// One axis or more below `rank`, in any order.
Index some_axes(int64_t rank, Random& random);

/// For each index of the other axes, the elements along the chosen ones, in row-major order.
class Lanes {
 public:
  Lanes(const Array& array, const Index& axes);

  /// One value for each lane.
  Array reduce(bool keepdims, const std::function<Number(const Lane&)>& fold) const;
  /// Replaces each lane with one of the same length.
  Array map(const std::function<Lane(const Lane&)>& transform) const;

 private:
  Array array_;
  Shape kept_;
  Shape kept_with_ones_;
  /// The positions in the array of each lane's elements.
  std::vector<Index> positions_;
};

}  // namespace tenon::test
