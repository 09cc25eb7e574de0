// The scores and weights of attention, a vector at a time. Compiled once per target.
#if defined(TENON_SCORE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_SCORE_INL
#undef TENON_SCORE_INL
#else
#define TENON_SCORE_INL
#endif

#include <numbers>

#include "kernels/attention/score_rule.hpp"
#include "kernels/simd/math_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

template <class V>
HWY_INLINE V hidden_score() {
  return hn::Neg(hn::Inf(hn::DFromV<V>()));
}

template <class V>
class Scorer {
 public:
  HWY_INLINE explicit Scorer(const ScoreRule& rule)
      : scale_(splat<V>(rule.softcap != 0 ? rule.scale / rule.softcap : rule.scale)),
        softcap_(splat<V>(rule.softcap)),
        is_capped_(rule.softcap != 0),
        mask_selects_(rule.mask_selects) {}

  HWY_INLINE V scaled(V product) const { return product * scale_; }
  HWY_INLINE V capped(V scaled) const { return is_capped_ ? tanh(scaled) * softcap_ : scaled; }
  HWY_INLINE V masked(V score, V mask) const {
    if (!mask_selects_) return score + mask;
    return hn::IfThenElse(mask == splat<V>(0), hidden_score<V>(), score);
  }

 private:
  V scale_;
  V softcap_;
  bool is_capped_;
  bool mask_selects_;
};

/// What a select mask leaves of a product or a weight.
template <class V>
HWY_INLINE V selected(V value, V select_mask) {
  return hn::IfThenZeroElse(select_mask == splat<V>(0), value);
}

/// What is taken from scores before they become weights: their greatest, unless all are hidden.
template <class V>
HWY_INLINE V shift_for(V peak) {
  return hn::IfThenZeroElse(peak == hidden_score<V>(), peak);
}

/// A weight that might make a product subnormal, and slow, is zero.
template <class V>
HWY_INLINE V weight_of(V shifted_score) {
  if constexpr (is_single<V>) {
    const V exponent = shifted_score * splat<V>(std::numbers::log2e);
    return hn::IfThenZeroElse(exponent < splat<V>(-100), power_of_two(exponent));
  } else {
    return hn::IfThenZeroElse(shifted_score < splat<V>(-650), exp(shifted_score));
  }
}

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
