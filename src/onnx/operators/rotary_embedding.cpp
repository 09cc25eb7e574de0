// RotaryEmbedding: turns pairs of features by angles that depend on their token's position.
#include "onnx/operators/heads.hpp"
#include "onnx/operators/layer_operands.hpp"
#include "onnx/operators/operator.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/movement.hpp"

namespace tenon::onnx {
namespace {

using detail::reject;

constexpr std::size_t cosines_input = 1;
constexpr std::size_t sines_input = 2;
constexpr std::size_t positions_input = 3;

/// The cosines or sines for the tokens of `x`, as [batch, 1, tokens, pairs] in the working dtype.
Tensor rows_of_cache(const Inputs& inputs, std::size_t input, const Tensor& x, std::int64_t pairs) {
  const std::string_view name = input == cosines_input ? "cos_cache" : "sin_cache";
  const Tensor& cache = inputs[input];
  const DType wide = working_dtype(cache.dtype());
  const bool has_positions = inputs.has(positions_input);
  expect_rank(name, cache.shape(), has_positions ? 2 : 3);
  if (has_positions) expect_rank("position_ids", inputs[positions_input].shape(), 2);
  const Tensor rows =
      has_positions ? take(cache, inputs[positions_input], 0).to(wide) : widen(cache, wide);
  const auto fits = [](std::int64_t size, std::int64_t full) { return size == full || size == 1; };
  if (!fits(rows.size(0), x.size(0)) || !fits(rows.size(1), x.size(2)) || rows.size(2) != pairs) {
    reject("{} must give [batch, tokens, pairs], which is {}, but gives {}", name,
           Shape{x.size(0), x.size(2), pairs}, rows.shape());
  }
  return rows.unsqueeze(1);
}

/// Writes `combine(a, b)` to `out`, whose dtype may be narrower.
void store(Tensor (*combine)(const Operand&, const Operand&, const Output&), const Tensor& a,
           const Tensor& b, const Tensor& out) {
  if (a.dtype() == out.dtype()) {
    combine(a, b, into(out));
  } else {
    copy(combine(a, b, {}), into(out));
  }
}

Kernel plan_rotary_embedding(NodePlan& node) {
  const DType dtype = dtype_of_all(node, {0, cosines_input, sines_input});
  node.expect_integers(positions_input);
  node.gives_like(node.uses(Op::Mul, dtype), 0);
  if (!node.has_input(positions_input)) node.widens(dtype);
  const std::int64_t heads = head_count(node, "num_heads");
  const bool is_interleaved = node.integer("interleaved", 0) != 0;
  const std::int64_t chosen = node.integer("rotary_embedding_dim", 0);
  if (chosen < 0 || chosen % 2 != 0) detail::malformed("rotary_embedding_dim cannot be {}", chosen);
  return single([=](const Inputs& inputs) {
    const Tensor x = split_heads("X", inputs[0], heads);
    const std::int64_t turned = chosen == 0 ? x.size(3) : chosen;
    if (turned > x.size(3) || turned % 2 != 0)
      reject("cannot turn {} of the {} features of a head in pairs", turned, x.size(3));
    const std::int64_t pairs = turned / 2;
    const Tensor cosines = rows_of_cache(inputs, cosines_input, x, pairs);
    const Tensor sines = rows_of_cache(inputs, sines_input, x, pairs);
    const Slice first = is_interleaved ? Slice{0, turned, 2} : Slice{0, pairs};
    const Slice second = is_interleaved ? Slice{1, turned, 2} : Slice{pairs, turned};

    const bool is_merged = inputs[0].rank() == 3;
    const Tensor result = empty_heads(x.shape(), dtype, is_merged);
    const Tensor real = x.slice(3, first);
    const Tensor imaginary = x.slice(3, second);
    store(sub, mul(real, cosines), mul(imaginary, sines), result.slice(3, first));
    store(add, mul(real, sines), mul(imaginary, cosines), result.slice(3, second));
    copy(x.slice(3, {.start = turned}), into(result.slice(3, {.start = turned})));
    return is_merged ? merge_heads(result) : result;
  });
}

constexpr auto family = std::to_array<Operator>({
    {"RotaryEmbedding", 23, {3, 4}, takes::floats, plan_rotary_embedding},
});

}  // namespace

std::span<const Operator> rotary_embedding_operators() {
  return family;
}

}  // namespace tenon::onnx
