// Sampling an image at the positions in a grid.
#pragma once

#include "core/execution/step.hpp"
#include "core/layout.hpp"

namespace tenon::kernels {

struct GridSampling {
  enum class Mode : std::uint8_t { Linear, Nearest, Cubic };
  enum class Padding : std::uint8_t { Zeros, Border, Reflection };

  Mode mode;
  Padding padding;
  /// Whether -1 and 1 are the centres of the outermost pixels, or their outer edges.
  bool align_corners;
};

/// The inputs are the image and the grid, [batch, spatial..., axes] with the innermost axis first.
/// A position that is NaN, or infinite without a border, gives 0.
detail::StepPointer prepare_grid_sample(const GridSampling& sampling, const detail::Layout& image,
                                        const detail::Layout& grid, const detail::Layout& output);

}  // namespace tenon::kernels
