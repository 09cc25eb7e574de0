// The three transforms of Winograd's minimal filtering. A tile of outputs of some side depends on
// a patch of inputs that is 2 wider, and each transform works on all the channels of one of those.
#pragma once

#include "kernels/conv/pixel_output.hpp"

namespace tenon::kernels {

/// Stands for a pixel of padding.
alignas(64) inline constexpr std::array<std::byte,
                                        winograd_most_channels * sizeof(float)> winograd_zeros{};

/// Rows of channels, one for each position of a patch in row-major order.
template <class Float>
struct Positions {
  Float* first;
  int64_t pitch;

  Float* operator[](int64_t position) const { return first + (position * pitch); }
};

/// The part of a tile that lies inside the output.
struct OutputTile {
  PixelEpilogue epilogue;
  int64_t rows;
  int64_t columns;
  /// Bytes between the pixels of the output.
  int64_t row_pitch;
  int64_t column_pitch;
};

struct WinogradKernels {
  void (*filter)(Positions<const float> taps, Positions<float> out, int64_t channels);
  /// `patch` points at each pixel.
  void (*input)(const std::byte* const* patch, Positions<float> out, int64_t channels);
  /// `sums` starts at the first of `channels`.
  void (*output)(Positions<const float> sums, const OutputTile& tile, const Range& channels);
  /// The same for the sums of the plain product, which have a position for each output.
  void (*finish)(Positions<const float> sums, const OutputTile& tile, const Range& channels);
};

WinogradKernels winograd_kernels(DType dtype, int side);
/// For f32. A tile is a column of 4 outputs, a filter has 4 taps, and a patch 7 pixels.
WinogradKernels winograd_line_kernels();

}  // namespace tenon::kernels
