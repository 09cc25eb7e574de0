#pragma once

#include <limits>

namespace tenon::kernels {

/// What a product's results are clamped to as they leave the registers. NaN passes.
struct Bounds {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
};

}  // namespace tenon::kernels
