// Normalising groups of channels.
#pragma once

#include "kernels/norm/normalise.hpp"

namespace tenon::kernels {

/// All the operands have the shape of the images, and the weight and the bias are the same along
/// `operands.axes`: every axis but that of the channels.
StepPointer prepare_group_norm(const Capability& row, const Normalisation& operands, int64_t groups,
                               const Layout& output);

}  // namespace tenon::kernels
