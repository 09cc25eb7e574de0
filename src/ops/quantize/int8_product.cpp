#include "ops/quantize/int8_product.hpp"

#include "core/axes.hpp"
#include "ops/elementwise/expression.hpp"
#include "ops/linalg/matrices.hpp"
#include "ops/nn/convolution.hpp"

namespace tenon::detail {
namespace {

using kernels::Quantizer;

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

/// A product, once its factors are known.
struct Int8Call {
  std::string_view name;
  const Int8Factor& left;
  const Int8Factor& right;
  Shape shape;
  /// Of the result's axes in memory. The last is that of the columns.
  IntList order;
  FunctionRef<StepPointer(const ProductCall&, const Signature&)> prepare;

  Tensor run(const Rescaling& rescaling) const {
    Shape line = std::vector<std::int64_t>(shape.size(), 1);
    line[order.back()] = shape[order.back()];
    const auto fits = [](const std::optional<Tensor>& term, const Shape& wanted) {
      return !term || broadcasts_to(term->shape(), wanted);
    };
    if (!fits(rescaling.bias, line) || !fits(rescaling.scale, line) ||
        !fits(rescaling.shift, line) || !fits(rescaling.residual, shape))
      return rescaling.apply(run({}));
    ProductCall call(left.values.tensor.value(), unpacked(right.values));
    call.int8 = {call.add(left.zero_point), call.add(right.zero_point), call.add(rescaling.bias),
                 call.add(rescaling.scale), call.add(rescaling.shift),  rescaling.requantization};
    if (const auto residual = call.add(rescaling.residual)) call.stages.add_term(*residual);
    Epilogue rest = rescaling.epilogue;
    rest.move_into(call.stages, shape, call.inputs);
    const Capability row =
        with_output(table_row(Op::DotGeneral, left.values.dtype), rescaling.result_dtype());
    return rest.apply(
        dispatch({name, row, call.inputs, shape, order}, {},
                 [&](const Signature& signature) { return prepare(call, signature); }));
  }
};

}  // namespace

DType Rescaling::result_dtype() const {
  if (requantization) return requantization->last().dtype;
  return scale ? real_dtype : DType::I32;
}

Tensor Rescaling::apply(const Tensor& sums) const {
  Expression result(sums);
  if (bias) result = result + Expression(*bias);
  if (requantization) return requantized(result, *this).evaluate(result_dtype());
  if (scale) result = result.to(DType::F32) * Expression(*scale);
  if (shift) result = result + Expression(*shift);
  return epilogue.apply(result.evaluate(result_dtype()));
}

Tensor int8_matmul(const Int8Factor& left, const Int8Factor& right, const Rescaling& rescaling) {
  const MatmulShapes shapes(left.values.shape, right.values.shape);
  const auto prepare = [&](const ProductCall& call, const Signature& signature) {
    return prepare_matmul(call.product(signature), shapes, right.values);
  };
  return Int8Call{"matmul", left, right, shapes.result(), axis_range(0, shapes.batch.size() + 2),
                  prepare}
      .run(rescaling);
}

Tensor int8_conv(const Int8Factor& image, const Int8Factor& filter, const ConvOptions& options,
                 const Rescaling& rescaling) {
  const ConvShapes shapes(image.values.shape, filter.values.shape, options);
  const auto prepare = [&](const ProductCall& call, const Signature& signature) {
    return prepare_conv(call.product(signature, shapes.window), filter.values, options.groups);
  };
  return Int8Call{"conv", image, filter, shapes.result, channels_last(shapes.result.size()),
                  prepare}
      .run(rescaling);
}

}  // namespace tenon::detail
