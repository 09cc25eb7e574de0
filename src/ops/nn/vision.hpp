// The layers of vision models that only ONNX operators call. Images are [batch, channels,
// spatial...], and the caller has checked all shapes against the contracts of the kernels.
#pragma once

#include "kernels/detection/suppression.hpp"
#include "kernels/sampling/grid_sample.hpp"
#include "kernels/sampling/region_pool.hpp"
#include "kernels/window/window.hpp"
#include "tenon/operand.hpp"

namespace tenon::detail {

Tensor grid_sample(const Tensor& image, const Tensor& grid, const kernels::GridSampling& sampling,
                   const Output& out = {});

/// The inputs are as for `prepare_region_align`. `bins` is the height and width of each result.
Tensor roi_align(std::span<const Tensor> inputs, const IntList& bins,
                 const kernels::RegionAlignment& alignment, const Output& out = {});
/// The same for `prepare_region_max`.
Tensor roi_max_pool(std::span<const Tensor> inputs, const IntList& bins, double scale,
                    const Output& out = {});

/// The rows (image, class, box) of the boxes that are kept. They lead the output, which has a row
/// for each box that could be.
Tensor non_max_suppression(const Tensor& boxes, const Tensor& scores,
                           const kernels::Suppression& settings, const Output& out = {});

/// Where `max_pool` found its maxima, as the sums of their coordinates times `numbering`.
Tensor max_pool_indices(const Tensor& image, const Tensor& maxima, const kernels::Window& window,
                        const Strides& numbering);
/// In f32, to which the kernel converts the image as it reads it.
Tensor average_pool_of_codes(const Tensor& image, const kernels::Window& window,
                             bool counts_padding);

}  // namespace tenon::detail
