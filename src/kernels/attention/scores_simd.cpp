// The row kernels of attention.
#include <array>
#include <cmath>
#include <cstring>
#include <numbers>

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

  /// Puts 0 wherever the select mask is false.
  static void clear_masked(T* row, int64_t count, const std::uint8_t* select_mask) {
    const hn::Rebind<std::uint8_t, D> bytes;
    const auto clear = [&](int64_t at, hn::Vec<decltype(bytes)> truths) HWY_ATTR {
      const auto wide = resize_lanes<hwy::MakeUnsigned<T>>(truths);
      const auto is_masked = hn::RebindMask(D(), wide == hn::Zero(hn::RebindToUnsigned<D>()));
      store(hn::IfThenZeroElse(is_masked, hn::LoadU(D(), row + at)), row + at);
    };
    int64_t at = 0;
    for (; at + lanes <= count; at += lanes) clear(at, hn::LoadU(bytes, select_mask + at));
    if (at < count) clear(at, load_part(bytes, select_mask + at, count - at));
  }

  /// Turns the visible products into scores.
  static void score(T* scores, int64_t visible, const T* mask, ScoreRule rule) {
    const V scale = splat<V>(rule.softcap != 0 ? rule.scale / rule.softcap : rule.scale);
    const auto scaled = [&](int64_t at) HWY_ATTR { return hn::LoadU(D(), scores + at) * scale; };
    int64_t at = 0;
    if (rule.softcap == 0 && mask != nullptr && !rule.mask_selects) {
      for (; at + lanes <= visible; at += lanes)
        store(scaled(at) + hn::LoadU(D(), mask + at), scores + at);
    }
    for (; at < visible; at += lanes) {
      V value = scaled(at);
      if (rule.softcap != 0) value = tanh(value) * splat<V>(rule.softcap);
      if (mask != nullptr) {
        const V given = load_first(D(), mask + at, visible - at);
        value = rule.mask_selects ? hn::IfThenElse(given == hn::Zero(D()), splat<V>(hidden), value)
                                  : value + given;
      }
      store(value, scores + at);
    }
  }

  /// Hides the scores that share a vector with the last visible one.
  static T greatest(T* scores, int64_t visible) {
    std::array<V, 2> peaks{splat<V>(hidden), splat<V>(hidden)};
    int64_t at = 0;
    for (; at + (2 * lanes) <= visible; at += 2 * lanes) {
      peaks[0] = hn::Max(peaks[0], hn::LoadU(D(), scores + at));
      peaks[1] = hn::Max(peaks[1], hn::LoadU(D(), scores + at + lanes));
    }
    for (; at < visible; at += lanes) {
      const V value = hn::IfThenElse(hn::FirstN(D(), visible - at), hn::LoadU(D(), scores + at),
                                     splat<V>(hidden));
      peaks[0] = hn::Max(peaks[0], value);
      store(value, scores + at);
    }
    return hn::ReduceMax(D(), hn::Max(peaks[0], peaks[1]));
  }

  /// `exp(difference * scale)`. A weight that might make a product subnormal, and slow, is zero.
  static HWY_INLINE V weight_of(V difference, double scale) {
    if constexpr (is_single<V>) {
      const V exponent = difference * splat<V>(scale * std::numbers::log2e);
      return hn::IfThenZeroElse(exponent < splat<V>(-100), power_of_two(exponent));
    } else {
      const V exponent = difference * splat<V>(scale);
      return hn::IfThenZeroElse(exponent < splat<V>(-650), exp(exponent));
    }
  }

  static void scale_sums(const SoftmaxState& state, double factor) {
    T* sums = reinterpret_cast<T*>(state.sums);
    const V factors = splat<V>(factor);
    for (int64_t at = 0, end = state.width; at < end; at += lanes) {
      store(hn::LoadU(D(), sums + at) * factors, sums + at);
    }
  }

  static void raise_peak(SoftmaxState& state, double peak, double scale) {
    if (state.total_weight != 0) {
      const double decay = std::exp((state.peak - peak) * scale);
      scale_sums(state, decay);
      state.total_weight *= decay;
    }
    state.peak = peak;
    state.scale = scale;
  }

  static void exponentiate(const ScoreBlock& block, int64_t row, double scale) {
    SoftmaxState& state = block.states[row];
    T* scores = block.products.row_as<T>(row);
    const V shift = splat<V>(state.peak == hidden ? 0 : state.peak);
    V total = hn::Zero(D());
    int64_t at = 0;
    HWY_UNROLL(2)
    for (const int64_t end = block.visible[row]; at < end; at += lanes) {
      const V weight = weight_of(hn::LoadU(D(), scores + at) - shift, scale);
      total = total + weight;
      store(weight, scores + at);
    }
    if (at < block.keys) std::fill(scores + at, scores + block.keys, T{0});
    state.total_weight += hn::ReduceSum(D(), total);
  }

  /// Each stage takes several rows, so that one row's wait for a result is filled by the next.
  static void weigh(const ScoreBlock& block, const ScoreRule& rule) {
    constexpr int64_t together = 8;
    // A modest positive scale keeps the order of the products, so it can wait for the exponential.
    const bool is_plain =
        block.mask.data == nullptr && rule.softcap == 0 && rule.scale > 0x1p-30 && rule.scale <= 1;
    const double scale = is_plain ? rule.scale : 1;
    for (int64_t first = 0; first < std::ssize(block.states); first += together) {
      const int64_t end = std::min(first + together, std::ssize(block.states));
      std::array<T, together> peaks{};
      for (int64_t row = first; row < end; ++row) {
        T* scores = block.products.row_as<T>(row);
        if (block.select_mask.data != nullptr)
          clear_masked(scores, block.visible[row],
                       block.select_mask.row_as<const std::uint8_t>(row));
        if (!is_plain) score(scores, block.visible[row], block.mask.row_as<const T>(row), rule);
        std::fill_n(scores, block.skipped[row], hidden);
        peaks[row - first] = greatest(scores, block.visible[row]);
      }
      for (int64_t row = first; row < end; ++row) {
        if (peaks[row - first] > block.states[row].peak)
          raise_peak(block.states[row], peaks[row - first], scale);
      }
      for (int64_t row = first; row < end; ++row) exponentiate(block, row, scale);
      for (int64_t row = first; rule.zeroes_masked && row < end; ++row) {
        clear_masked(block.products.row_as<T>(row), block.visible[row],
                     block.select_mask.row_as<const std::uint8_t>(row));
      }
    }
  }

  static void absorb(SoftmaxState& state, const SoftmaxState& other) {
    if (other.peak > state.peak) raise_peak(state, other.peak, other.scale);
    const double share =
        other.peak == hidden ? 0 : std::exp((other.peak - state.peak) * other.scale);
    T* sums = reinterpret_cast<T*>(state.sums);
    const T* added = reinterpret_cast<const T*>(other.sums);
    for (int64_t at = 0; at < state.width; at += lanes) {
      store(hn::MulAdd(hn::LoadU(D(), added + at), splat<V>(share), hn::LoadU(D(), sums + at)),
            sums + at);
    }
    state.total_weight += other.total_weight * share;
  }

  static void finish(const SoftmaxState& state) {
    if (state.total_weight == 0) {
      std::memset(state.sums, 0, state.width * sizeof(T));
    } else {
      scale_sums(state, 1 / state.total_weight);
    }
  }
};

struct Factory {
  template <Op op, DType dtype>
  static constexpr ScoreKernels make() {
    using Kernels = Scores<ElementOf<widened(dtype)>>;
    return {.weigh = Kernels::weigh, .absorb = Kernels::absorb, .finish = Kernels::finish};
  }
};

constexpr Family attention{.first = Op::Attention, .last = Op::Attention};

ScoreKernels score_kernels(DType dtype) {
  return kernel_for<ScoreKernels, Factory, attention>(Op::Attention, dtype);
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(score_kernels, (DType dtype), (dtype))
