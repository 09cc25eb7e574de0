#include "onnx/operators/microsoft/padding_mask.hpp"

#include "core/fail.hpp"
#include "tenon/ops/bitwise.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/ranges.hpp"

namespace tenon::onnx {
namespace {

/// The list begins with the end of each text. Their starts may follow, or else two lists of running
/// totals, which say nothing more.
Tensor within_bounds(const Tensor& bounds, const MaskedScores& scores) {
  const auto list = [&](std::int64_t first) {
    return bounds.slice(0, {first, first + scores.batch}).unsqueeze({1, 2, 3});
  };
  const Tensor keys = arange(scores.keys);
  Tensor before_end = less(keys, list(0));
  if (bounds.size(0) != 2 * scores.batch) return before_end;
  return logical_and(before_end, greater_equal(keys, list(scores.batch)));
}

}  // namespace

Tensor unpadded_keys(const Tensor& mask, const MaskedScores& scores) {
  const auto [batch, queries, keys, past] = scores;
  const Shape& shape = mask.shape();
  if (shape == Shape{batch} || shape == Shape{2 * batch} || shape == Shape{(3 * batch) + 2})
    return within_bounds(mask, scores);
  if (shape == Shape{batch, keys} || shape == Shape{batch, 1} || shape == Shape{1, 1})
    return greater(mask, 0).unsqueeze({1, 2});
  if (shape == Shape{batch, queries, keys}) return greater(mask, 0).unsqueeze(1);
  const bool is_square = mask.rank() == 4 && shape == Shape{batch, 1, shape[2], shape[2]};
  if (is_square && shape[2] >= std::max(keys, past + queries))
    return greater(mask.slice(2, {past, past + queries}).slice(3, {0, keys}), 0);
  detail::reject(
      "the mask {} is not [batch], [2 * batch], [3 * batch + 2], [batch, keys], [batch, queries, "
      "keys] or [batch, 1, longest, longest], for a batch of {} with {} queries and {} keys",
      shape, batch, queries, keys);
}

}  // namespace tenon::onnx
