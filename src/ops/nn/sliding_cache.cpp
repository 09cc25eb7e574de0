#include "ops/nn/sliding_cache.hpp"

#include <cstring>

#include "core/execution/in_place_step.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "ops/elementwise/expression.hpp"
#include "ops/nn/kv_cache.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/movement.hpp"

namespace tenon::detail {
namespace {

using std::int64_t;

/// Its inputs are contiguous: the past, the new tokens, and for each text the start, the length and
/// the number of rows to drop.
class SlidingStep : public InPlaceStep {
 public:
  SlidingStep(const Layout& past, int64_t tokens)
      : shape_(past.shape),
        tokens_(tokens),
        row_bytes_(shape_[3] * kernels::pitch_of(past.dtype)) {}

  bool may_overwrite(std::size_t input) const override { return input == 0; }

  void run(const Frame& frame) const override {
    const int64_t head_bytes = shape_[2] * row_bytes_;
    const bool is_in_place = frame.inputs[0] == frame.outputs[0];
    const Cost cost = Cost::of_bytes(is_in_place ? tokens_ * row_bytes_ : head_bytes);
    parallel_for_each(frame.threads, shape_[0] * shape_[1], cost, [&](int64_t head) {
      const auto number = [&](std::size_t input) {
        return reinterpret_cast<const int64_t*>(frame.inputs[input])[head / shape_[1]];
      };
      const int64_t start = number(2);
      const int64_t length = number(3);
      const int64_t dropped = number(4);
      std::byte* rows = frame.outputs[0] + (head * head_bytes);
      if (!is_in_place) std::memcpy(rows, frame.inputs[0] + (head * head_bytes), head_bytes);
      if (dropped != 0 && dropped < start)
        std::memmove(rows, rows + (dropped * row_bytes_), (start - dropped) * row_bytes_);
      const int64_t first = std::max(start, dropped);
      std::memcpy(rows + ((first - dropped) * row_bytes_),
                  frame.inputs[1] + (((head * tokens_) + first - start) * row_bytes_),
                  (length - first) * row_bytes_);
    });
  }

 private:
  Shape shape_;
  int64_t tokens_;
  int64_t row_bytes_;
};

}  // namespace

SlidingCache::SlidingCache(const TokenPlaces& places, int64_t capacity, int64_t window) {
  const auto evicted = [&](const Tensor& length) {
    const int64_t at_once = capacity - window + 1;
    return Expression::of(Op::FloorDivide, {maximum(Expression(length) - window, 0), at_once}) *
           at_once;
  };
  const Expression before = evicted(places.starts);
  staged_ = {(Expression(places.starts) - before).evaluate(DType::I64),
             (Expression(places.lengths) - before).evaluate(DType::I64), places.positions};
  dropped_ = (evicted(places.lengths) - before).evaluate(DType::I64);
}

Tensor SlidingCache::staged(const Tensor& past, const Tensor& fresh) const {
  return write_tokens(concat({past, fresh}, 2), fresh, {2, staged_.starts});
}

Tensor SlidingCache::present(const Tensor& past, const Tensor& fresh) const {
  const std::array inputs{past.contiguous(), fresh.contiguous(), staged_.starts, staged_.lengths,
                          dropped_};
  return dispatch({.name = {},
                   .row = supported_row("concat", Op::Concat, past.dtype()),
                   .inputs = inputs,
                   .shape = past.shape(),
                   .needs_order = true,
                   .kernel = "sliding_cache"},
                  {}, [&](const Signature& signature) {
                    return std::make_unique<SlidingStep>(signature.inputs[0], fresh.size(2));
                  });
}

TokenPlaces SlidingCache::present_places() const {
  return {sub(staged_.starts, dropped_), sub(staged_.lengths, dropped_), staged_.positions};
}

}  // namespace tenon::detail
