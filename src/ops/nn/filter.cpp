// Packing a constant filter for the kernel that suits it.
#include "core/execution/table.hpp"
#include "core/tensor/context.hpp"
#include "core/tensor/tensor_access.hpp"
#include "kernels/conv/conv.hpp"
#include "ops/nn/convolution.hpp"

namespace tenon::detail {
namespace {

kernels::Filter filter_of(const Tensor& filter, std::int64_t groups) {
  return {layout_of(filter), TensorAccess::data(filter), groups};
}

/// The side of Winograd's squares, or 0 where they do not pay. Larger squares save more work, but
/// their filter is larger too, and has to be read for fewer of them.
int winograd_side(const Shape& filter, const FilterUse& use) {
  const auto fits = [](std::int64_t channels) {
    return channels > 0 && channels % kernels::winograd_granule == 0;
  };
  if (filter.size() != 4 ||
      (use.groups != 1 && !(filter[0] / use.groups == filter[1] && filter[1] <= 128)))
    return 0;
  if (!use.is_dense || filter[2] != 3 || filter[3] != 3 || !fits(filter[0]) || !fits(filter[1]) ||
      filter[1] > kernels::winograd_most_channels) {
    return 0;
  }
  // Networks halve the sides of an image as they double its channels.
  const std::int64_t pixels =
      use.pixels.value_or((std::int64_t{224} * 224 * 256) / (filter[0] * filter[1] * use.groups));
  if (pixels < 12 * 12) return 0;
  return pixels >= 24 * 24 || filter[0] * filter[1] <= 128 * 128 ? 4 : 2;
}

}  // namespace

std::optional<Weights> pack_filter(const Tensor& filter, const FilterUse& use) {
  const DType dtype = filter.dtype();
  const Shape& shape = filter.shape();
  const Capability& row = table_row(kernels::is_byte(dtype) ? Op::DotGeneral : Op::Conv, dtype);
  if (row.result != Support::Native || !is_filter(shape, use.groups)) return {};
  const kernels::WindowAxis last{0, 0, shape.back(), use.stride, use.dilation, 0, 0};
  return Weights{dtype,
                 shape,
                 {},
                 kernels::im2col_filter(filter_of(filter, use.groups),
                                        kernels::gemm_config(row, dtype, dtype, shape[1] % 2 == 0),
                                        last, Context::current().threads())};
}

std::optional<Weights> choose_filter(const Tensor& filter, const FilterUse& use) {
  if (!is_filter(filter.shape(), use.groups)) return {};
  const bool is_real = kernels::widened(filter.dtype()) == DType::F32;
  kernels::PackedFilter own;
  if (const int side = is_real ? winograd_side(filter.shape(), use) : 0) {
    own =
        kernels::winograd_filter(filter_of(filter, use.groups), side, Context::current().threads());
  } else if (is_real || kernels::is_byte(filter.dtype())) {
    own = kernels::depthwise_filter(filter_of(filter, use.groups));
  }
  return own ? Weights{filter.dtype(), filter.shape(), {}, own} : pack_filter(filter, use);
}

std::optional<Weights> pack_transposed_filter(const Tensor& filter,
                                              const ConvTransposeOptions& options) {
  const Shape& shape = filter.shape();
  if (kernels::widened(filter.dtype()) != DType::F32 || !is_filter(shape, options.groups) ||
      shape.numel() == 0)
    return {};
  // Which taps a phase has depends on neither the image nor its padding.
  Shape image = shape;
  std::ranges::fill(image, 1);
  const kernels::Window window = make_transposed_window(
      "conv_transpose", image, {std::span(shape).subspan(2), options.stride, {0}, options.dilation},
      {0});
  return Weights{filter.dtype(),
                 shape,
                 {},
                 kernels::transposed_filter(filter_of(filter, options.groups), window,
                                            Context::current().threads())};
}

}  // namespace tenon::detail
