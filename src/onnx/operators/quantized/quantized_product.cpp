// Matrix products and convolutions of quantized tensors. On integers their sums are exact in i32.
#include "core/execution/copy_counter.hpp"
#include "onnx/operators/framework/elementwise.hpp"
#include "onnx/operators/framework/narrowing.hpp"
#include "onnx/operators/math/matmul_shape.hpp"
#include "onnx/operators/quantized/quantized_factors.hpp"
#include "tenon/ops/contraction.hpp"

namespace tenon::onnx {
namespace {

using detail::Rescaling;

constexpr FactorInputs integer_left{0, 2};
constexpr FactorInputs integer_right{1, 3};
constexpr FactorInputs linear_left{0, 2, 1};
constexpr FactorInputs linear_right{3, 5, 4};
constexpr std::size_t result_scale = 6;
constexpr std::size_t result_zero_point = 7;
constexpr std::size_t conv_bias = 8;

DType integer_dtype(NodePlan& node) {
  check_factor(node, integer_left, byte_integers);
  check_factor(node, integer_right, byte_integers);
  return node.uses(Op::DotGeneral, node.dtype(0));
}

/// Checks all the inputs of a QLinear node, and gives the dtype of its result.
DType linear_dtype(const NodePlan& node, DTypeSet allowed) {
  check_factor(node, linear_left, allowed);
  check_factor(node, linear_right, allowed);
  check_dtype(node, result_scale, dtypes::floats);
  check_dtype(node, result_zero_point, allowed);
  return node.dtype(result_zero_point);
}

Rescaling linear_rescaling(const Inputs& inputs) {
  return {.requantization = {{quantizer_of(inputs[result_scale], inputs[result_zero_point])}}};
}

/// Less the zero point, as the fallback copy that it is.
Tensor centred(const Factor& factor) {
  const Tensor& values = *factor.values.tensor;
  detail::count_copies(1, detail::dense_bytes(DType::F32, values.shape()),
                       fmt::format("{} takes a copy in f32", values.dtype()));
  return (Expression(values).to(DType::F32) - Expression(*factor.zero_point).to(DType::F32))
      .evaluate(DType::F32);
}

/// QLinearMatMul, where a factor or the result is an 8-bit float.
Tensor multiply_with_floats(const Inputs& inputs) {
  const Factor left = Factor::of(inputs, linear_left);
  const Factor right = Factor::of(inputs, linear_right);
  const Factor rows = left.as_matrix(-1);
  const Factor columns = right.as_matrix(-2);
  const Tensor sums = is_integer(left.values.dtype) && is_integer(right.values.dtype)
                          ? detail::int8_matmul({rows.values, rows.zero_point},
                                                {columns.values, columns.zero_point}, {})
                          : matmul(centred(rows), centred(columns));
  const Expression ratio = Expression(*rows.scale) * Expression(*columns.scale) /
                           Expression(single_value(inputs[result_scale]));
  const Tensor zero_point = single_value(inputs[result_zero_point]);
  const Expression steps =
      Expression(sums).to(DType::F64) * Expression(ratio.evaluate(ratio.dtype()));
  return without_unit_axes(
      quantized(steps, Expression(zero_point), zero_point.dtype()).evaluate(zero_point.dtype()),
      left, right);
}

OpKernel plan_matmul_integer(NodePlan& node) {
  node.gives(integer_dtype(node), [&] { return matmul_shape(node, 0, 1); });
  node.packs(matrix_packing(1));
  return single([](const Inputs& inputs) {
    return multiply_factors(Factor::of(inputs, integer_left), Factor::of(inputs, integer_right),
                            {});
  });
}

OpKernel plan_qlinear_matmul(NodePlan& node) {
  const DType result = linear_dtype(node, byte_integers | byte_floats);
  node.gives(result, [&] { return matmul_shape(node, 0, linear_right.values); });
  if (!is_integer(node.dtype(0)) || !is_integer(node.dtype(linear_right.values))) {
    node.widens(node.dtype(0), DType::F32);
    return single(&multiply_with_floats);
  }
  node.packs(matrix_packing(linear_right.values));
  if (!is_integer(result)) return single(&multiply_with_floats);
  return single([](const Inputs& inputs) {
    return multiply_factors(Factor::of(inputs, linear_left), Factor::of(inputs, linear_right),
                            linear_rescaling(inputs));
  });
}

Geometry plan_convolution(NodePlan& node, std::size_t filter, DType result) {
  Geometry geometry(node);
  node.gives(result, [&] { return geometry.convolved_shape(node.shape(0), node.shape(filter)); });
  node.packs(filter_packing(filter, geometry));
  return geometry;
}

OpKernel plan_conv_integer(NodePlan& node) {
  return single([geometry = plan_convolution(node, 1, integer_dtype(node))](const Inputs& inputs) {
    return convolve_factors(geometry, Factor::of(inputs, integer_left),
                            Factor::of(inputs, integer_right), {});
  });
}

OpKernel plan_qlinear_conv(NodePlan& node) {
  const DType result = linear_dtype(node, byte_integers);
  check_dtype(node, conv_bias, {DType::I32});
  const Geometry geometry = plan_convolution(node, linear_right.values, result);
  return single([geometry](const Inputs& inputs) {
    return convolve_linear(geometry, inputs, linear_rescaling(inputs));
  });
}

}  // namespace

Tensor convolve_linear(const Geometry& geometry, const Inputs& inputs, Rescaling rescaling) {
  const Factor filter = Factor::of(inputs, linear_right);
  if (inputs.has(conv_bias)) rescaling.bias = by_channel(inputs[conv_bias], filter.values.shape);
  return convolve_factors(geometry, Factor::of(inputs, linear_left), filter, std::move(rescaling));
}

extern constexpr Family quantized_product_operators{
    {"ConvInteger", 10, {2, 4}, {byte_integers}, plan_conv_integer, also::quantization},
    {"MatMulInteger", 10, {2, 4}, {byte_integers}, plan_matmul_integer, also::quantization},
    {"QLinearConv", 10, {8, 9}, {byte_integers}, plan_qlinear_conv, also::quantization},
    {"QLinearMatMul",
     10,
     {8},
     {byte_integers | byte_floats},
     plan_qlinear_matmul,
     also::quantization},
};

}  // namespace tenon::onnx
