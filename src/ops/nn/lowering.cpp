#include "ops/nn/lowering.hpp"

#include <limits>

#include "core/axes.hpp"
#include "core/tensor/context.hpp"
#include "core/tensor/tensor_access.hpp"
#include "kernels/lowered/lowered.hpp"
#include "ops/elementwise/expression.hpp"
#include "ops/nn/convolution.hpp"
#include "tenon/ops/rearrange.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon::detail {
namespace {

using kernels::LoweredFormat;

/// Rounding an element of the left operand takes enough columns to pay, and a segment enough depth.
/// A product by fewer weights is too light to be worth any error.
constexpr std::int64_t least_channels = 32;
constexpr std::int64_t least_columns = 32;
constexpr std::int64_t least_weights = 1 << 12;

/// `exact_cost` is the time of a multiply-add as it is done in f32, beside that of a plain product.
bool pays(std::int64_t channels, std::int64_t columns, double exact_cost, DType dtype) {
  if (channels < least_channels || columns < least_columns) return false;
  const std::optional<LoweredFormat> format = LoweredFormat::of(dtype, channels);
  return format && format->config.cost * static_cast<double>(format->padded_channels()) <
                       exact_cost * static_cast<double>(channels);
}

const float* floats_of(const Tensor& x) {
  return reinterpret_cast<const float*>(TensorAccess::data(x));
}

/// `weights` is [taps..., channels, columns].
std::shared_ptr<const kernels::PackedWeights> packed(Tensor weights, DType dtype) {
  const std::int64_t channels = weights.size(-2);
  const std::int64_t columns = weights.size(-1);
  const LoweredFormat format = LoweredFormat::of(dtype, channels).value();
  if (format.padded_channels() != channels) {
    std::vector<PadWidth> widths(weights.rank());
    widths[weights.rank() - 2].after = format.padded_channels() - channels;
    weights = pad(weights, widths);
  }
  const auto pack = [&](const Tensor& rounded, const float* scales, const float* sums) {
    const Tensor matrix = rounded.contiguous().reshape({-1, columns});
    return kernels::lowered_weights(format,
                                    {layout_of(matrix), TensorAccess::data(matrix), scales, sums},
                                    Context::current().threads());
  };
  if (!format.is_int8()) return pack(weights.to(DType::BF16), nullptr, nullptr);
  const Tensor segments = weights.contiguous().reshape({-1, format.segment, columns});
  // A weight that is not finite makes its scale so, and the results with it.
  const Expression peaks(vector_norm(segments, 1, {HUGE_VAL, true}));
  const Tensor scales = (peaks / 127).evaluate(DType::F32).contiguous();
  const Expression divisors = maximum(Expression(scales), std::numeric_limits<float>::min());
  const Tensor codes = round(Expression(segments) / divisors).evaluate(DType::I8);
  const Tensor sums = sum(codes, 1).to(DType::F32).contiguous();
  return pack(codes, floats_of(scales), floats_of(sums));
}

}  // namespace

bool is_faster_than_f32(DType dtype) {
  return LoweredFormat::of(dtype, least_channels).has_value();
}

bool suits_lowered_matrix(const Shape& matrix, DType dtype) {
  return matrix.size() == 2 && matrix.numel() >= least_weights &&
         pays(matrix[0], matrix[1], 1, dtype);
}

bool suits_lowered_filter(const Shape& filter, const FilterUse& use, DType dtype) {
  return filter.size() >= 3 && use.groups == 1 && filter.numel() >= least_weights &&
         pays(filter[1], filter[0], winograd_cost(filter, use), dtype);
}

Weights pack_lowered_matrix(const Tensor& matrix, DType dtype) {
  return {.dtype = DType::F32, .shape = matrix.shape(), .packed = packed(matrix, dtype)};
}

Weights pack_lowered_filter(const Tensor& filter, DType dtype) {
  IntList order = axis_range(2, filter.shape().size());
  order.push_back(1);
  order.push_back(0);
  return {
      .dtype = DType::F32, .shape = filter.shape(), .packed = packed(filter.permute(order), dtype)};
}

}  // namespace tenon::detail
