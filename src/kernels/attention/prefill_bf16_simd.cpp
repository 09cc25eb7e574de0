// The kernels of attention on many queries whose products are in bf16.
#include "kernels/attention/prefill.hpp"
#include "kernels/instantiate.hpp"
#include "kernels/simd/dot_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attention/prefill_bf16_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/attention/prefill_inl.hpp"
#include "kernels/gemm/microkernels/bf16_rule_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

#if HWY_NATIVE_DOT_BF16

/// Leaves the weights of two keys in each lane, in the first half of the rows.
class PairedColumn : public ScoreColumn<float> {
 public:
  HWY_INLINE PairedColumn(const ScoreBlock& block, int64_t query) : ScoreColumn(block, query) {}

  HWY_INLINE V weigh(V shift, const ScoreRule& rule) const {
    if (!rule.zeroes_masked)
      return weigh_in_pairs(shift, [](V weight, int64_t) HWY_ATTR { return weight; });
    return weigh_in_pairs(
        shift, [&](V weight, int64_t key) HWY_ATTR { return unless_masked(weight, key); });
  }

 private:
  using Words = hn::RebindToUnsigned<D>;

  /// As `weight_of`, but cut to bf16, for which a polynomial within 2^-13 will do. The total is
  /// that of the cut weights, so the result is still a mean, and what they lose on average cancels.
  static HWY_INLINE V cut_weight_of(V shifted_score) {
    const V exponent = shifted_score * splat<V>(std::numbers::log2e);
    const auto [scale, rest] = split_power(exponent);
    const V weight = polynomial(rest, 1, 0.693282938, 0.242210966, 0.0550089302) * scale;
    return hn::IfThenZeroElse(exponent < splat<V>(-100),
                              weight & hn::BitCast(D(), hn::Set(Words(), 0xffff0000U)));
  }

  static HWY_INLINE V paired(V first, V second) {
    return hn::BitCast(D(), hn::ShiftRight<16>(hn::BitCast(Words(), first))) | second;
  }

  template <class Keep>
  HWY_INLINE V weigh_in_pairs(V shift, const Keep& keep) const {
    V total = hn::Zero(D());
    int64_t key = 0;
    for (; key + 2 <= key_count(); key += 2) {
      const V first = cut_weight_of(hn::LoadU(D(), at(key)) - shift);
      const V second = cut_weight_of(hn::LoadU(D(), at(key + 1)) - shift);
      total = total + (first + second);
      store(paired(keep(first, key), keep(second, key + 1)), at(key / 2));
    }
    if (key == key_count()) return total;
    const V last = cut_weight_of(hn::LoadU(D(), at(key)) - shift);
    store(paired(keep(last, key), hn::Zero(D())), at(key / 2));
    return total + last;
  }
};

PrefillKernels bf16_prefill_kernels() {
  return kernel_for<PrefillKernels, Op::Attention, DType::BF16>([&]() -> PrefillKernels {
    return Prefill<float, PairedColumn>::kernels(
        multiply_pairs<WeightedMeanRule<float, PairedRule>>);
  });
}

#else

PrefillKernels bf16_prefill_kernels() {
  return {};
}

#endif

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(bf16_prefill_kernels, (), ())
