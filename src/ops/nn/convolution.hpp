// What all convolutions share.
#pragma once

#include "kernels/gemm/gemm.hpp"
#include "ops/linalg/weights.hpp"
#include "ops/nn/window.hpp"

namespace tenon::detail {

struct ConvShapes {
  /// Throws unless `conv` can take the two, and the bias.
  ConvShapes(const Shape& image, const Shape& filter, const ConvOptions& options);

  kernels::Window window;
  Shape result;
};

StepPointer prepare_conv(const kernels::Product& product, const Weights& filter,
                         std::int64_t groups);

/// The time that a filter of f32 takes with `choose_filter`, beside that of a plain convolution.
double winograd_cost(const Shape& filter, const FilterUse& use);

}  // namespace tenon::detail
