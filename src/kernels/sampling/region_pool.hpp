// Pooling regions of interest of an image, each into a fixed number of bins.
#pragma once

#include <span>

#include "core/execution/step.hpp"
#include "core/layout.hpp"

namespace tenon::kernels {

inline constexpr std::int64_t greatest_sampling_ratio = 1024;

struct RegionAlignment {
  /// Multiplies the coordinates of the regions.
  double scale;
  /// The samples along each axis of a bin. With 0, about one for each pixel.
  std::int64_t sampling_ratio;
  /// Whether coordinates move back by half a pixel. If not, a region is at least one pixel wide.
  bool is_half_pixel;
  /// Whether a bin is the greatest weighted neighbour of any sample, or the mean of the samples.
  bool takes_maximum;
};

/// The inputs are the image, the regions [count, (x1, y1, x2, y2)] and their i64 batch indices.
detail::StepPointer prepare_region_align(const RegionAlignment& alignment,
                                         std::span<const detail::Layout> inputs,
                                         const detail::Layout& output);

/// The inputs are the image and the regions [count, (batch index, x1, y1, x2, y2)], which are
/// rounded to whole pixels. A bin outside the image gives 0.
detail::StepPointer prepare_region_max(double scale, std::span<const detail::Layout> inputs,
                                       const detail::Layout& output);

}  // namespace tenon::kernels
