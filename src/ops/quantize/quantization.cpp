// Quantized tensors: choosing their scales, and the ways between their codes and values.
#include <cmath>

#include "core/axes.hpp"
#include "core/fail.hpp"
#include "kernels/quantize/dequantize.hpp"
#include "kernels/quantize/quantize.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "ops/dispatch/promotion.hpp"
#include "ops/elementwise/expression.hpp"
#include "ops/quantize/quantized.hpp"
#include "tenon/capabilities/rule.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/movement.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon {
namespace {

using namespace detail;

/// How many neighbours along each axis share a scale. Throws if the scales have the wrong shape.
Shape blocks_of(const Shape& shape, const Quantization& quantization) {
  const auto& [scales, zero_points, given_axis, block_size] = quantization;
  if (block_size < 0) reject("the block size cannot be {}", block_size);
  Shape blocks = shape;
  for (std::int64_t& block : blocks) block = block_size == 0 ? std::max<std::int64_t>(block, 1) : 1;
  if (!given_axis) {
    if (block_size != 0) reject("blocks of {} need an axis", block_size);
    if (scales.numel() != 1) reject("without an axis there is one scale, not {}", scales.shape());
    return blocks;
  }
  const std::size_t axis = resolve_axis("the scales", *given_axis, shape.size());
  blocks[axis] = std::max<std::int64_t>(block_size, 1);
  Shape expected{shape[axis]};
  if (block_size != 0) {
    expected = shape;
    expected[axis] = (shape[axis] / block_size) + (shape[axis] % block_size != 0 ? 1 : 0);
  }
  if (scales.shape() == expected) return blocks;
  reject("the scale must have the shape {} for {}axis {} of {}, not {}", expected,
         block_size == 0 ? "" : fmt::format("blocks of {} along ", block_size), *given_axis, shape,
         scales.shape());
}

void check_parameters(DType codes, const Quantization& quantization) {
  const Tensor& scales = quantization.scales;
  if (!dtypes::floats.contains(scales.dtype()) && scales.dtype() != DType::F8E8M0)
    reject("the scale must be a float or f8e8m0, not {}", scales.dtype());
  if (!quantization.zero_points) return;
  const Tensor& zeros = *quantization.zero_points;
  if (zeros.dtype() != codes && !dtypes::floats.contains(zeros.dtype()))
    reject("the zero point must be {} or a float, not {}", codes, zeros.dtype());
  if (zeros.shape() != scales.shape() && (zeros.numel() != 1 || scales.numel() != 1))
    reject("the scale has the shape {}, but the zero point has {}", scales.shape(), zeros.shape());
}

/// Scales or zero points, with the rank of the codes.
Layout parameter_layout(const Tensor& tensor, const Quantization& quantization, std::size_t rank) {
  if (quantization.block_size != 0 && tensor.numel() != 1) return layout_of(tensor);
  Layout layout = Layout::contiguous(tensor.dtype(), std::vector<std::int64_t>(rank, 1));
  if (quantization.axis && tensor.numel() != 1) {
    const std::size_t axis = resolve_axis("the scales", *quantization.axis, rank);
    layout.shape[axis] = tensor.size(0);
    layout.strides[axis] = tensor.strides()[0];
  }
  return layout;
}

/// With `first` in the place of the codes among its parts.
QuantizedView view_with(const Tensor& first, const Layout& codes,
                        const Quantization& quantization) {
  check_parameters(codes.dtype, quantization);
  QuantizedView view{.parts = {first, as_part(quantization.scales)},
                     .layout = {codes, {}, {}, blocks_of(codes.shape, quantization)}};
  view.layout.scales = parameter_layout(quantization.scales, quantization, codes.rank());
  if (quantization.zero_points) {
    view.parts.push_back(as_part(*quantization.zero_points));
    view.layout.zero_points =
        parameter_layout(*quantization.zero_points, quantization, codes.rank());
  }
  return view;
}

/// The row of the table, with the output of this call.
Capability dequantizing_row(DType codes, DType result) {
  const Capability& row = supported_row("dequantize", Op::Dequantize, codes);
  if (!dtypes::floats.contains(result)) reject("dequantize: cannot give {}, only floats", result);
  return with_output(row, result);
}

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

QuantizedTensor::QuantizedTensor(Tensor codes, Quantization quantization)
    : codes_(std::move(codes)), quantization_(std::move(quantization)) {
  if (table_row(Op::Dequantize, dtype()).result == Support::Unsupported) {
    fail(ErrorCode::Unsupported, "codes for dequantize or quantized_matmul: {}",
         refusal(Op::Dequantize, dtype()));
  }
  explained([] { return "quantized tensor"; }, [&] { return QuantizedView::of(*this); });
}

std::size_t QuantizedTensor::nbytes() const {
  const std::optional<Tensor>& zeros = quantization_.zero_points;
  return codes_.nbytes() + quantization_.scales.nbytes() + (zeros ? zeros->nbytes() : 0);
}

QuantizedView QuantizedView::of(const QuantizedTensor& x) {
  return view_with(x.codes(), layout_of(x.codes()), x.quantization());
}

Tensor detail::as_part(const Tensor& tensor) {
  return tensor.dtype() == DType::F8E8M0 ? tensor.view(DType::U8) : tensor;
}

Tensor detail::quantize_codes(const Tensor& x, DType dtype, const Quantization& quantization,
                              const kernels::Division& division, const Output& out) {
  const Capability& row = supported_row("quantize", Op::Quantize, dtype);
  QuantizedView view =
      explained([] { return "quantize"; },
                [&] { return view_with(x, Layout::contiguous(dtype, x.shape()), quantization); });
  const auto prepare = [&](const Signature& signature) {
    view.layout.codes = signature.output;
    return kernels::prepare_quantize(signature.inputs[0], view.layout, division);
  };
  return dispatch({.name = "quantize",
                   .row = row,
                   .inputs = view.parts,
                   .shape = x.shape(),
                   .order = inherited_order({&x, 1}, x.shape())},
                  out, prepare);
}

QuantizedTensor quantize_with(const Tensor& x, DType dtype, const Quantization& quantization,
                              const Output& out) {
  if (!dtypes::floats.contains(x.dtype())) reject("quantize: takes floats, not {}", describe(x));
  if (out.tensor() != nullptr && out.tensor()->dtype() != dtype) {
    supported_row("quantize", Op::Quantize, dtype);
    reject("quantize: an output of {} cannot hold codes of {}", out.tensor()->dtype(), dtype);
  }
  const bool is_wide = x.dtype() == DType::F64 || quantization.scales.dtype() == DType::F64;
  return {quantize_codes(x, dtype, quantization, {is_wide ? DType::F64 : DType::F32}, out),
          quantization};
}

Quantization detail::byte_quantization(const Tensor& x) {
  const Capability row = with_output(table_row(Op::Quantize, DType::U8), DType::F32);
  const Tensor zero_point = new_result(DType::U8, {});
  const auto prepare = [](const Signature& signature) {
    return kernels::prepare_byte_scale(signature.inputs[0]);
  };
  const Request request{.name = "quantize",
                        .row = row,
                        .inputs = {&x, 1},
                        .shape = {},
                        .other_results = {&zero_point, 1}};
  return {dispatch(request, into(new_result(DType::F32, {})), prepare), zero_point};
}

Tensor dequantize(const QuantizedTensor& x, const DequantizeOptions& options, const Output& out) {
  const DType natural = arithmetic_dtype(x.quantization().scales.dtype());
  const Capability row = dequantizing_row(x.dtype(), options.dtype.value_or(natural));
  const QuantizedView view = QuantizedView::of(x);
  const auto prepare = [&](const Signature& signature) {
    return kernels::prepare_dequantize(view.layout, signature.output);
  };
  return dispatch({.name = "dequantize",
                   .row = row,
                   .inputs = view.parts,
                   .shape = x.shape(),
                   .order = inherited_order({&x.codes(), 1}, x.shape())},
                  out, prepare);
}

Tensor detail::dequantize_slices(const QuantizedView& x, const Tensor& indices,
                                 const kernels::Picking& picking, DType dtype) {
  const Capability row = dequantizing_row(x.layout.codes.dtype, dtype);
  Shape shape = x.layout.codes.shape;
  shape.erase(picking.axis);
  for (std::size_t axis = 0; axis < indices.shape().size(); ++axis)
    shape.insert(picking.axis + axis, indices.shape()[axis]);
  std::vector<Tensor> inputs = x.parts;
  inputs.insert(inputs.begin(), indices);
  const auto prepare = [&](const Signature& signature) {
    return kernels::prepare_dequantize_slices(x.layout, signature.inputs[0], picking,
                                              signature.output);
  };
  return dispatch({.name = "take", .row = row, .inputs = inputs, .shape = shape}, {}, prepare);
}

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
