#include "onnx/session/live_rows.hpp"

#include "core/axes.hpp"
#include "core/integer_math.hpp"
#include "onnx/session/program.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/bitwise.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/indexing.hpp"
#include "tenon/ops/ranges.hpp"
#include "tenon/ops/reduction.hpp"
#include "tenon/ops/scan.hpp"
#include "tenon/ops/sorting.hpp"

namespace tenon::onnx {
namespace {

using row_roles::Attention;

/// Fewer rows wait for the weights, however many of them are dead.
constexpr std::int64_t least_rows = 32;
/// The packed rows are a whole number of such parts of all, since each count has steps of its own.
constexpr std::int64_t parts = 32;
constexpr std::int64_t most_row_parts = 29;

void expect(bool holds) {
  if (!holds) throw Retreat();
}

bool has_tokens_of(const Tensor& x, const Tensor& places) {
  return x.rank() == 3 && x.size(0) == places.size(0) && x.size(1) == places.size(1);
}

Tensor visible_keys(Tensor mask, Attention::Hides hides) {
  for (const std::int64_t axis : {1, 2}) {
    if (mask.strides()[axis] == 0) mask = mask.slice(axis, {0, 1});
  }
  if (hides == Attention::Hides::IfFalse) return mask;
  return logical_not(hides == Attention::Hides::IfTrue ? mask
                                                       : less_equal(mask, Attention::hiding_score));
}

/// [batch, tokens]
Tensor live_tokens(const Tensor& visible, std::span<const std::int64_t> picked) {
  const std::int64_t tokens = visible.size(3);
  Tensor live = any(visible, {1, 2});
  for (const std::int64_t token : picked)
    live = logical_or(live, equal(arange(tokens), token < 0 ? token + tokens : token));
  // A query that sees no key may weigh them all alike.
  const Tensor is_blind = logical_not(all(any(visible, 3), 1));
  const Tensor needs_all = logical_or(any(logical_and(live, is_blind), 1, {.keepdims = true}),
                                      logical_not(any(live, 1, {.keepdims = true})));
  return logical_or(live, needs_all).contiguous();
}

}  // namespace

OpKernel find_live_rows(Attention::Hides hides, std::vector<std::int64_t> picked) {
  return [hides, picked = std::move(picked), none = empty({0}, DType::I64)](
             const Inputs& inputs, std::span<Value> outputs) {
    std::ranges::fill(outputs, none);
    const Tensor& mask = inputs[0];
    expect(mask.rank() == 4 && (mask.size(2) == 1 || mask.size(2) == mask.size(3)));
    const std::int64_t rows = mask.size(0) * mask.size(3);
    if (mask.numel() == 0 || rows < least_rows) return;
    const Tensor live = live_tokens(visible_keys(mask, hides), picked);
    const Tensor counts = live.to(DType::I64);
    const std::int64_t part = detail::divide_up(rows, parts);
    const std::int64_t most = rows * most_row_parts / parts / part;
    const auto used =
        minimum(floor_divide(add(sum(counts), part - 1), part), most + 1).item<std::int64_t>();
    if (used > most) return;
    const Tensor before = sub(cumsum(counts.reshape({rows}), 0).reshape(live.shape()), counts);
    const Tensor dead = logical_not(live);
    outputs[0] = argsort(dead.reshape({rows})).slice(0, {.stop = used * part});
    // A row of the same sequence, so that a NaN stays there.
    outputs[1] = where(live, before, before.slice(1, {0, 1}));
    outputs[2] = dead;
  };
}

OpKernel pack_rows() {
  return single([](const Inputs& inputs) {
    const Tensor& x = inputs[0];
    if (inputs[1].numel() == 0) return x;
    expect(has_tokens_of(x, inputs[2]));
    return take(x.contiguous().reshape({1, inputs[2].numel(), x.size(2)}), inputs[1], 1);
  });
}

OpKernel unpack_rows(bool only_shape) {
  return single([only_shape](const Inputs& inputs) {
    const Tensor& x = inputs[0];
    const Tensor& places = inputs[1];
    if (places.numel() == 0) return x;
    if (!only_shape) return take(x[0], places, 0);
    return x.slice(1, {0, 1}).broadcast_to(detail::concatenated(places.shape(), {x.size(2)}));
  });
}

OpKernel keeping_tokens(OpKernel kernel, std::size_t input, std::int64_t from, std::int64_t to) {
  return [=, kernel = std::move(kernel)](const Inputs& inputs, std::span<Value> outputs) {
    kernel(inputs.leading(inputs.size() - 1), outputs);
    const Tensor& places = inputs[inputs.size() - 1];
    if (places.numel() == 0) return;
    const std::span before(inputs[input].shape());
    const std::span after(outputs[0].shape());
    expect(before[from] == after[to] && after[0] % places.size(0) == 0 &&
           Shape(before.first(from)).numel() == Shape(after.first(to)).numel());
  };
}

OpKernel reading_tokens(OpKernel kernel, std::vector<std::size_t> inputs) {
  return [kernel = std::move(kernel), read = std::move(inputs)](const Inputs& inputs,
                                                                std::span<Value> outputs) {
    const Tensor& places = inputs[inputs.size() - 1];
    for (const std::size_t input : read)
      expect(places.numel() == 0 || has_tokens_of(inputs[input], places));
    kernel(inputs.leading(inputs.size() - 1), outputs);
  };
}

OpKernel attending(OpKernel kernel, std::array<std::size_t, 4> inputs) {
  return
      [kernel = std::move(kernel), read = inputs](const Inputs& inputs, std::span<Value> outputs) {
        const Tensor& mask = inputs[read[3]];
        for (const std::size_t input : read)
          expect(inputs[input].rank() == 4 && inputs[input].size(0) == mask.size(0));
        expect(inputs[read[0]].size(2) == mask.size(3) && inputs[read[1]].size(3) == mask.size(3));
        kernel(inputs, outputs);
        expect(outputs[0].shape().size() == 4 && outputs[0].shape()[0] == mask.size(0));
      };
}

OpKernel cancelling_dead_rows(OpKernel kernel, std::size_t input) {
  return [=, kernel = std::move(kernel)](const Inputs& inputs, std::span<Value> outputs) {
    const Inputs own = inputs.leading(inputs.size() - 1);
    if (const Tensor& dead = inputs[own.size()]; dead.numel() != 0) {
      expect(has_tokens_of(own[input], dead));
      const Value one = ones({1, 1, 1}, own[input].dtype());
      std::vector<const Value*> values;
      for (std::size_t index = 0; index < own.size(); ++index)
        values.push_back(index == input ? &one : &own.value(index));
      Value factor;
      kernel(own.with(values), {&factor, 1});
      expect(!any(logical_and(dead.unsqueeze(2), not_equal(factor.tensor(), 0))).item<bool>());
    }
    kernel(own, outputs);
  };
}

}  // namespace tenon::onnx
