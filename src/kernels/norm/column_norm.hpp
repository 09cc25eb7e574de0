// Softmax, and layer and RMS norm, with vectors that run across the lanes that are normalised. That
// suits lanes that are short, or whose elements lie far apart.
#pragma once

#include "kernels/norm/normalise.hpp"
#include "kernels/reduce/reduction.hpp"

namespace tenon::kernels {

/// Normalises each column of an f32 tile. The weight and the bias have an element for each row.
using ColumnNormKernel = void (*)(const NormTile& tile);

ColumnNormKernel column_norm_kernel(Op op);

/// Null where vectors had better run along the lanes, or there is no such kernel.
StepPointer prepare_column_norm(const Capability& row, const Normalisation& operands,
                                const Layout& output, const AxisSplit& axes);

}  // namespace tenon::kernels
