// Transposed convolution for the executor.
#pragma once

#include "ops/linalg/weights.hpp"
#include "tenon/ops/conv_transpose.hpp"

namespace tenon::detail {

/// For the stride, dilation and groups of `options`.
std::optional<Weights> pack_transposed_filter(const Tensor& filter,
                                              const ConvTransposeOptions& options);

/// `conv_transpose`
Tensor convolve_transposed(const Tensor& x, const Weights& weight,
                           const ConvTransposeOptions& options, Epilogue epilogue = {},
                           const Output& out = {});

}  // namespace tenon::detail
