#include "onnx/operators/quantized/quantized_factors.hpp"

#include "ops/dispatch/promotion.hpp"
#include "ops/elementwise/expression.hpp"
#include "ops/quantize/quantized.hpp"
#include "tenon/ops/creation.hpp"

namespace tenon::onnx {
namespace {

using detail::Expression;
using detail::reject;
using detail::Weights;

/// `align` shapes a parameter that is not a single number.
Factor with_aligned_parameters(Factor factor, detail::FunctionRef<Tensor(const Tensor&)> align) {
  for (std::optional<Tensor>* parameter : {&factor.zero_point, &factor.scale}) {
    if (!*parameter) continue;
    const Tensor given = **parameter;
    *parameter = given.numel() == 1 ? single_value(given) : align(given);
  }
  return factor;
}

/// In f32, also for halves.
std::optional<Tensor> times(const std::optional<Tensor>& one, const std::optional<Tensor>& other) {
  if (!one || !other) return one ? one : other;
  return (Expression(*one) * Expression(*other)).evaluate(DType::F32);
}

}  // namespace

Factor Factor::of(const Inputs& inputs, const FactorInputs& positions) {
  return {inputs.weights(positions.values), inputs.optional(positions.zero_point),
          inputs.optional(positions.scale)};
}

Factor Factor::quantized(const Tensor& x) {
  const Quantization found = detail::byte_quantization(x);
  return {Weights::of(quantize_with(x, DType::U8, found).codes()), found.zero_points, found.scales};
}

Factor Factor::as_matrix(std::int64_t depth) const {
  if (values.shape.empty()) reject("its {} factor has no axis", depth == -1 ? "left" : "right");
  Factor matrix = *this;
  if (values.shape.size() == 1)
    matrix.values = Weights::of(values.tensor->unsqueeze(depth == -1 ? 0 : 1));
  Shape lines = matrix.values.shape;
  lines[lines.size() + depth] = 1;
  return with_aligned_parameters(matrix, [&](const Tensor& parameter) {
    Tensor shaped = parameter.rank() == 1 ? parameter.unsqueeze(depth) : parameter;
    detail::check_broadcasts_to("matmul", "a scale or zero point", shaped, lines);
    return shaped;
  });
}

Factor Factor::transposed_if(bool is_transposed) const {
  if (values.shape.size() != 2) reject("its operands must be matrices, not {}", values.shape);
  if (!is_transposed || !values.tensor) return *this;
  return {Weights::of(values.tensor->transpose()), zero_point, scale};
}

void check_dtype(const NodePlan& node, std::size_t input, DTypeSet allowed) {
  if (node.has_input(input) && !allowed.contains(node.dtype(input)))
    detail::malformed("its input {} cannot be {}", input, node.dtype(input));
}

void check_factor(const NodePlan& node, const FactorInputs& factor, DTypeSet allowed) {
  check_dtype(node, factor.values, allowed);
  check_dtype(node, factor.zero_point, {node.dtype(factor.values)});
  check_dtype(node, factor.scale, dtypes::floats);
}

Tensor single_value(const Tensor& parameter) {
  if (parameter.numel() != 1)
    reject("a scale or zero point has the shape {}, but must be one number", parameter.shape());
  return parameter.reshape({});
}

kernels::Quantizer quantizer_of(const Tensor& scale, const Tensor& zero_point) {
  return {zero_point.dtype(), single_value(scale).item<float>(),
          single_value(zero_point).item<std::int32_t>()};
}

Tensor by_channel(const Tensor& list, const Shape& filter) {
  if (filter.empty() || list.shape() != Shape{filter[0]}) {
    reject("a parameter of the shape {} does not have one value for each filter of {}",
           list.shape(), filter);
  }
  Shape shape = list.shape();
  while (shape.size() + 1 < filter.size()) shape.push_back(1);
  return list.reshape(shape);
}

Tensor without_unit_axes(const Tensor& product, const Factor& left, const Factor& right) {
  const Tensor result = left.values.shape.size() > 1 ? product : product.squeeze(-2);
  return right.values.shape.size() > 1 ? result : result.squeeze(-1);
}

Tensor multiply_factors(const Factor& left, const Factor& right, detail::Rescaling rescaling) {
  const Factor rows = left.as_matrix(-1);
  const Factor columns = right.as_matrix(-2);
  const auto multiply = [&](const detail::Rescaling& own) {
    return detail::int8_matmul({rows.values, rows.zero_point}, {columns.values, columns.zero_point},
                               own);
  };
  std::optional<Tensor> scale = times(rows.scale, columns.scale);
  if (left.values.shape.size() > 1 && right.values.shape.size() > 1) {
    rescaling.scale = times(scale, rescaling.scale);
    return multiply(rescaling);
  }
  const Tensor sums = multiply({});
  if (scale) scale = without_unit_axes(scale->broadcast_to(sums.shape()), left, right);
  rescaling.scale = times(scale, rescaling.scale);
  return rescaling.apply(without_unit_axes(sums, left, right));
}

Tensor convolve_factors(const Geometry& geometry, const Factor& image, const Factor& filter,
                        detail::Rescaling rescaling) {
  const Shape& sizes = filter.values.shape;
  const Factor pixels = with_aligned_parameters(image, &single_value);
  const Factor weights =
      with_aligned_parameters(filter, [&](const Tensor& list) { return by_channel(list, sizes); });
  rescaling.scale = times(times(pixels.scale, weights.scale), rescaling.scale);
  if (const auto none = geometry.windowless_convolution(image.values.shape, sizes))
    return rescaling.apply(empty(*none, DType::I32));
  return detail::int8_conv({pixels.values, pixels.zero_point}, {weights.values, weights.zero_point},
                           geometry.conv_options(image.values.shape, sizes), rescaling);
}

NodeFacts::Packing matrix_packing(std::size_t input, bool is_transposed) {
  if (!is_transposed) return {input, detail::pack_matrix};
  return {input, [](const Tensor& matrix) { return detail::pack_matrix(matrix.transpose()); }};
}

NodeFacts::Packing filter_packing(std::size_t input, const Geometry& geometry) {
  return {input, [use = geometry.filter_use()](const Tensor& filter) {
            return detail::choose_filter(filter, use);
          }};
}

}  // namespace tenon::onnx
