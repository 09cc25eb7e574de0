// Linear quantization and its inverse.
#include "onnx/operators/quantized/quantization.hpp"

#include "onnx/graph/element_type.hpp"
#include "onnx/operators/framework/elementwise.hpp"
#include "ops/quantize/quantized.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;

constexpr DTypeSet scale_dtypes = dtypes::floats | DTypeSet{DType::I32, DType::F8E8M0};

Granularity granularity_of(const NodePlan& node) {
  const Granularity granularity{node.integer("axis", 1), node.integer("block_size", 0)};
  if (granularity.block_size < 0) malformed("block_size cannot be {}", granularity.block_size);
  return granularity;
}

/// An attribute that names a dtype, where 0 names none.
std::optional<DType> dtype_attribute(const NodePlan& node, std::string_view name) {
  const std::int64_t code = node.integer(name, 0);
  return code == 0 ? std::nullopt : std::optional(dtype_of_code(code));
}

DType scale_dtype(const NodePlan& node) {
  if (!scale_dtypes.contains(node.dtype(1))) malformed("its scale cannot be {}", node.dtype(1));
  return node.dtype(1);
}

DType quantized_dtype(const NodePlan& node) {
  const std::optional<DType> named = dtype_attribute(node, "output_dtype");
  const DType dtype = node.has_input(2) ? node.dtype(2) : named.value_or(DType::U8);
  if (named && *named != dtype) {
    malformed("its output_dtype is {}, but its zero point is {}", *named, dtype);
  }
  if (!dtypes::codes.contains(dtype)) malformed("it cannot quantize to {}", dtype);
  return dtype;
}

/// The float in which QuantizeLinear divides.
DType division_dtype(const NodePlan& node) {
  const DType scale = scale_dtype(node);
  const DType dtype = dtype_attribute(node, "precision").value_or(scale);
  if (!scale_dtypes.contains(dtype)) malformed("its precision cannot be {}", dtype);
  if (dtype == DType::F8E8M0) return DType::F32;
  return dtype == DType::I32 ? DType::F64 : dtype;
}

OpKernel plan_quantize(NodePlan& node) {
  const DType target = quantized_dtype(node);
  const kernels::Division division{
      .precision = division_dtype(node),
      .saturates = node.flag("saturate", true) || !byte_floats.contains(target)};
  node.uses(Op::Div, node.dtype(0));
  node.gives_like(node.uses(Op::Quantize, target), 0);
  return single([=, granularity = granularity_of(node)](const Inputs& inputs) {
    const Tensor scale = inputs[1].dtype() == DType::I32 ? inputs[1].to(DType::F64) : inputs[1];
    const Quantization quantization = granularity.of(inputs[0].rank(), scale, inputs.optional(2));
    return detail::quantize_codes(inputs[0], target, quantization, division);
  });
}

OpKernel plan_dequantize(NodePlan& node) {
  const DType scale = scale_dtype(node);
  if (is_integer(scale)) malformed("its scale cannot be {}", scale);
  if (node.has_input(2) && node.dtype(2) != node.dtype(0)) {
    malformed("its input is {}, but its zero point is {}", node.dtype(0), node.dtype(2));
  }
  const DType result =
      dtype_attribute(node, "output_dtype").value_or(scale == DType::F8E8M0 ? DType::F32 : scale);
  if (!dtypes::floats.contains(result)) malformed("it cannot dequantize to {}", result);
  node.uses(Op::Dequantize, node.dtype(0));
  node.gives_like(result, 0);
  return single([result, granularity = granularity_of(node)](const Inputs& inputs) {
    const Tensor& codes = inputs[0];
    return dequantize({codes, granularity.of(codes.rank(), inputs[1], inputs.optional(2))},
                      {.dtype = result});
  });
}

void quantize_dynamically(const Inputs& inputs, std::span<Value> outputs) {
  const Quantization found = detail::byte_quantization(inputs[0]);
  outputs[0] = quantize_with(inputs[0], DType::U8, found).codes();
  if (outputs.size() > 1) outputs[1] = found.scales;
  if (outputs.size() > 2) outputs[2] = found.zero_points.value();
}

OpKernel plan_dynamic_quantize(NodePlan& node) {
  node.gives_like(DType::U8, 0);
  node.gives(Type::tensor(DType::F32, Sizes()));
  node.gives(Type::tensor(DType::U8, Sizes()));
  return quantize_dynamically;
}

}  // namespace

extern constexpr Family quantization_operators{
    {"DequantizeLinear",
     10,
     {2, 3},
     {dtypes::codes | DTypeSet{DType::I32}},
     plan_dequantize,
     also::quantization},
    {"DynamicQuantizeLinear",
     11,
     {1},
     {DTypeSet{DType::F32}},
     plan_dynamic_quantize,
     also::quantization},
    {"QuantizeLinear",
     10,
     {2, 3},
     {dtypes::floats | DTypeSet{DType::I32}},
     plan_quantize,
     also::quantization},
};

}  // namespace tenon::onnx
