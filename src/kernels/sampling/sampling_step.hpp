// Steps whose output pixels are made of input pixels that other tensors point at. The taps of a
// pixel are worked out once, for all its channels.
#pragma once

#include <array>
#include <span>

#include "core/execution/step.hpp"
#include "core/parallel/stop.hpp"
#include "kernels/access/matrix.hpp"
#include "kernels/block.hpp"

namespace tenon::kernels {

/// How the taps of a pixel combine. With `Pick` it has at most one, whose bits it keeps.
enum class TapFold : std::uint8_t { Sum, Max, Pick };

struct Tap {
  /// Of the source pixel, in bytes.
  std::ptrdiff_t offset;
  double weight;
};

struct TapBatch {
  const std::byte* image;
  std::ptrdiff_t channel_pitch;
  int64_t channels;
  const Tap* taps;
  /// How many of the taps belong to each row of `totals`, in turn.
  std::span<const int> counts;
  /// Pixels by contiguous channels.
  Block totals;
};

using TapKernel = void (*)(const TapBatch& batch);

/// For `Sum` or `Max`, in f32 or f64.
TapKernel tap_kernel(TapFold fold, DType dtype);

/// How the pixels of an image reach a tile.
struct TapSource {
  TapSource(const Layout& image, TapFold fold);

  TapFold fold;
  /// Of the tile.
  DType dtype;
  Transfer transfer;
  TapKernel kernel;
  std::ptrdiff_t channel_pitch;
  bool weighs_integers;
};

/// Takes the taps of the pixels of a tile, one pixel after another.
class TapTile {
 public:
  static constexpr int64_t most_pixels = 256;
  static constexpr int64_t most_channels = 256;

  /// `image` is at the first channel of the region, and `totals` is dense.
  TapTile(const TapSource& source, const std::byte* image, const Region& region, Block totals);

  /// A tap of weight 0 stands for the number 0, and is not read.
  void add(std::ptrdiff_t offset, double weight) {
    if (weight == 0) {
      has_zero_[pixel_] = true;
      // Such taps lead to no flush, which is where the others meet a stop.
      if (++unread_ % taps_.size() == 0) detail::check_stop();
      return;
    }
    if (used_ == std::ssize(taps_)) flush(pixel_ + 1);
    taps_[used_++] = {offset, weight};
    ++counts_[pixel_];
  }
  void next_pixel() { ++pixel_; }
  /// Completes the totals.
  void finish();

 private:
  void flush(int64_t end);
  void fold_converted(const Tap& tap, int64_t pixel) const;
  void fold_row(const std::byte* row, double weight, int64_t pixel) const;

  const TapSource& source_;
  const std::byte* image_;
  int64_t channels_;
  Block totals_;
  int64_t pixel_ = 0;
  /// The first pixel that may have taps waiting.
  int64_t waiting_ = 0;
  int64_t used_ = 0;
  std::size_t unread_ = 0;
  std::array<Tap, 1024> taps_;
  std::array<int, most_pixels> counts_{};
  std::array<bool, most_pixels> has_zero_{};
};

/// `std::floor` is a call on a baseline x86. The position must be within the range of the result.
inline int64_t index_below(double position) {
  const auto truncated = static_cast<int64_t>(position);
  return truncated - (position < static_cast<double>(truncated) ? 1 : 0);
}

/// The neighbours of a position along one axis of an image.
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

/// The image is the first input. It and the output are [batch, channels, spatial...], with the same
/// channels. Integers are weighed in f64, and truncated.
class SamplingStep : public Step {
 public:
  void run(const Frame& frame) const final;

 protected:
  /// The channels are in `groups` equal parts, each with taps of its own.
  SamplingStep(const Layout& image, const Layout& output, TapFold fold, int64_t groups = 1);

  /// Pixels are numbered in row-major order over the output's batch and spatial axes.
  virtual void add_taps(const Frame& frame, const Range& pixels, int64_t group,
                        TapTile& tile) const = 0;

 private:
  TapSource source_;
  MatrixWriter output_;
  int64_t groups_;
};

}  // namespace tenon::kernels
