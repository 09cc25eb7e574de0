// Resizing that reads and writes images where they lie.
#pragma once

#include "kernels/resize/resize.hpp"

namespace tenon::kernels {

/// For nearest and linear resizing of f32 along one axis or two that are neighbours in memory,
/// where either channels or lines are contiguous. Null for any other resizing.
StepPointer prepare_direct_resize(const Resizing& resizing, const ResizeRoles& roles,
                                  const Layout& input, const Layout& output);

}  // namespace tenon::kernels
