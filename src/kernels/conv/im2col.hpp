// Convolution as a GEMM whose left rows are windows: an implicit im2col.
#pragma once

#include "kernels/conv/conv.hpp"
#include "kernels/gemm/packed_panels.hpp"

namespace tenon::kernels {

// These have a matrix for each group.

/// Its rows are the pixels.
MatrixStack image_matrices(const Layout& image, int64_t groups);
/// Its rows are the taps and, within each, a group's input channels.
MatrixStack filter_matrices(const Layout& filter, int64_t groups);

/// With the output and the terms as `image_matrices`.
Gemm gemm_of(const Product& product, int64_t groups);

/// The filter is `right`.
StepPointer prepare_im2col(const Product& product, std::shared_ptr<const RightOperand> right,
                           const Gemm& gemm);

/// The pointers are a row of pixels for each tap. Those that read padding are left as they are.
void point_at_windows(const WindowWalk& walk, const Region& pixels_by_taps, const std::byte* image,
                      std::span<const std::byte*> pointers);

}  // namespace tenon::kernels
