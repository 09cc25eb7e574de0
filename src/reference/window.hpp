// Scalar references for convolution and pooling. Images are [batch, channels, spatial...].
#pragma once

#include "kernels/window/window.hpp"
#include "reference/source.hpp"
#include "tenon/capabilities/op.hpp"

namespace tenon::reference {

struct Convolution {
  /// Conv or ConvTranspose.
  Op op;
  kernels::Window window;
  int64_t groups;
};

/// The operands are the image, the filter and any bias.
void convolve(const Convolution& convolution, Sources operands, Sink out);

struct Pooling {
  /// MaxPool or AveragePool.
  Op op;
  kernels::Window window;
  bool count_include_pad;
};

void pool(const Pooling& pooling, const Source& x, Sink out);

}  // namespace tenon::reference
