// Local response normalisation of f32 images, in one pass.
#pragma once

#include "core/layout.hpp"
#include "core/step.hpp"
#include "kernels/block.hpp"

namespace tenon::kernels {

/// `x / (bias + scale * sum)^power`, where the sum is of the squares of the `size` channels around.
struct LocalResponse {
  int64_t size;
  double scale;
  double bias;
  double power;
};

/// The terms of the sum for `x[i]` are the squares of `neighbours[i + tap * pitch]`.
struct ResponseRow {
  const float* x;
  const float* neighbours;
  int64_t taps;
  int64_t pitch;
  float* out;
  int64_t count;
};

using ResponseKernel = void (*)(const ResponseRow& row, const LocalResponse& response);

ResponseKernel response_kernel();

/// Whether there is a step for it: for f32 operands that both have their channels last or are both
/// contiguous, and parameters that keep the divisor's base positive.
bool has_response_step(const LocalResponse& response, const Layout& images, const Layout& output);

StepPointer prepare_local_response(const LocalResponse& response, const Layout& images,
                                   const Layout& output);

}  // namespace tenon::kernels
