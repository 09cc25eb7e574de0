// The neighbours of a position along one axis of an image, and their products over the axes.
#pragma once

#include "kernels/sampling/sampling_step.hpp"

namespace tenon::kernels {

/// `std::floor` is a call on a baseline x86. The position must be within the range of the result.
inline int64_t index_below(double position) {
  const auto truncated = static_cast<int64_t>(position);
  return truncated - (position < static_cast<double>(truncated) ? 1 : 0);
}

class AxisTaps {
 public:
  void clear() { count_ = 0; }
  void add(std::ptrdiff_t offset, double weight) { taps_[count_++] = {offset, weight}; }
  /// Joins taps of one element, so that a product never has more taps than the image has pixels.
  void merge(std::ptrdiff_t offset, double weight) {
    for (std::size_t index = 0; index < count_; ++index) {
      if (taps_[index].offset != offset) continue;
      taps_[index].weight += weight;
      return;
    }
    add(offset, weight);
  }
  /// Sets the two neighbours of a position, leaving out those past the ends.
  void set_linear(double position, int64_t size, std::ptrdiff_t pitch) {
    clear();
    if (!(position > -1 && position < static_cast<double>(size))) return;
    const int64_t below = index_below(position);
    const double fraction = position - static_cast<double>(below);
    if (below >= 0) add(below * pitch, 1 - fraction);
    if (below + 1 < size) add((below + 1) * pitch, fraction);
  }

  std::span<const Tap> taps() const { return {taps_.data(), count_}; }

 private:
  std::array<Tap, 4> taps_{};
  std::size_t count_ = 0;
};

/// Adds every combination of one tap from each axis, moved and scaled by `origin`.
inline void add_products(std::span<const AxisTaps> axes, const Tap& origin, TapTile& tile) {
  for (const Tap& tap : axes[0].taps()) {
    const Tap outer{origin.offset + tap.offset, origin.weight * tap.weight};
    if (axes.size() == 1) {
      tile.add(outer.offset, outer.weight);
    } else if (axes.size() == 2) {
      for (const Tap& inner : axes[1].taps()) {
        tile.add(outer.offset + inner.offset, outer.weight * inner.weight);
      }
    } else {
      add_products(axes.subspan(1), outer, tile);
    }
  }
}

}  // namespace tenon::kernels
