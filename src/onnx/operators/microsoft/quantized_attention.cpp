// QAttention: a product of bytes gives the queries, keys and values of a MultiHeadAttention.
#include "onnx/operators/microsoft/attention_operands.hpp"
#include "onnx/operators/microsoft/inner_node.hpp"
#include "onnx/operators/quantized/quantized_factors.hpp"
#include "tenon/ops/rearrange.hpp"

namespace tenon::onnx {
namespace {

constexpr FactorInputs input_factor{0, 6, 3};
constexpr FactorInputs weight_factor{1, 7, 4};
constexpr std::size_t bias_input = 2;
constexpr std::size_t mask_input = 5;
constexpr std::size_t past_input = 8;

InnerNode::Planned plan_heads(const NodePlan& node, DType dtype) {
  const Type any_shape = Type::tensor(dtype, std::nullopt);
  std::array<std::optional<Type>, 8> types{any_shape, any_shape, any_shape};
  if (node.has_input(mask_input)) types[4] = node.type(mask_input);
  if (node.has_input(past_input)) types[6] = types[7] = any_shape;
  InnerNode heads("com.microsoft", "MultiHeadAttention", types, node.has_output(1) ? 3 : 1);
  for (const char* name : {"num_heads", "unidirectional"})
    heads.set(name, node.attribute<std::int64_t>(name));
  for (const char* name : {"scale", "mask_filter_value"})
    heads.set(name, node.attribute<float>(name));
  return heads.plan();
}

Tensor project(const Inputs& inputs) {
  const Factor weight = Factor::of(inputs, weight_factor);
  const Shape& sizes = weight.values.shape;
  expect_rank("input", inputs[0].shape(), 3);
  if (sizes.size() != 2 || sizes[1] % 3 != 0)
    detail::reject("the weight {} does not split into those of query, key and value", sizes);
  expect_shape("bias", inputs[bias_input].shape(), {sizes[1]});
  return multiply_factors(Factor::of(inputs, input_factor), weight,
                          {.shift = inputs[bias_input], .real_dtype = inputs[bias_input].dtype()});
}

/// The inputs of the MultiHeadAttention.
std::array<std::optional<Tensor>, 8> operands_of(const Inputs& inputs) {
  const Tensor projected = project(inputs);
  const std::int64_t width = projected.size(2) / 3;
  std::array<std::optional<Tensor>, 8> operands;
  for (const std::int64_t part : {0, 1, 2})
    operands[part] = projected.slice(2, {part * width, (part + 1) * width});
  operands[4] = inputs.optional(mask_input);
  if (const std::optional<Tensor> past = inputs.optional(past_input)) {
    if (past->rank() != 5 || past->size(0) != 2)
      detail::reject("past must be [2, batch, heads, tokens, features], not {}", past->shape());
    operands[6] = (*past)[0];
    operands[7] = (*past)[1];
  }
  return operands;
}

OpKernel plan_quantized_attention(NodePlan& node) {
  refuse_if(node.integer("do_rotary", 0) != 0, "do_rotary");
  refuse_if(node.integer("past_present_share_buffer", 0) != 0, "past_present_share_buffer");
  check_factor(node, input_factor, byte_integers);
  check_factor(node, weight_factor, byte_integers);
  const DType dtype =
      dtype_of_all(node, {bias_input, input_factor.scale, weight_factor.scale, past_input});
  const std::int64_t count = required_heads(node, "num_heads");
  const auto width = [&] { return node.size(1, 1) / 3; };
  node.gives(dtype, [&] { return Sizes{node.size(0, 0), node.size(0, 1), width()}; });
  node.gives(dtype, [&] {
    const Size past = node.has_input(past_input) ? node.size(past_input, 3) : Size(0);
    return Sizes{2, node.size(0, 0), count, past + node.size(0, 1), width() / count};
  });
  node.packs(matrix_packing(weight_factor.values));
  return [heads = plan_heads(node, dtype)](const Inputs& inputs, std::span<Value> outputs) {
    const std::vector<Value> results = run_inner(heads, inputs, operands_of(inputs));
    outputs[0] = results[0];
    if (results.size() > 1) outputs[1] = stack({results[1].tensor(), results[2].tensor()}, 0);
  };
}

constexpr auto quantized_attention_family = std::to_array<Operator>({
    {"com.microsoft.QAttention", 1, {5, 9}, {byte_integers}, plan_quantized_attention},
});

}  // namespace

std::span<const Operator> quantized_attention_operators() {
  return quantized_attention_family;
}

}  // namespace tenon::onnx
