// The row kernels of attention.
#include <array>
#include <cmath>
#include <numbers>

#include "kernels/attention/scores.hpp"
#include "kernels/instantiate.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attention/scores_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/math_inl.hpp"
#include "kernels/simd/vector_folds_inl.hpp"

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

  /// Turns the visible products into scores, and hides those that share a vector with the last.
  /// Returns the greatest in each lane.
  template <class Score>
  static HWY_INLINE V score_row(T* scores, int64_t visible, const Score& score) {
    V peaks = splat<V>(hidden);
    int64_t at = 0;
    for (; at + lanes <= visible; at += lanes) {
      const V value = score(hn::LoadU(D(), scores + at), at, lanes);
      peaks = hn::Max(peaks, value);
      store(value, scores + at);
    }
    if (at == visible) return peaks;
    const V value =
        hn::IfThenElse(hn::FirstN(D(), visible - at),
                       score(hn::LoadU(D(), scores + at), at, visible - at), splat<V>(hidden));
    store(value, scores + at);
    return hn::Max(peaks, value);
  }

  static HWY_INLINE V mask_at(const T* mask, int64_t count) {
    return count == lanes ? hn::LoadU(D(), mask) : load_part(D(), mask, count);
  }

  /// For any rule.
  static V score_in_full(const ScoreBlock& block, int64_t row, const ScoreRule& rule,
                         bool is_plain) {
    T* scores = block.products.row_as<T>(row);
    const int64_t visible = block.visible[row];
    if (block.select_mask.data != nullptr)
      clear_masked(scores, visible, block.select_mask.row_as<const std::uint8_t>(row));
    const T* mask = block.mask.row_as<const T>(row);
    const V scale = splat<V>(rule.softcap != 0 ? rule.scale / rule.softcap : rule.scale);
    const int64_t skipped = block.skipped[row];
    return score_row(scores, visible, [&](V value, int64_t at, int64_t count) HWY_ATTR {
      if (!is_plain) value = value * scale;
      if (rule.softcap != 0) value = tanh(value) * splat<V>(rule.softcap);
      if (mask != nullptr) {
        const V given = mask_at(mask + at, count);
        value = rule.mask_selects ? hn::IfThenElse(given == hn::Zero(D()), splat<V>(hidden), value)
                                  : value + given;
      }
      return at < skipped ? hn::IfThenElse(hn::FirstN(D(), skipped - at), splat<V>(hidden), value)
                          : value;
    });
  }

  /// The base is 2 in f32, and e in f64. A weight that might make a product subnormal, and slow, is
  /// zero.
  static HWY_INLINE V weight_of(V difference, V scale) {
    const V exponent = difference * scale;
    if constexpr (is_single<V>) {
      return hn::IfThenZeroElse(exponent < splat<V>(-100), power_of_two(exponent));
    } else {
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

  /// Returns the sum of the weights in each lane.
  static HWY_INLINE V exponentiate(T* scores, int64_t visible, int64_t keys, double peak, V scale) {
    const V shift = splat<V>(peak == hidden ? 0 : peak);
    V total = hn::Zero(D());
    int64_t at = 0;
    for (; at < visible; at += lanes) {
      const V weight = weight_of(hn::LoadU(D(), scores + at) - shift, scale);
      total = total + weight;
      store(weight, scores + at);
    }
    for (; at < keys; at += lanes) store(hn::Zero(D()), scores + at);
    return total;
  }

  /// The rows go a vector's worth at a time, so that their lanes are folded together.
  static void weigh(const ScoreBlock& given, const ScoreRule& rule) {
    const ScoreBlock block = given;
    // A modest positive scale keeps the order of the products, so it can wait for the exponential.
    const bool is_plain =
        block.mask.data == nullptr && rule.softcap == 0 && rule.scale > 0x1p-30 && rule.scale <= 1;
    const bool only_adds = block.mask.data != nullptr && rule.softcap == 0 && !rule.mask_selects;
    const double scale = is_plain ? rule.scale : 1;
    const V exponent_scale = splat<V>(is_single<V> ? scale * std::numbers::log2e : scale);
    const V product_scale = splat<V>(rule.scale);
    const auto score = [&](int64_t row) HWY_ATTR {
      T* scores = block.products.row_as<T>(row);
      if (!(is_plain || only_adds) || block.select_mask.data != nullptr || block.skipped[row] != 0)
        return score_in_full(block, row, rule, is_plain);
      if (is_plain)
        return score_row(scores, block.visible[row],
                         [](V x, int64_t, int64_t) HWY_ATTR { return x; });
      const T* mask = block.mask.row_as<const T>(row);
      return score_row(scores, block.visible[row], [&](V x, int64_t at, int64_t count) HWY_ATTR {
        return (x * product_scale) + mask_at(mask + at, count);
      });
    };
    for (int64_t first = 0; first < std::ssize(block.states); first += lanes) {
      const int64_t count = std::min(lanes, std::ssize(block.states) - first);
      SquareOf<V> vectors;
      std::array<T, lanes> folds{};
      for (int64_t index = 0; index < lanes; ++index)
        vectors[index] = index < count ? score(first + index) : hn::Zero(D());
      store(folds_of<V>(vectors, [](V one, V other) HWY_ATTR { return hn::Max(one, other); }),
            folds.data());
      for (int64_t index = 0, row = first; index < count; ++index, ++row) {
        SoftmaxState& state = block.states[row];
        if (folds[index] > state.peak) raise_peak(state, folds[index], scale);
        vectors[index] = exponentiate(block.products.row_as<T>(row), block.visible[row], block.keys,
                                      state.peak, exponent_scale);
      }
      store(sums_of(vectors), folds.data());
      for (int64_t index = 0, row = first; index < count; ++index, ++row) {
        block.states[row].total_weight += folds[index];
        if (rule.zeroes_masked)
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

  static void finish(std::span<const SoftmaxState> states, Block out) {
    for (const SoftmaxState& state : states) {
      const T* sums = reinterpret_cast<const T*>(state.sums);
      T* results = out.row_as<T>(&state - states.data());
      const int64_t width = state.width;
      const auto has_weight = splat<V>(state.total_weight == 0) == hn::Zero(D());
      const V factor = splat<V>(1 / state.total_weight);
      for (int64_t at = 0; at < width; at += lanes)
        store_first(hn::IfThenElseZero(has_weight, hn::LoadU(D(), sums + at) * factor), D(),
                    results + at, width - at);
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
