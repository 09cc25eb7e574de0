#include "onnx/operators/attention/heads.hpp"

#include <algorithm>
#include <cmath>

#include "onnx/operators/framework/layer_operands.hpp"
#include "tenon/ops/contraction.hpp"
#include "tenon/ops/creation.hpp"

namespace tenon::onnx {

using detail::reject;

std::int64_t head_count(const NodePlan& node, std::string_view name) {
  const std::int64_t count = node.integer(name, 0);
  if (count < 0) detail::malformed("{} cannot be {}", name, count);
  return count;
}

Tensor split_heads(std::string_view name, const Tensor& x, std::int64_t heads) {
  if (x.rank() == 4) return x;
  if (x.rank() != 3) reject("{} must have 3 or 4 axes, but has the shape {}", name, x.shape());
  if (heads == 0) reject("{} has 3 axes, so an attribute must give its number of heads", name);
  if (x.size(2) % heads != 0)
    reject("{} has the shape {}, which does not split into {} heads", name, x.shape(), heads);
  return x.reshape({x.size(0), x.size(1), heads, x.size(2) / heads}).transpose(1, 2);
}

Sizes split_heads(const NodePlan& node, std::size_t input, std::int64_t heads) {
  Sizes sizes = node.type(input).shape.value_or(Sizes());
  if (sizes.size() == 4) return sizes;
  if (sizes.size() != 3 || heads == 0) return Sizes(4);
  return {sizes[0], heads, sizes[1], sizes[2] / heads};
}

Tensor merge_heads(const Tensor& x) {
  std::int64_t width = 0;
  // An empty tensor puts no bound on its other sizes.
  if (__builtin_mul_overflow(x.size(1), x.size(3), &width))
    reject("the heads of {} are too large to merge", x.shape());
  return x.transpose(1, 2).reshape({x.size(0), x.size(2), width});
}

Sizes merge_heads(const Sizes& sizes) {
  return {sizes[0], sizes[2], sizes[1] * sizes[3]};
}

Tensor empty_heads(const Shape& shape, DType dtype, bool for_merging) {
  if (!for_merging) return empty(shape, dtype);
  return empty({shape[0], shape[2], shape[1], shape[3]}, dtype).transpose(1, 2);
}

void Heads::check() const {
  const bool has_groups = key.size(1) == 0 ? query.size(1) == 0 : query.size(1) % key.size(1) == 0;
  const bool key_fits = key.size(0) == query.size(0) && key.size(3) == query.size(3);
  const bool value_fits =
      std::ranges::equal(std::span(key.shape()).first(3), std::span(value.shape()).first(3));
  if (has_groups && key_fits && value_fits) return;
  reject(
      "the query {}, key {} and value {} are not [batch, heads, queries, features], "
      "[batch, key heads, keys, features] and [batch, key heads, keys, value features], with heads "
      "a multiple of key heads",
      query.shape(), key.shape(), value.shape());
}

Tensor Heads::grouped(const Tensor& x) const {
  const std::int64_t group = x.size(1) / std::max<std::int64_t>(key.size(1), 1);
  return x.reshape({x.size(0), key.size(1), group, x.size(2), x.size(3)});
}

double Heads::usual_scale() const {
  return 1 / std::sqrt(std::max(static_cast<double>(query.size(3)), 1.0));
}

Tensor Heads::scaled_scores(std::optional<double> scale) const {
  const Shape shape{query.size(0), query.size(1), query.size(2), key.size(2)};
  const DType dtype = working_dtype(query.dtype());
  // A product that adds to its output is taken in the dtype of that.
  const bool is_narrow = dtype != query.dtype();
  Tensor scores = is_narrow ? zeros(shape, dtype) : empty(shape, dtype);
  dot_general(grouped(query), key, {4, 3, {0, 1}, {0, 1}},
              {.alpha = scale.value_or(usual_scale()), .beta = is_narrow ? 1 : 0},
              into(grouped(scores)));
  return scores;
}

}  // namespace tenon::onnx
