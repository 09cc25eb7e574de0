// The search kernels.

#include "kernels/instantiate.hpp"
#include "kernels/reduce/reduction.hpp"

#include "kernels/reduce/fold_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

template <class Fold, class Source>
struct Search {
  using T = typename Source::Element;
  using D = typename Source::D;
  using V = hn::Vec<D>;
  using Ranks = hn::RebindToSigned<D>;
  using Rank = hn::TFromD<Ranks>;
  static constexpr int64_t lanes = hn::MaxLanes(D());
  static constexpr bool is_greatest = std::is_same_v<Fold, Greatest>;

  static void extreme(const std::byte* elements, int64_t count, std::byte* value) {
    *reinterpret_cast<T*>(value) =
        fold_row<Fold, T, Source>(reinterpret_cast<const T*>(elements), count);
  }

  /// Of the first element that equals `wanted`, which the row holds.
  static HWY_INLINE int64_t position_of(T wanted, const T* row, int64_t count) {
    if constexpr (hwy::IsFloat<T>()) {
      if (HWY_UNLIKELY(std::isnan(wanted)))
        return std::find_if(row, row + count, [](T value) { return std::isnan(value); }) - row;
    }
    const auto matches = [&](int64_t index) HWY_ATTR {
      return hn::LoadU(D(), row + index) == hn::Set(D(), wanted);
    };
    int64_t index = 0;
    for (; index + (4 * lanes) <= count; index += 4 * lanes) {
      const auto upper = hn::Or(matches(index), matches(index + lanes));
      const auto lower = hn::Or(matches(index + (2 * lanes)), matches(index + (3 * lanes)));
      if (!hn::AllFalse(D(), hn::Or(upper, lower))) break;
    }
    for (; index + lanes <= count; index += lanes) {
      const auto found = matches(index);
      if (!hn::AllFalse(D(), found)) return index + hn::FindKnownFirstTrue(D(), found);
    }
    const V last = load_part(D(), row + index, count - index);
    return index + hn::FindKnownFirstTrue(D(), last == hn::Set(D(), wanted));
  }

  /// The extremes of a few rows come first, so that none waits for a search that ends unforeseen.
  static void along_rows(const ConstBlock& block, int64_t rows, int64_t columns,
                         int64_t* positions) {
    constexpr int64_t few = 8;
    std::array<T, few> extremes;
    const int64_t height = columns * sizeof(T) <= 2048 ? few : 1;
    for (int64_t top = 0; top < rows; top += height) {
      const int64_t end = std::min(top + height, rows);
      for (int64_t row = top; row < end; ++row)
        extremes[row - top] = fold_row<Fold>(block.row_as<const T>(row), columns);
      for (int64_t row = top; row < end; ++row)
        positions[row] = position_of(extremes[row - top], block.row_as<const T>(row), columns);
    }
  }

  static HWY_INLINE auto beats(V challenger, V holder) {
    if constexpr (hwy::IsFloat<T>()) {
      const auto loses = is_greatest ? challenger <= holder : challenger >= holder;
      return hn::Not(hn::Or(loses, hn::IsNaN(holder)));
    } else {
      return is_greatest ? challenger > holder : challenger < holder;
    }
  }

  static void down_columns(const ColumnSearch& given) {
    const ColumnSearch search = given;
    auto* winners = reinterpret_cast<T*>(search.winners);
    // The row of a winner among these rows, or -1 for an earlier one.
    auto* ranks = reinterpret_cast<Rank*>(search.scratch);
    const bool begins = search.rows.first == 0;
    for (int64_t top = 0; top < search.rows.count; top += 4) {
      const int64_t end = std::min(top + 4, search.rows.count);
      const auto challenge = [&](int64_t at, auto... count) HWY_ATTR {
        const auto line = [&](int64_t row) HWY_ATTR {
          return Source::load(search.block.row_as<const T>(row) + at, count...);
        };
        V winner = begins && top == 0 ? line(0) : hn::LoadU(D(), winners + at);
        auto rank = top == 0 ? hn::Set(Ranks(), begins ? 0 : -1) : hn::LoadU(Ranks(), ranks + at);
        for (int64_t row = top; row < end; ++row) {
          const V challenger = line(row);
          const auto wins = beats(challenger, winner);
          winner = hn::IfThenElse(wins, challenger, winner);
          rank = hn::IfThenElse(hn::RebindMask(Ranks(), wins),
                                hn::Set(Ranks(), static_cast<Rank>(row)), rank);
        }
        hn::StoreU(winner, D(), winners + at);
        hn::StoreU(rank, Ranks(), ranks + at);
      };
      int64_t at = 0;
      for (; at + lanes <= search.columns; at += lanes) challenge(at);
      if (at < search.columns) challenge(at, search.columns - at);
    }
    note_positions(search, ranks);
  }

  static HWY_INLINE void note_positions(const ColumnSearch& search, const Rank* ranks) {
    const hn::ScalableTag<int64_t> wide;
    for (int64_t at = 0; at < search.columns; at += hn::MaxLanes(wide)) {
      const auto rank = resize_lanes<int64_t>(load(wide, ranks + at));
      const auto position = rank + hn::Set(wide, search.rows.first);
      store(hn::IfNegativeThenElse(rank, load(wide, search.positions + at), position),
            search.positions + at);
    }
  }
};

/// True bytes tie, whatever their value, and the first that is wanted ends a search.
template <class Fold>
struct TruthSearch : Search<Fold, Truths> {
  static void along_rows(const ConstBlock& block, int64_t rows, int64_t columns,
                         int64_t* positions) {
    for (int64_t row = 0; row < rows; ++row) {
      const int64_t found = find_truth<std::is_same_v<Fold, Greatest>>(block.row(row), columns);
      positions[row] = found == columns ? 0 : found;
    }
  }
};

struct SearchFactory {
  template <Op op, DType dtype>
  static constexpr SearchKernels make() {
    using Fold = std::conditional_t<op == Op::Argmax, Greatest, Least>;
    using Kernels = std::conditional_t<dtype == DType::Bool, TruthSearch<Fold>,
                                       Search<Fold, Lanes<Lane<ElementOf<widened(dtype)>>>>>;
    return {Kernels::extreme, Kernels::along_rows, Kernels::down_columns};
  }
};

SearchKernels search_kernels(Op op, DType dtype) {
  return kernel_for<SearchKernels, SearchFactory, family::search>(op, dtype);
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(search_kernels, (Op op, DType dtype), (op, dtype))
