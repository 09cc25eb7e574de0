// Products of bytes that have their scales and bias in the same node.
#include "onnx/operators/framework/layer_operands.hpp"
#include "onnx/operators/math/matmul_shape.hpp"
#include "onnx/operators/quantized/quantized_factors.hpp"
#include "ops/dispatch/promotion.hpp"

namespace tenon::onnx {
namespace {

using detail::Epilogue;
using detail::Rescaling;

/// `bias` has a number for each column.
Tensor scaled_product(const Factor& left, const Factor& right, const std::optional<Tensor>& bias,
                      Epilogue epilogue, DType dtype = DType::F32) {
  const Shape& sizes = right.values.shape;
  expect_shape("bias", bias, {sizes.size() > 1 ? sizes.back() : 1});
  const bool drops_columns = bias && sizes.size() == 1;
  return multiply_factors(left, right,
                          {.shift = drops_columns ? bias->reshape({}) : bias,
                           .epilogue = std::move(epilogue),
                           .real_dtype = dtype});
}

OpKernel plan_dynamic_matmul(NodePlan& node) {
  static constexpr FactorInputs right{1, 3, 2};
  static constexpr std::size_t bias = 4;
  check_factor(node, right, byte_integers);
  node.gives(dtype_of_all(node, {0, right.scale, bias}), [&] { return matmul_shape(node, 0, 1); });
  node.packs(matrix_packing(right.values));
  return node.product_kernel([](const Inputs& inputs, Epilogue epilogue) {
    return scaled_product(Factor::quantized(inputs[0]), Factor::of(inputs, right),
                          inputs.optional(bias), std::move(epilogue));
  });
}

OpKernel plan_integer_to_float(NodePlan& node) {
  static constexpr FactorInputs left{0, 4, 2};
  static constexpr FactorInputs right{1, 5, 3};
  static constexpr std::size_t bias = 6;
  check_factor(node, left, byte_integers);
  check_factor(node, right, byte_integers);
  check_dtype(node, left.scale, {DType::F32, DType::F16});
  const DType dtype = dtype_of_all(node, {left.scale, right.scale, bias});
  node.gives(dtype, [&] { return matmul_shape(node, 0, 1); });
  node.packs(matrix_packing(right.values));
  return node.product_kernel([dtype](const Inputs& inputs, Epilogue epilogue) {
    return scaled_product(Factor::of(inputs, left), Factor::of(inputs, right),
                          inputs.optional(bias), std::move(epilogue), dtype);
  });
}

/// `alpha * (left * right + addend)`, with the addend in the units of the sums.
OpKernel plan_quantized_gemm(NodePlan& node) {
  static constexpr FactorInputs left_inputs{0, 2, 1};
  static constexpr FactorInputs right_inputs{3, 5, 4};
  enum Input : std::uint8_t { Addend = 6, ResultScale, ResultZeroPoint };
  const bool transposes_left = node.flag("transA");
  const bool transposes_right = node.flag("transB");
  const float alpha = node.real("alpha", 1);
  check_factor(node, left_inputs, byte_integers);
  check_factor(node, right_inputs, byte_integers);
  check_dtype(node, Addend, {DType::I32});
  check_dtype(node, ResultScale, dtypes::floats);
  check_dtype(node, ResultZeroPoint, byte_integers);
  expect_both_or_neither(node, ResultScale, "y_scale and y_zero_point");
  node.gives(node.has_input(ResultScale) ? node.dtype(ResultZeroPoint) : DType::F32, [&] {
    unify(node.size(0, transposes_left ? 0 : 1), node.size(3, transposes_right ? 1 : 0));
    return Sizes{node.size(0, transposes_left ? 1 : 0), node.size(3, transposes_right ? 0 : 1)};
  });
  node.packs(matrix_packing(right_inputs.values, transposes_right));
  return single([=](const Inputs& inputs) {
    const Factor left = Factor::of(inputs, left_inputs).transposed_if(transposes_left);
    const Factor right = Factor::of(inputs, right_inputs).transposed_if(transposes_right);
    Rescaling rescaling{.bias = inputs.optional(Addend), .scale = Tensor::from({alpha}, {})};
    if (rescaling.bias) {
      detail::check_broadcasts_to("matmul", "the addend", *rescaling.bias,
                                  {left.values.shape[0], right.values.shape[1]});
    }
    if (inputs.has(ResultScale))
      rescaling.requantization = {quantizer_of(inputs[ResultScale], inputs[ResultZeroPoint])};
    return multiply_factors(left, right, rescaling);
  });
}

}  // namespace

extern constexpr Family quantized_matmul_operators{
    {"com.microsoft.DynamicQuantizeMatMul",
     1,
     {3, 5},
     {{DType::F32}},
     plan_dynamic_matmul,
     also::quantization},
    {"com.microsoft.MatMulIntegerToFloat",
     1,
     {4, 7},
     {byte_integers},
     plan_integer_to_float,
     also::quantization},
    {"com.microsoft.QGemm", 1, {5, 9}, {byte_integers}, plan_quantized_gemm, also::quantization},
};

}  // namespace tenon::onnx
