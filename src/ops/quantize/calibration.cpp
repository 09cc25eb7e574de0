// Choosing the scales and zero points of a quantized tensor from its values.
#include <cmath>

#include "core/axes.hpp"
#include "core/execution/table.hpp"
#include "core/fail.hpp"
#include "core/function_ref.hpp"
#include "core/tensor/tensor_access.hpp"
#include "ops/elementwise/expression.hpp"
#include "ops/quantize/quantized.hpp"
#include "tenon/capabilities/rule.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/math.hpp"
#include "tenon/ops/movement.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon {
namespace {

using namespace detail;

using Reduce = FunctionRef<Tensor(const Tensor&, const Axes&)>;

/// Reduces the values that share a scale. The result has the shape of the scales.
Tensor per_scale(const Tensor& x, const QuantizeOptions& options, Reduce reduce) {
  if (!options.axis) return x.numel() == 0 ? zeros({}, x.dtype()) : reduce(x, {});
  const std::size_t axis = resolve_axis("quantize", *options.axis, x.shape().size());
  const auto along = static_cast<std::int64_t>(axis);
  const std::int64_t size = x.size(along);
  if (options.block_size == 0) {
    IntList others = axis_range(0, x.shape().size());
    others.erase(axis);
    return x.numel() == 0 ? zeros({size}, x.dtype()) : reduce(x, others);
  }
  const auto of_blocks = [&](std::int64_t first, std::int64_t count, std::int64_t length) {
    Shape split = x.shape();
    split[axis] = length;
    split.insert(axis, count);
    return reduce(x.slice(along, {first, first + (count * length)}).reshape(split), along + 1);
  };
  const std::int64_t block = std::min(options.block_size, std::max<std::int64_t>(size, 1));
  const std::int64_t rest = size % block;
  Tensor whole = of_blocks(0, size / block, block);
  return rest == 0 ? whole : concat({whole, of_blocks(size - rest, 1, rest)}, along);
}

/// The least positive value of a dtype of scales that is safe to divide by.
double least_scale(DType dtype) {
  return std::ldexp(1, dtype == DType::F16 ? -24 : (dtype == DType::F64 ? -1022 : -126));
}

/// Rounding a scale down could leave the greatest value far outside a fine range of codes.
Tensor rounded_up(const Expression& exact, DType dtype) {
  const Expression scale = maximum(exact, least_scale(dtype));
  if (dtype == DType::F32 || dtype == DType::F64) return scale.evaluate(dtype);
  const Expression nearest = scale.to(dtype).to(DType::F64);
  const double step = dtype == DType::F8E8M0 ? 1 : (dtype == DType::F16 ? 0x1p-10 : 0x1p-7);
  const Expression next = nearest + maximum(nearest * step, least_scale(dtype));
  return where(nearest < scale, next, nearest).evaluate(dtype);
}

}  // namespace

QuantizedTensor quantize(const Tensor& x, DType dtype, const QuantizeOptions& options) {
  supported_row("quantize", Op::Quantize, dtype);
  if (!dtypes::floats.contains(x.dtype())) reject("quantize: takes floats, not {}", describe(x));
  if (!dtypes::floats.contains(options.scale_dtype) && options.scale_dtype != DType::F8E8M0)
    reject("quantize: the scale must be a float or f8e8m0, not {}", options.scale_dtype);
  if (options.block_size < 0) reject("quantize: the block size cannot be {}", options.block_size);
  const auto bound = [&](Reduce reduce) {
    return Expression(per_scale(x, options, reduce)).to(DType::F64);
  };
  const Expression low =
      minimum(bound([](const Tensor& part, const Axes& axes) { return min(part, axes); }), 0);
  const Expression high =
      maximum(bound([](const Tensor& part, const Axes& axes) { return max(part, axes); }), 0);
  const ValueRange range = finite_range(dtype);
  const bool has_zeros = is_unsigned_integer(dtype) || (is_integer(dtype) && options.zero_points);
  const Expression scale = has_zeros ? (high - low) / (range.high - range.low)
                                     : maximum(high / range.high, low / range.low);
  Quantization chosen{.scales = rounded_up(scale, options.scale_dtype),
                      .axis = options.axis,
                      .block_size = options.block_size};
  if (has_zeros) {
    const Expression zero = round(range.low - (low / Expression(chosen.scales).to(DType::F64)));
    chosen.zero_points = clamp(zero, range.low, range.high).evaluate(DType::I32).to(dtype);
  }
  return quantize_with(x, dtype, chosen);
}

}  // namespace tenon
