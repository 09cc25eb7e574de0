#include "ops/nn/filter.hpp"

#include <algorithm>

#include "core/axes.hpp"
#include "core/fail.hpp"
#include "core/tensor/context.hpp"
#include "core/tensor/tensor_access.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "ops/linalg/weights.hpp"
#include "ops/nn/window.hpp"

namespace tenon::detail {
namespace {

/// Whether it has several groups, each with as many outputs as inputs.
bool has_square_groups(const Shape& filter, std::int64_t groups) {
  return is_filter(filter, groups) && groups > 1 && filter.numel() != 0 &&
         filter[0] / groups == filter[1];
}

/// Whether it has several groups, each of which is a few square groups that read the same inputs.
bool has_few_outputs_per_input(const Shape& filter, std::int64_t groups) {
  if (!is_filter(filter, groups) || groups == 1 || filter.numel() == 0) return false;
  const std::int64_t outputs = filter[0] / groups;
  return outputs % filter[1] == 0 && outputs < kernels::widest_vector;
}

/// The side of Winograd's squares, or 0 where they do not pay. Larger squares save more work, but
/// their filter is larger too, and has to be read for fewer of them.
int winograd_side(const Shape& filter, const FilterUse& use) {
  const auto fits = [](std::int64_t channels) {
    return channels > 0 && channels % kernels::winograd_granule == 0;
  };
  if (filter.size() != 4 ||
      (use.groups != 1 && !(has_square_groups(filter, use.groups) && filter[1] <= 128)))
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

std::optional<Weights> choose_filter(const Tensor& filter, const FilterUse& use) {
  const Shape& shape = filter.shape();
  if (kernels::widened(filter.dtype()) != DType::F32) return pack_filter(filter, use.groups);
  std::shared_ptr<const kernels::Filter> own;
  if (const int side = winograd_side(shape, use)) {
    own = kernels::winograd_filter(layout_of(filter), TensorAccess::data(filter),
                                   {side, use.groups}, Context::current().threads());
  } else if (has_few_outputs_per_input(shape, use.groups)) {
    own = kernels::depthwise_filter(layout_of(filter), TensorAccess::data(filter));
  }
  if (!own) return pack_filter(filter, use.groups);
  return Weights{.dtype = filter.dtype(), .shape = shape, .filter = std::move(own)};
}

bool is_filter(const Shape& shape, std::int64_t groups) {
  return shape.size() >= 3 && groups >= 1 && shape[0] % groups == 0;
}

void check_filter(const Shape& image, const Shape& filter, std::int64_t groups) {
  if (!is_filter(filter, groups) || filter.size() != image.size() || image[1] % groups != 0 ||
      image[1] / groups != filter[1]) {
    reject(
        "conv: the input {} and the weight {} are not [batch, channels, spatial...] and "
        "[out channels, channels / groups, kernel...] with groups = {}",
        image, filter, groups);
  }
}

Tensor with_square_groups(const Tensor& image, const Shape& filter, std::int64_t groups) {
  const std::int64_t repeats = groups == 1 ? 1 : filter[0] / image.size(1);
  if (repeats == 1) return image;
  const Tensor pixels = image.permute(channels_last(filter.size()));
  const std::int64_t count = pixels.numel() / image.size(1);
  Shape shape = pixels.shape();
  shape.back() = filter[0];
  const Tensor repeated = pixels.reshape({count, groups, 1, filter[1]})
                              .broadcast_to({count, groups, repeats, filter[1]});
  return with_channels_second(repeated.reshape(shape));
}

Tensor with_channels_second(const Tensor& pixels) {
  IntList order = axis_range(0, pixels.rank());
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return pixels.permute(order);
}

Tensor run_filter(const kernels::Filter& filter, FilterInputs inputs, const kernels::Window& window,
                  const Shape& shape) {
  const IntList order = channels_last(shape.size());
  const std::optional<Tensor> residual = inputs.epilogue.take_term(shape);
  const DType dtype = inputs.image.dtype();
  std::vector<Tensor> operands{inputs.image.permute(order).contiguous()};
  if (residual) operands.push_back(residual->broadcast_to(shape).permute(order).contiguous());
  if (inputs.bias) operands.push_back(inputs.bias->to(DType::F32).contiguous());
  const auto prepare = [&](const Signature& signature) {
    return filter.prepare({.image = Layout::dense(dtype, inputs.image.shape(), order),
                           .output = signature.output,
                           .window = window,
                           .has_residual = residual.has_value(),
                           .has_bias = inputs.bias.has_value(),
                           .activation = inputs.epilogue.take_activation()});
  };
  const Tensor output = dispatch({.name = {},
                                  .row = table_row(Op::Conv, dtype),
                                  .inputs = operands,
                                  .shape = shape,
                                  .order = order,
                                  .needs_order = true},
                                 {}, prepare);
  return inputs.epilogue.apply(output);
}

}  // namespace tenon::detail
