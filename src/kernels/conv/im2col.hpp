// Convolutions as products.
#pragma once

#include "kernels/gemm/product.hpp"
#include "kernels/window/window.hpp"

namespace tenon::kernels {

// Each of these has a matrix for each group.

/// Its rows are the pixels.
MatrixStack image_matrices(const Layout& image, int64_t groups);
/// The same row for each of `pixels`.
MatrixStack bias_matrices(const Layout& bias, int64_t groups, int64_t pixels);
/// Its rows are the taps and, within each, a group's input channels.
MatrixStack filter_matrices(const Layout& filter, int64_t groups);
/// The filter of a transposed convolution has its groups along the input channels.
MatrixStack transposed_filter_matrices(Layout filter, int64_t groups);

/// The left operand is the windows of `image`.
StepPointer prepare_convolution(const Layout& image, const Window& window, const Product& product);

}  // namespace tenon::kernels
