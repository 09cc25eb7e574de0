// The online softmax and the weighted mean of attention on many queries. Compiled once per target.
#if defined(TENON_PREFILL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_PREFILL_INL
#undef TENON_PREFILL_INL
#else
#define TENON_PREFILL_INL
#endif

#include <array>

#include "kernels/attention/prefill.hpp"
#include "kernels/attention/score_inl.hpp"
#include "kernels/gemm/microkernels/plain_rule_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

/// A vector more than a panel, so that a column of scores spreads over all the sets of the cache.
template <class T>
constexpr int64_t score_stride = (panel_vectors + 1) * PlainRule<T>::lanes;

/// Keeps each result a weighted mean of the values so far, so no pass need follow the last block.
template <class T, class Rule = PlainRule<T>>
struct WeightedMeanRule : Rule {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr bool is_unrolled = std::is_same_v<T, float>;

  static HWY_INLINE auto broadcast(const std::byte* column, int64_t key) {
    return Rule::broadcast(column, key * score_stride<T>);
  }

  template <std::size_t rows, std::size_t vectors>
  static HWY_INLINE void finish(TileSums<V, rows, vectors>& sums, const MicrokernelArgs& args,
                                int64_t first) {
    const ResultFactors factors = *static_cast<const ResultFactors*>(args.format);
    const Block out = args.out.from(first, 0);
    const bool has_earlier = args.addend.data != nullptr;
    const int64_t last = args.columns - ((vectors - 1) * PlainRule<T>::lanes);
    HWY_UNROLL(6)
    for (std::size_t row = 0; row < rows; ++row) {
      const V added = PlainRule<T>::broadcast(factors.added, first + row);
      const V earlier = PlainRule<T>::broadcast(factors.earlier, first + row);
      HWY_UNROLL(4)
      for (std::size_t vector = 0; vector < vectors; ++vector) {
        T* result = out.row_as<T>(row) + (vector * PlainRule<T>::lanes);
        const int64_t count = vector + 1 == vectors ? last : PlainRule<T>::lanes;
        V mean = sums[row][vector] * added;
        if (has_earlier) mean = hn::MulAdd(load_first(D(), result, count), earlier, mean);
        store_first(mean, D(), result, count);
      }
    }
  }
};

/// One vector of the queries of a block.
template <class T>
class ScoreColumn {
 public:
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr int64_t lanes = hn::MaxLanes(D());

  HWY_INLINE ScoreColumn(const ScoreBlock& block, int64_t query)
      : scores_(block.products.row_as<T>(0) + query),
        keys_(block.keys),
        mask_(block.mask.from(0, query)),
        select_mask_(block.select_mask.from(0, query)) {
    if (block.visible != nullptr)
      visible_ = {block.visible + query, std::min<std::size_t>(lanes, block.queries - query)};
  }

  /// Turns the products into scores, and returns the greatest.
  HWY_INLINE V score(const ScoreRule& rule) const {
    const Scorer<V> scorer(rule);
    if (rule.softcap != 0 || select_mask_.data != nullptr || !visible_.empty())
      return score_in_full(scorer);
    if (mask_.data == nullptr)
      return score_each([&](V product, int64_t) HWY_ATTR { return scorer.scaled(product); });
    return score_each([&](V product, int64_t key) HWY_ATTR {
      return scorer.masked(scorer.scaled(product), load(mask_, key));
    });
  }

  /// Turns the scores into weights, and returns their sum.
  HWY_INLINE V weigh(V shift, const ScoreRule& rule) const {
    const V total = exponentiate(shift);
    for (int64_t key = 0; rule.zeroes_masked && key < keys_; ++key)
      store(unless_masked(hn::LoadU(D(), at(key)), key), at(key));
    return total;
  }

 protected:
  HWY_INLINE T* at(int64_t key) const { return scores_ + (key * score_stride<T>); }
  HWY_INLINE int64_t key_count() const { return keys_; }
  HWY_INLINE V unless_masked(V value, int64_t key) const {
    return selected(value, load(select_mask_, key));
  }

 private:
  static HWY_INLINE V load(const ConstBlock& mask, int64_t key) {
    const T* row = mask.row_as<const T>(key);
    return mask.column_pitch == 0 ? hn::Set(D(), *row) : hn::LoadU(D(), row);
  }

  HWY_INLINE V exponentiate(V shift) const {
    const auto one = [&](int64_t key) HWY_ATTR {
      const V weight = weight_of(hn::LoadU(D(), at(key)) - shift);
      store(weight, at(key));
      return weight;
    };
    V total = hn::Zero(D());
    int64_t key = 0;
    if constexpr (is_single<V>) {
      // Sums of four first lose less to rounding.
      for (; key + 4 <= keys_; key += 4)
        total = total + ((one(key) + one(key + 1)) + (one(key + 2) + one(key + 3)));
    }
    for (; key < keys_; ++key) total = total + one(key);
    return total;
  }

  template <class Score>
  HWY_INLINE V score_each(const Score& score) const {
    V peaks = hidden_score<V>();
    for (int64_t key = 0; key < keys_; ++key) {
      const V value = score(hn::LoadU(D(), at(key)), key);
      peaks = hn::Max(peaks, value);
      store(value, at(key));
    }
    return peaks;
  }

  HWY_INLINE V score_in_full(const Scorer<V>& scorer) const {
    std::array<T, lanes> firsts{};
    std::array<T, lanes> ends{};
    ends.fill(static_cast<T>(keys_));
    for (std::size_t lane = 0; lane < visible_.size(); ++lane) {
      firsts[lane] = static_cast<T>(visible_[lane].first);
      ends[lane] = static_cast<T>(visible_[lane].end());
    }
    const V first = hn::LoadU(D(), firsts.data());
    const V end = hn::LoadU(D(), ends.data());
    return score_each([&](V value, int64_t key) HWY_ATTR {
      if (select_mask_.data != nullptr) value = unless_masked(value, key);
      value = scorer.capped(scorer.scaled(value));
      if (mask_.data != nullptr) value = scorer.masked(value, load(mask_, key));
      const V place = splat<V>(key);
      return hn::IfThenElse(hn::And(first <= place, place < end), value, hidden_score<V>());
    });
  }

  T* scores_;
  int64_t keys_;
  ConstBlock mask_;
  ConstBlock select_mask_;
  std::span<const Range> visible_;
};

template <class T, class Column = ScoreColumn<T>>
struct Prefill {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr int64_t lanes = hn::MaxLanes(D());

  static constexpr PrefillKernels kernels(Microkernel weighted_mean) {
    return {.score_pitch = score_stride<T> * sizeof(T),
            .begin = begin,
            .weigh = weigh,
            .weighted_mean = weighted_mean,
            .fill_masked_rows = fill_masked_rows};
  }

  static HWY_INLINE T* elements(std::byte* list) { return reinterpret_cast<T*>(list); }

  static void begin(const PanelState& state, int64_t queries, const std::byte* sinks) {
    for (int64_t query = 0; query < queries; query += lanes) {
      V peak = hidden_score<V>();
      V total = hn::Zero(D());
      if (sinks != nullptr) {
        peak = load_first(D(), reinterpret_cast<const T*>(sinks) + query, queries - query);
        total = weight_of(peak - shift_for(peak));
      }
      store(peak, elements(state.peaks) + query);
      store(total, elements(state.total_weights) + query);
    }
  }

  static void weigh(const ScoreBlock& block, const ScoreRule& rule, const PanelState& state,
                    const ResultFactors& factors) {
    for (int64_t query = 0; query < block.queries; query += lanes) {
      const Column column(block, query);
      T* peaks = elements(state.peaks) + query;
      T* totals = elements(state.total_weights) + query;
      const V earlier_peak = hn::LoadU(D(), peaks);
      const V peak = hn::Max(earlier_peak, column.score(rule));
      const V shift = shift_for(peak);
      const V earlier = hn::LoadU(D(), totals) * weight_of(earlier_peak - shift);
      const V total = earlier + column.weigh(shift, rule);
      const V divisor = hn::IfThenElse(total == hn::Zero(D()), splat<V>(1), total);
      store(peak, peaks);
      store(total, totals);
      store(earlier / divisor, elements(factors.earlier) + query);
      store(splat<V>(1) / divisor, elements(factors.added) + query);
    }
  }

  static void fill_masked_rows(const PanelState& state, const Block& out, const Region& region,
                               double value) {
    const T* totals = elements(state.total_weights);
    for (int64_t first = 0; first < region.rows.count; first += lanes) {
      if (hn::AllFalse(D(), hn::LoadU(D(), totals + first) == hn::Zero(D()))) continue;
      for (int64_t row = first; row < std::min(first + lanes, region.rows.count); ++row) {
        if (totals[row] == 0)
          std::fill_n(out.row_as<T>(row), region.columns.count, static_cast<T>(value));
      }
    }
  }
};

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
