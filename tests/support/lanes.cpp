#include "support/lanes.hpp"

#include <algorithm>

namespace tenon::test {
namespace {

Lane gather(const Array& array, const Index& positions) {
  Lane lane;
  for (const int64_t position : positions) lane.push_back(array.values[position]);
  return lane;
}

}  // namespace

Index some_axes(int64_t rank, Random& random) {
  Index axes = random.permutation(rank);
  axes.resize(random.integer(1, rank));
  return axes;
}

Lanes::Lanes(const Array& array, const Index& axes) : array_(array) {
  for (int64_t axis = 0; axis < std::ssize(array.shape); ++axis) {
    const bool is_kept = std::ranges::count(axes, axis) == 0;
    if (is_kept) kept_.push_back(array.shape[axis]);
    kept_with_ones_.push_back(is_kept ? array.shape[axis] : 1);
  }
  positions_.resize(kept_.numel());
  int64_t position = 0;
  for (const Index& index : indices_of(array.shape)) {
    int64_t lane = 0;
    for (std::size_t axis = 0; axis < index.size(); ++axis) {
      lane = (lane * kept_with_ones_[axis]) + (index[axis] % kept_with_ones_[axis]);
    }
    positions_[lane].push_back(position++);
  }
}

Array Lanes::reduce(bool keepdims, const std::function<Number(const Lane&)>& fold) const {
  Array result{array_.dtype, keepdims ? kept_with_ones_ : kept_, {}};
  for (const Index& positions : positions_)
    result.values.push_back(fold(gather(array_, positions)));
  return result;
}

Array Lanes::map(const std::function<Lane(const Lane&)>& transform) const {
  Array result = array_;
  for (const Index& positions : positions_) {
    const Lane lane = transform(gather(array_, positions));
    for (std::size_t index = 0; index < positions.size(); ++index) {
      result.values[positions[index]] = lane.at(index);
    }
  }
  return result;
}

}  // namespace tenon::test
