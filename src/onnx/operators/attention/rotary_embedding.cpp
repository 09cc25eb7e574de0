// RotaryEmbedding: turns pairs of features by angles that depend on their token's position.
#include "onnx/operators/attention/heads.hpp"
#include "onnx/operators/framework/layer_operands.hpp"
#include "onnx/operators/framework/operator.hpp"
#include "ops/elementwise/expression.hpp"
#include "ops/nn/rope.hpp"
#include "tenon/ops/ranges.hpp"

namespace tenon::onnx {
namespace {

using detail::reject;

enum Input : std::uint8_t { Cosines = 1, Sines, Positions };

/// Checks that the cosines or sines give [batch, tokens, pairs], where the first two may be 1.
void check_cache(const Inputs& inputs, std::size_t input, const Tensor& x, std::int64_t pairs) {
  const std::string_view name = input == Cosines ? "cos_cache" : "sin_cache";
  Shape rows = inputs[input].shape();
  expect_rank(name, rows, inputs.has(Positions) ? 2 : 3);
  if (const std::optional<Tensor> positions = inputs.optional(Positions)) {
    expect_rank("position_ids", positions->shape(), 2);
    rows = {positions->size(0), positions->size(1), rows[1]};
  }
  const auto fits = [](std::int64_t size, std::int64_t full) { return size == full || size == 1; };
  if (!fits(rows[0], x.size(0)) || !fits(rows[1], x.size(2)) || rows[2] != pairs) {
    reject("{} must give [batch, tokens, pairs], which is {}, but gives {}", name,
           Shape{x.size(0), x.size(2), pairs}, rows);
  }
}

/// A negative position counts from the end. Without positions, each token has a row of its own.
detail::Angles angles_of(const Inputs& inputs, bool is_interleaved) {
  const Tensor& cosines = inputs[Cosines];
  const Tensor& sines = inputs[Sines];
  if (inputs.has(Positions)) {
    const auto given = detail::Expression(inputs[Positions]).to(DType::I64);
    const detail::Expression wrapped = given + cosines.size(0);
    return {cosines, sines,
            where((given < 0) & (wrapped > -1), wrapped, given).evaluate(DType::I64),
            is_interleaved};
  }
  const Shape shape = broadcast_shapes(cosines.shape(), sines.shape());
  const Shape table{shape[0] * shape[1], shape[2]};
  return {cosines.broadcast_to(shape).reshape(table), sines.broadcast_to(shape).reshape(table),
          arange(table[0]).reshape({shape[0], shape[1]}), is_interleaved};
}

OpKernel plan_rotary_embedding(NodePlan& node) {
  const DType dtype = dtype_of_all(node, {0, Cosines, Sines});
  node.expect_integers(Positions);
  node.gives_like(node.uses(Op::RotaryEmbedding, dtype), 0);
  const std::int64_t heads = head_count(node, "num_heads");
  const bool is_interleaved = node.flag("interleaved");
  const std::int64_t chosen = node.integer("rotary_embedding_dim", 0);
  if (chosen < 0 || chosen % 2 != 0) detail::malformed("rotary_embedding_dim cannot be {}", chosen);
  return single([=](const Inputs& inputs) {
    const Tensor x = split_heads("X", inputs[0], heads);
    const std::int64_t turned = chosen == 0 ? x.size(3) : chosen;
    if (turned > x.size(3) || turned % 2 != 0)
      reject("cannot turn {} of the {} features of a head in pairs", turned, x.size(3));
    for (const std::size_t input : {Cosines, Sines}) check_cache(inputs, input, x, turned / 2);
    const bool is_merged = inputs[0].rank() == 3;
    const Tensor result = detail::rotate(x, angles_of(inputs, is_interleaved), is_merged);
    return is_merged ? merge_heads(result) : result;
  });
}

}  // namespace

extern constexpr Family rotary_embedding_operators{
    {"RotaryEmbedding", 23, {3, 4}, takes::floats, plan_rotary_embedding},
};

}  // namespace tenon::onnx
