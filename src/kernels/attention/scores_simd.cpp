// The row kernels of attention.
#include <cmath>
#include <cstring>

#include "kernels/attention/scores.hpp"
#include "kernels/instantiate.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attention/scores_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/math_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

template <class T>
struct Scores {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr int64_t lanes = hn::MaxLanes(D());
  static constexpr T hidden = -std::numeric_limits<T>::infinity();

  static void add_dots(const DotRow& row, std::byte* products) {
    const T* query = reinterpret_cast<const T*>(row.query);
    const int64_t whole = row.depth / lanes * lanes;
    const int64_t rest = row.depth - whole;
    for (int64_t index = 0; index < row.count; ++index) {
      const T* key = row.keys.row_as<const T>(index);
      V sum = hn::Zero(D());
      if (rest != 0) sum = hn::LoadN(D(), query + whole, rest) * hn::LoadN(D(), key + whole, rest);
      for (int64_t at = 0; at < whole; at += lanes) {
        sum = hn::MulAdd(hn::LoadU(D(), query + at), hn::LoadU(D(), key + at), sum);
      }
      reinterpret_cast<T*>(products)[index] += hn::ReduceSum(D(), sum);
    }
  }

  /// Turns the visible products into scores, and returns the greatest.
  static T score(ScoreRow row, ScoreRule rule) {
    T* scores = reinterpret_cast<T*>(row.products);
    const bool is_capped = rule.softcap != 0;
    const V scale = splat<V>(is_capped ? rule.scale / rule.softcap : rule.scale);
    V peak = splat<V>(hidden);
    for (int64_t at = 0; at < row.visible; at += lanes) {
      const int64_t count = std::min(lanes, row.visible - at);
      V value = hn::LoadU(D(), scores + at) * scale;
      if (is_capped) value = tanh(value) * splat<V>(rule.softcap);
      if (row.mask != nullptr) {
        const V mask = hn::LoadN(D(), reinterpret_cast<const T*>(row.mask) + at, count);
        value = rule.mask_selects ? hn::IfThenElse(mask == hn::Zero(D()), splat<V>(hidden), value)
                                  : value + mask;
      }
      if (count < lanes) value = hn::IfThenElse(hn::FirstN(D(), count), value, splat<V>(hidden));
      peak = hn::Max(peak, value);
      store(value, scores + at);
    }
    return hn::ReduceMax(D(), peak);
  }

  /// Weights that would be subnormal are zero, since those would slow the product with the values.
  static HWY_INLINE V weight_of(V exponent) {
    const auto is_negligible = exponent < splat<V>(is_single<V> ? -87 : -708);
    return hn::IfThenZeroElse(is_negligible, exp(hn::IfThenZeroElse(is_negligible, exponent)));
  }

  static void scale_sums(const Tally& tally, double factor) {
    T* sums = reinterpret_cast<T*>(tally.sums);
    const V factors = splat<V>(factor);
    for (int64_t at = 0, end = tally.width; at < end; at += lanes) {
      store(hn::LoadU(D(), sums + at) * factors, sums + at);
    }
  }

  static void weigh(const ScoreRow& row, const ScoreRule& rule, Tally& tally) {
    const double peak = score(row, rule);
    if (peak > tally.peak) {
      const double decay = tally.total_weight == 0 ? 1 : std::exp(tally.peak - peak);
      if (decay != 1) scale_sums(tally, decay);
      tally.total_weight *= decay;
      tally.peak = peak;
    }
    T* scores = reinterpret_cast<T*>(row.products);
    const V shift = splat<V>(tally.peak == hidden ? 0 : tally.peak);
    V total = hn::Zero(D());
    int64_t at = 0;
    for (const int64_t end = row.visible; at < end; at += lanes) {
      const V weight = weight_of(hn::LoadU(D(), scores + at) - shift);
      total = total + weight;
      store(weight, scores + at);
    }
    if (at < row.count) std::fill(scores + at, scores + row.count, T{0});
    tally.total_weight += hn::ReduceSum(D(), total);
  }

  static void finish(const Tally& tally) {
    if (tally.total_weight == 0) {
      std::memset(tally.sums, 0, tally.width * sizeof(T));
    } else {
      scale_sums(tally, 1 / tally.total_weight);
    }
  }
};

struct Maker {
  template <Op op, DType dtype>
  static constexpr ScoreKernels make() {
    using Kernels = Scores<ElementOf<widened(dtype)>>;
    return {.add_dots = Kernels::add_dots, .weigh = Kernels::weigh, .finish = Kernels::finish};
  }
};

constexpr Family attention{.first = Op::Attention, .last = Op::Attention};

ScoreKernels find_kernels(DType dtype) {
  return kernel_for<ScoreKernels, Maker, attention>(Op::Attention, dtype);
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels {

HWY_EXPORT(find_kernels);

ScoreKernels score_kernels(DType dtype) {
  return HWY_DYNAMIC_DISPATCH(find_kernels)(dtype);
}

}  // namespace tenon::kernels
#endif
