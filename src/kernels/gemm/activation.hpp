// What the results of an f32 product pass through before they leave the cache.
#pragma once

#include <limits>
#include <variant>

#include "kernels/elementwise/fused_activation.hpp"

namespace tenon::kernels {

/// A function of straight pieces, which is cheap enough to apply in registers. NaN passes.
struct ClampBounds {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  /// Multiplies negative numbers, before the bounds apply.
  float negative_slope = 1;
};

using Activation = std::variant<ClampBounds, ActivationKind>;

}  // namespace tenon::kernels
