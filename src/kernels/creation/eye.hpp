// A matrix with ones on a diagonal.
#pragma once

#include "core/execution/step.hpp"
#include "core/layout.hpp"
#include "kernels/block.hpp"

namespace tenon::kernels {

/// A positive `offset` is above the main diagonal.
StepPointer prepare_eye(int64_t offset, const Layout& output);

}  // namespace tenon::kernels
