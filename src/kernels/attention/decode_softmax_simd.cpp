// The online softmax of decode attention.
#include <cmath>

#include "kernels/attention/decode_softmax.hpp"

#include "kernels/attention/score_inl.hpp"
#include "kernels/instantiate.hpp"
#include "kernels/simd/stored_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

/// Turns the products into scores, and returns the greatest.
float score(const ScoreRow& row, const ScoreRule& rule) {
  const Floats d;
  const Scorer<FloatVector> scorer(rule);
  const FloatVector first = splat<FloatVector>(row.visible.first);
  const FloatVector end = splat<FloatVector>(row.visible.end());
  FloatVector peaks = hidden_score<FloatVector>();
  for (int64_t at = 0; at < row.keys; at += float_lanes) {
    FloatVector value = hn::LoadU(d, row.products + at);
    if (row.select_mask != nullptr)
      value = selected(value, load_first(d, row.select_mask + at, row.keys - at));
    value = scorer.capped(scorer.scaled(value));
    if (row.mask != nullptr)
      value = scorer.masked(value, load_first(d, row.mask + at, row.keys - at));
    const FloatVector keys = hn::Iota(d, at);
    value = hn::IfThenElse(hn::And(first <= keys, keys < end), value, hidden_score<FloatVector>());
    peaks = hn::Max(peaks, value);
    store(value, row.products + at);
  }
  return hn::ReduceMax(d, peaks);
}

void raise_peak(SoftmaxState& state, float peak) {
  if (!(peak > state.peak)) return;
  if (state.total_weight != 0) {
    const double decay = std::exp(static_cast<double>(state.peak) - peak);
    for (int64_t at = 0; at < state.width; at += float_lanes)
      store(hn::LoadU(Floats(), state.sums + at) * splat<FloatVector>(decay), state.sums + at);
    state.total_weight *= decay;
  }
  state.peak = peak;
}

void weigh(const ScoreRow& row, const ScoreRule& rule, SoftmaxState& state) {
  const Floats d;
  raise_peak(state, score(row, rule));
  const FloatVector shift = shift_for(hn::Set(d, state.peak));
  FloatVector totals = hn::Zero(d);
  for (int64_t at = 0; at < row.keys; at += float_lanes) {
    FloatVector weight = weight_of(hn::LoadU(d, row.products + at) - shift);
    totals = totals + weight;
    if (rule.zeroes_masked)
      weight = selected(weight, load_first(d, row.select_mask + at, row.keys - at));
    store(weight, row.products + at);
  }
  state.total_weight += hn::ReduceSum(d, totals);
}

void absorb(SoftmaxState& state, const SoftmaxState& other) {
  raise_peak(state, other.peak);
  const double share =
      other.total_weight == 0 ? 0 : std::exp(static_cast<double>(other.peak) - state.peak);
  for (int64_t at = 0; at < state.width; at += float_lanes) {
    store(hn::MulAdd(hn::LoadU(Floats(), other.sums + at), splat<FloatVector>(share),
                     hn::LoadU(Floats(), state.sums + at)),
          state.sums + at);
  }
  state.total_weight += other.total_weight * share;
}

void finish(const SoftmaxState& state, float* out) {
  if (state.total_weight == 0) {
    std::fill_n(out, state.width, 0.0F);
    return;
  }
  const FloatVector factor = splat<FloatVector>(1 / state.total_weight);
  for (int64_t at = 0; at < state.width; at += float_lanes) {
    store_first(hn::LoadU(Floats(), state.sums + at) * factor, Floats(), out + at,
                state.width - at);
  }
}

DecodeSoftmaxKernels decode_softmax_kernels() {
  return kernel_for<DecodeSoftmaxKernels, Op::Attention, DType::F32>([&]() -> DecodeSoftmaxKernels {
    return {.weigh = weigh, .absorb = absorb, .finish = finish};
  });
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(decode_softmax_kernels, (), ())
