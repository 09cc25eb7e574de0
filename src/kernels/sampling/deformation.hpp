// The windows of a deformable convolution.
#pragma once

#include <span>

#include "core/execution/step.hpp"
#include "kernels/window/window.hpp"

namespace tenon::kernels {

/// Lays the displaced windows side by side, so that a spatial axis of the output has
/// `output * kernel` pixels. The inputs are the image, the offsets
/// [batch, groups * taps * axes, spatial...] and perhaps a mask [batch, groups * taps, spatial...].
StepPointer prepare_deformation(const Window& window, int64_t groups,
                                std::span<const Layout> inputs, const Layout& output);

}  // namespace tenon::kernels
