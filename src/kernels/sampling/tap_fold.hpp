// Folding weighted pixels of an image into the pixels of a tile.
#pragma once

#include <span>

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

}  // namespace tenon::kernels
