// The RotaryEmbedding of com.microsoft, which takes its positions before its tables.
#include "onnx/operators/microsoft/attention_operands.hpp"
#include "ops/nn/rope.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/ranges.hpp"

namespace tenon::onnx {
namespace {

using detail::reject;

/// A lone position is that of the first token.
Tensor positions_of(const Tensor& given, std::int64_t tokens) {
  Tensor positions = given.to(DType::I64);
  if (positions.rank() == 2) return positions;
  if (positions.rank() > 2 || positions.numel() != 1)
    reject("position_ids must be one number or [batch, tokens], not {}", given.shape());
  return tokens == 1 ? positions : add(positions, arange(tokens));
}

/// Without an attribute, a head is as wide as the tables turn.
std::int64_t heads_by_table(const Tensor& x, const Tensor& cosines) {
  const bool is_told = x.rank() == 3 && cosines.numel() != 0;
  if (is_told && x.size(2) / 2 % cosines.size(1) != 0)
    reject("the input {} does not split into heads of {} pairs", x.shape(), cosines.size(1));
  return is_told ? x.size(2) / 2 / cosines.size(1) : 0;
}

OpKernel plan_rotary_embedding(NodePlan& node) {
  node.gives_like(node.uses(Op::RotaryEmbedding, dtype_of_all(node, {0, 2, 3})), 0);
  expect_integer_inputs(node, {1});
  const std::int64_t heads = head_count(node, "num_heads");
  const bool is_interleaved = node.flag("interleaved");
  const std::int64_t turned = node.integer("rotary_embedding_dim", 0);
  if (turned < 0 || turned % 2 != 0) detail::malformed("rotary_embedding_dim cannot be {}", turned);
  return single([=](const Inputs& inputs) {
    expect_rank("cos_cache", inputs[2].shape(), 2);
    expect_shape("sin_cache", inputs[3].shape(), inputs[2].shape());
    if (turned / 2 > inputs[2].size(1))
      reject("cos_cache {} lacks the angles to turn {} features", inputs[2].shape(), turned);
    const Slice pairs = turned == 0 ? Slice{} : Slice{0, turned / 2};
    const Tensor x =
        split_heads("input", inputs[0], heads != 0 ? heads : heads_by_table(inputs[0], inputs[2]));
    const bool is_merged = inputs[0].rank() == 3;
    const Tensor result = detail::rotate(x,
                                         {inputs[2].slice(1, pairs), inputs[3].slice(1, pairs),
                                          positions_of(inputs[1], x.size(2)), is_interleaved},
                                         is_merged);
    return is_merged ? merge_heads(result) : result;
  });
}

}  // namespace

extern constexpr Family microsoft_rotary_operators{
    {"com.microsoft.RotaryEmbedding", 1, {4}, attention_floats, plan_rotary_embedding},
};

}  // namespace tenon::onnx
