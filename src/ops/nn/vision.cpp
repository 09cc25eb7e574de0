#include "ops/nn/vision.hpp"

#include "core/execution/sequence.hpp"
#include "kernels/pool/pool.hpp"
#include "kernels/pool/pool_indices.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "ops/dispatch/promotion.hpp"
#include "ops/nn/window.hpp"

namespace tenon::detail {
namespace {

/// The result keeps the memory order of the image, which is the first input.
Request image_request(const Capability& row, std::span<const Tensor> inputs, const Shape& shape) {
  return {.name = {},
          .row = row,
          .inputs = inputs,
          .shape = shape,
          .order = inherited_order(inputs.first(1), inputs[0].shape())};
}

/// Weighted taps are folded in vectors where the channels of a pixel lie together.
Capability sampling_row(Op op, const Tensor& image, bool has_weights = true) {
  Capability row = supported_row(to_string(op), op, image.dtype());
  if (has_weights && image.size(1) > 1 && image.strides()[1] == 1) row.engine = Engine::Simd;
  return row;
}

/// The real parts of complex elements.
Layout real_parts(Layout layout) {
  layout.dtype = real_dtype(layout.dtype);
  for (std::int64_t& stride : layout.strides) stride *= 2;
  return layout;
}

Shape pooled_shape(std::span<const Tensor> inputs, const IntList& bins) {
  return {inputs[1].size(0), inputs[0].size(1), bins[0], bins[1]};
}

}  // namespace

Tensor grid_sample(const Tensor& image, const Tensor& grid, const kernels::GridSampling& sampling,
                   const Output& out) {
  const Capability row =
      sampling_row(Op::GridSample, image, sampling.mode != kernels::GridSampling::Mode::Nearest);
  Shape shape = grid.shape();
  shape.erase(shape.size() - 1);
  shape.insert(1, image.size(1));
  const auto prepare = [&](const Signature& signature) -> StepPointer {
    const auto& [kernel, inputs, output, write] = signature;
    if (!is_complex(kernel.dtype))
      return kernels::prepare_grid_sample(sampling, inputs[0], inputs[1], output);
    auto parts = std::make_unique<Sequence>();
    for (const std::ptrdiff_t offset : {std::ptrdiff_t{0}, kernels::pitch_of(kernel.dtype) / 2}) {
      parts->add(kernels::prepare_grid_sample(sampling, real_parts(inputs[0]), inputs[1],
                                              real_parts(output)),
                 {Place::input(0, offset), Place::input(1)}, {Place::output(0, offset)});
    }
    return parts;
  };
  return dispatch(image_request(row, std::array{image, grid}, shape), out, prepare);
}

Tensor roi_align(std::span<const Tensor> inputs, const IntList& bins,
                 const kernels::RegionAlignment& alignment, const Output& out) {
  const Capability row = sampling_row(Op::RoiAlign, inputs[0]);
  return dispatch(
      image_request(row, inputs, pooled_shape(inputs, bins)), out, [&](const Signature& signature) {
        return kernels::prepare_region_align(alignment, signature.inputs, signature.output);
      });
}

Tensor roi_max_pool(std::span<const Tensor> inputs, const IntList& bins, double scale,
                    const Output& out) {
  const Capability row = sampling_row(Op::RoiMaxPool, inputs[0]);
  return dispatch(image_request(row, inputs, pooled_shape(inputs, bins)), out,
                  [&](const Signature& signature) {
                    return kernels::prepare_region_max(scale, signature.inputs, signature.output);
                  });
}

Tensor non_max_suppression(const Tensor& boxes, const Tensor& scores,
                           const kernels::Suppression& settings, const Output& out) {
  const Capability& row =
      supported_row("non_max_suppression", Op::NonMaxSuppression, boxes.dtype());
  const Shape most{scores.size(0), scores.size(1),
                   std::clamp<std::int64_t>(settings.most_boxes, 0, scores.size(2))};
  if (most.numel() == 0) return new_result(DType::I64, {0, 3});
  const Tensor count = new_result(DType::I64, {});
  const Tensor rows = dispatch({.name = {},
                                .row = row,
                                .inputs = std::array{boxes, scores},
                                .shape = {most.numel(), 3},
                                .other_results = {&count, 1}},
                               out, [&](const Signature& signature) {
                                 return kernels::prepare_suppression(settings, signature.inputs[0],
                                                                     signature.inputs[1]);
                               });
  return rows.slice(0, {.stop = count.item<std::int64_t>()});
}

Tensor max_pool_indices(const Tensor& image, const Tensor& maxima, const kernels::Window& window,
                        const Strides& numbering) {
  Capability row = with_output(table_row(Op::MaxPool, image.dtype()), DType::I64);
  row.engine = Engine::Scalar;
  return dispatch(image_request(row, std::array{image, maxima}, maxima.shape()), {},
                  [&](const Signature& signature) {
                    return kernels::prepare_pool_indices(
                        {window, signature.inputs[0], signature.inputs[1], numbering},
                        signature.output);
                  });
}

Tensor average_pool_of_codes(const Tensor& image, const kernels::Window& window,
                             bool counts_padding) {
  const Capability& row = table_row(Op::AveragePool, DType::F32);
  const Shape shape = windowed_shape(image.size(0), image.size(1), window);
  return dispatch(image_request(row, {&image, 1}, shape), {}, [&](const Signature& signature) {
    return kernels::prepare_pool(row, {signature.inputs[0], window, counts_padding},
                                 signature.output);
  });
}

}  // namespace tenon::detail
