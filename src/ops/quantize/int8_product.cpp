#include "ops/quantize/int8_product.hpp"

#include "core/axes.hpp"
#include "core/tensor/context.hpp"
#include "core/tensor/tensor_access.hpp"
#include "kernels/conv/im2col.hpp"
#include "kernels/gemm/byte_product.hpp"
#include "kernels/gemm/packed_bytes.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "ops/elementwise/expression.hpp"
#include "ops/linalg/matrices.hpp"
#include "ops/nn/filter.hpp"
#include "ops/nn/window.hpp"

namespace tenon::detail {
namespace {

using kernels::ByteOperand;
using kernels::ByteProduct;
using kernels::MatrixStack;
using kernels::Quantizer;
using std::int64_t;

Expression rounded_steps(const Expression& steps, const Quantizer& quantizer) {
  const kernels::ClampBounds bounds = quantizer.bounds_in_steps();
  return clamp(round(steps), bounds.low, bounds.high);
}

Expression requantized(const Expression& sums, const Rescaling& rescaling) {
  const auto& [first, second, residual, rounds_last] = *rescaling.requantization;
  const auto in_steps = [&](const Tensor& real) {
    return (Expression(real).to(DType::F32) / first.scale).to(DType::F64);
  };
  Expression exact = sums.to(DType::F64) * in_steps(*rescaling.scale);
  if (rescaling.shift) exact = exact + in_steps(*rescaling.shift);
  const Expression steps = rounded_steps(exact, first).to(DType::F32);
  if (!second) return steps + first.zero_point;
  Expression real = steps * first.scale;
  if (residual) {
    const Expression term = Expression(*rescaling.residual).to(DType::F32) - residual->zero_point;
    real = real + (term * residual->scale);
  }
  if (rounds_last) return round((real / second->scale) + second->zero_point);
  return rounded_steps(real / second->scale, *second) + second->zero_point;
}

bool broadcasts_to(const std::optional<Tensor>& tensor, const Shape& shape) {
  Shape common = shape;
  return !tensor || (broadcast_with(common, tensor->shape()) && common == shape);
}

/// Collects the inputs of a step, and runs it.
class Call {
 public:
  /// Shows a layout of the result's shape as the step sees the result.
  using Stacker = FunctionRef<MatrixStack(const Layout&)>;
  using Prepare = FunctionRef<StepPointer(const ByteProduct&)>;

  struct Result {
    Shape shape;
    /// Of its axes in memory. The last is the axis of the columns.
    IntList order;
    Stacker stack;
  };

  Call(const Tensor& left, Result result) : inputs_{left}, result_(std::move(result)) {}

  void set_right(const Weights& right, Stacker stack) {
    product_.packed = right.bytes;
    product_.right.matrices.dtype = right.dtype;
    if (right.tensor) product_.right = {stack(layout_of(*right.tensor)), add(*right.tensor)};
  }

  /// They broadcast to the result.
  void set_zero_points(const std::optional<Tensor>& left, const std::optional<Tensor>& right) {
    product_.left_zero = operand(left);
    product_.right_zero = operand(right);
  }

  Tensor run(const Rescaling& rescaling, Prepare prepare) {
    const bool suits_kernel = is_by_column(rescaling.bias) && is_by_column(rescaling.scale) &&
                              is_by_column(rescaling.shift) &&
                              broadcasts_to(rescaling.residual, result_.shape);
    if (!suits_kernel) return rescaling.apply(execute(DType::I32, prepare));
    Epilogue rest = rescaling.epilogue;
    const bool adds_shift = !rescaling.shift && !rest.terms.empty() && is_by_column(rest.terms[0]);
    product_.bias = operand(rescaling.bias);
    product_.scale = operand(rescaling.scale);
    product_.shift = operand(adds_shift ? rest.take_term(result_.shape) : rescaling.shift);
    product_.residual =
        operand(rescaling.residual ? rescaling.residual : rest.take_term(result_.shape));
    product_.activation = rest.take_activation();
    product_.requantization = rescaling.requantization;
    return rest.apply(execute(rescaling.result_dtype(), prepare));
  }

 private:
  std::size_t add(const Tensor& input) {
    inputs_.push_back(input);
    return inputs_.size() - 1;
  }

  std::optional<ByteOperand> operand(const std::optional<Tensor>& tensor) {
    if (!tensor) return std::nullopt;
    return ByteOperand{result_.stack(layout_of(*tensor).broadcast_to(result_.shape)), add(*tensor)};
  }

  bool is_by_column(const std::optional<Tensor>& tensor) const {
    Shape line = std::vector<int64_t>(result_.shape.size(), 1);
    line[result_.order.back()] = result_.shape[result_.order.back()];
    return broadcasts_to(tensor, line);
  }

  Tensor execute(DType dtype, Prepare prepare) {
    return dispatch({.name = {},
                     .row = with_output(table_row(Op::DotGeneral, inputs_[0].dtype()), dtype),
                     .inputs = inputs_,
                     .shape = result_.shape,
                     .order = result_.order,
                     .needs_order = true,
                     .reads_any_dtype = true},
                    {}, [&](const Signature& signature) {
                      product_.output = result_.stack(signature.output);
                      return prepare(product_);
                    });
  }

  std::vector<Tensor> inputs_;
  Result result_;
  ByteProduct product_{};
};

/// The axes before `first_row` are the batch.
MatrixStack matrices_of(const Layout& layout, std::size_t first_row) {
  const std::size_t last = layout.rank() - 1;
  return {layout.dtype,
          {layout, axis_range(0, first_row)},
          {layout, axis_range(first_row, last)},
          {layout, axis_range(last, last + 1)}};
}

bool is_depthwise(const Shape& filter, int64_t groups) {
  return groups > 1 && filter[0] == groups && filter[1] == 1 && filter.numel() != 0 &&
         filter.numel() / groups <= kernels::most_byte_depthwise_taps;
}

/// With the channels of each pixel together.
Tensor interleaved(const Tensor& image) {
  if (image.size(1) <= 1 || image.strides()[1] == 1) return image;
  return with_channels_second(image.permute(channels_last(image.rank())).contiguous());
}

Weights packed(const Tensor& tensor, const MatrixStack& matrices, int64_t segment) {
  const kernels::Depth depth(matrices.rows.size() / segment, segment);
  return {.dtype = tensor.dtype(),
          .shape = tensor.shape(),
          .bytes = std::make_shared<kernels::PackedBytes>(
              matrices, depth, TensorAccess::data(tensor), Context::current().threads())};
}

}  // namespace

DType Rescaling::result_dtype() const {
  if (requantization) return requantization->last().dtype;
  return scale ? DType::F32 : DType::I32;
}

Tensor Rescaling::apply(const Tensor& sums) const {
  Expression result(sums);
  if (bias) result = result + Expression(*bias);
  if (requantization) return requantized(result, *this).evaluate(result_dtype());
  if (scale) result = result.to(DType::F32) * Expression(*scale);
  if (shift) result = result + Expression(*shift);
  return epilogue.apply(result.evaluate(result_dtype()));
}

Tensor byte_matmul(const ByteFactor& left, const ByteFactor& right, const Rescaling& rescaling) {
  const Tensor& rows = left.values.tensor.value();
  const MatmulShapes shapes(rows.shape(), right.values.shape);
  // With one right matrix for the whole batch, the batch is just more rows.
  const std::size_t first_row = right.values.shape.size() == 2 ? 0 : shapes.batch.size();
  const auto stack = [&](const Layout& layout) { return matrices_of(layout, first_row); };
  Call call(rows, {shapes.result(), axis_range(0, shapes.batch.size() + 2), stack});
  call.set_right(right.values, [&](const Layout& layout) {
    return stack(layout.rank() == 2
                     ? layout
                     : layout.broadcast_to(shapes.stacked(shapes.depth, shapes.columns)));
  });
  call.set_zero_points(left.zero_point, right.zero_point);
  return call.run(rescaling, [&](const ByteProduct& product) {
    const Layout layout = layout_of(rows).broadcast_to(shapes.stacked(shapes.rows, shapes.depth));
    return kernels::prepare_byte_matrices(stack(layout), product);
  });
}

Tensor byte_conv(const ByteFactor& image, const ByteFactor& filter, const ConvOptions& options,
                 const Rescaling& rescaling) {
  const Shape& sizes = filter.values.shape;
  const Shape& given = image.values.shape;
  check_filter(given, sizes, options.groups);
  const kernels::Window window =
      make_window("conv", given,
                  {std::span(sizes).subspan(2), options.stride, options.padding, options.dilation});
  const Tensor pixels = interleaved(image.values.tensor.value());
  const bool by_channel = is_depthwise(sizes, options.groups);
  const auto stack = [&](const Layout& layout) {
    return kernels::image_matrices(layout, by_channel ? 1 : options.groups);
  };
  Call call(pixels,
            {windowed_shape(given[0], sizes[0], window), channels_last(sizes.size()), stack});
  if (by_channel) {
    const Tensor taps = filter.values.tensor->reshape({sizes[0], -1}).transpose().contiguous();
    call.set_right(Weights::of(taps), [](const Layout& layout) { return matrices_of(layout, 0); });
  } else {
    call.set_right(filter.values, [&](const Layout& layout) {
      return kernels::filter_matrices(layout, options.groups);
    });
  }
  call.set_zero_points(image.zero_point, filter.zero_point);
  return call.run(rescaling, [&](const ByteProduct& product) {
    const auto prepare =
        by_channel ? kernels::prepare_byte_depthwise : kernels::prepare_byte_convolution;
    return prepare(layout_of(pixels), window, product);
  });
}

std::optional<Weights> pack_byte_matrix(const Tensor& matrix) {
  if (!kernels::is_byte(matrix.dtype()) || matrix.rank() != 2 || matrix.numel() == 0) return {};
  return packed(matrix, matrices_of(layout_of(matrix), 0), matrix.size(0));
}

std::optional<Weights> pack_byte_filter(const Tensor& filter, const ConvOptions& options) {
  const Shape& sizes = filter.shape();
  if (!kernels::is_byte(filter.dtype()) || !is_filter(sizes, options.groups) ||
      sizes.numel() == 0 || is_depthwise(sizes, options.groups) || options.stride.empty() ||
      options.dilation.empty())
    return {};
  kernels::WindowAxis last{};
  last.kernel = sizes.back();
  last.stride = options.stride.back();
  last.dilation = options.dilation.back();
  return packed(filter, kernels::filter_matrices(layout_of(filter), options.groups),
                kernels::byte_window_segment(last, sizes[1]));
}

}  // namespace tenon::detail
