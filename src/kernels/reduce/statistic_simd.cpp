// The loops that apply the formulas of the statistics to tiles and to summaries.
#include <cmath>

#include "kernels/instantiate.hpp"
#include "kernels/reduce/statistic.hpp"

#include "kernels/reduce/statistic_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<double> doubles;
constexpr int64_t double_lanes = hn::MaxLanes(doubles);

/// The elements of one row. A fold fills every lane, with the two parts in turn if they are
/// complex.
template <class T>
struct RowTerms {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr int64_t lanes = hn::MaxLanes(D());

  const T* row;
  int64_t columns;
  bool has_pairs;

  HWY_INLINE int64_t count() const { return has_pairs ? columns / 2 : columns; }

  template <class Fold, class Function>
  HWY_INLINE V fold(Fold /*fold*/, const Function& function) const {
    const V identity = splat<V>(Fold::template identity<T>);
    std::array chains{identity, identity, identity, identity};
    int64_t index = 0;
    for (; index + (4 * lanes) <= columns; index += 4 * lanes) {
      for (int64_t chain = 0; chain < 4; ++chain) {
        const V term = function(hn::LoadU(D(), row + index + (chain * lanes)));
        chains[chain] = Fold::combine(chains[chain], term);
      }
    }
    V total =
        Fold::combine(Fold::combine(chains[0], chains[1]), Fold::combine(chains[2], chains[3]));
    for (; index < columns; index += lanes) {
      const V term = function(load_first(D(), row + index, columns - index));
      total =
          Fold::combine(total, hn::IfThenElse(hn::FirstN(D(), columns - index), term, identity));
    }
    const auto pair = fold_lanes<Fold, 2>(total);
    const V even = splat<V>(hn::GetLane(pair));
    const V odd = splat<V>(hn::ExtractLane(pair, 1));
    return has_pairs ? hn::OddEven(odd, even) : Fold::combine(even, odd);
  }
};

/// As many columns as a vector has lanes. A fold gives a lane for each.
template <class T>
struct StripTerms {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;

  ConstBlock strip;
  int64_t rows;

  HWY_INLINE int64_t count() const { return rows; }
  HWY_INLINE V at(int64_t row) const { return hn::LoadU(D(), strip.row_as<const T>(row)); }

  template <class Fold, class Function>
  HWY_INLINE V fold(Fold /*fold*/, const Function& function) const {
    V even = splat<V>(Fold::template identity<T>);
    V odd = even;
    for (int64_t row = 0; row + 2 <= rows; row += 2) {
      even = Fold::combine(even, function(at(row)));
      odd = Fold::combine(odd, function(at(row + 1)));
    }
    if (rows % 2 != 0) even = Fold::combine(even, function(at(rows - 1)));
    return Fold::combine(even, odd);
  }
};

/// Cuts a tile of `T` into strips one vector wide.
template <class T>
class Strips {
 public:
  using D = hn::ScalableTag<T>;
  static constexpr int64_t lanes = hn::MaxLanes(D());

  /// A last strip that is too narrow is copied, and padded with ones.
  HWY_INLINE StripTerms<T> at(const StatisticTile& tile, int64_t column) {
    const ConstBlock strip{.data = tile.block.data + (column * sizeof(T)),
                           .row_pitch = tile.block.row_pitch};
    const int64_t width = tile.columns - column;
    return {.strip = width >= lanes ? strip : padded(strip, tile.rows, width), .rows = tile.rows};
  }

 private:
  HWY_NOINLINE ConstBlock padded(const ConstBlock& strip, int64_t rows, int64_t width) {
    for (int64_t row = 0; row < rows; ++row) {
      const auto elements = hn::LoadNOr(hn::Set(D(), 1), D(), strip.row_as<const T>(row), width);
      hn::StoreU(elements, D(), padded_.data() + (row * lanes));
    }
    return {.data = reinterpret_cast<const std::byte*>(padded_.data()),
            .row_pitch = lanes * sizeof(T)};
  }

  std::array<T, tallest_strip * lanes> padded_;
};

HWY_INLINE WideSummary load_summary(const Summaries& summaries, int64_t index) {
  return {.centre = hn::LoadU(doubles, summaries.centres + index),
          .spread = hn::LoadU(doubles, summaries.spreads + index)};
}

HWY_INLINE void store_summary(WideSummary summary, const Summaries& summaries, int64_t index) {
  store(summary.centre, summaries.centres + index);
  store(summary.spread, summaries.spreads + index);
}

template <class V>
HWY_INLINE void store_strip(const TileSummary<V>& summary, const Summaries& out, int64_t index) {
  const auto& [centre, residue, spread] = summary;
  if constexpr (is_single<V>) {
    store_summary({hn::PromoteLowerTo(doubles, centre) + hn::PromoteLowerTo(doubles, residue),
                   hn::PromoteLowerTo(doubles, spread)},
                  out, index);
    store_summary({hn::PromoteUpperTo(doubles, centre) + hn::PromoteUpperTo(doubles, residue),
                   hn::PromoteUpperTo(doubles, spread)},
                  out, index + double_lanes);
  } else {
    store_summary({centre + residue, spread}, out, index);
  }
}

template <class V>
HWY_INLINE void store_first(const TileSummary<V>& summary, const Summaries& out, int64_t index) {
  const double centre = hn::GetLane(summary.centre);
  out.centres[index] = centre + hn::GetLane(summary.residue);
  out.spreads[index] = hn::GetLane(summary.spread);
}

template <class Formula, class T>
void along_rows(const StatisticTile& tile, const Summaries& out) {
  const hn::ScalableTag<T> d;
  for (int64_t row = 0; row < tile.rows; ++row) {
    const RowTerms<T> terms{tile.block.row_as<const T>(row), tile.columns, tile.parts == 2};
    const auto summary = Formula::summarise(terms, tile.order);
    store_first(summary, out, row * tile.parts);
    if (!terms.has_pairs) continue;
    const decltype(summary) imag{hn::Reverse2(d, summary.centre), hn::Reverse2(d, summary.residue),
                                 hn::Reverse2(d, summary.spread)};
    store_first(imag, out, (2 * row) + 1);
  }
}

template <class Formula, class T>
void down_columns(const StatisticTile& tile, const Summaries& out) {
  Strips<T> strips;
  for (int64_t column = 0; column < tile.columns; column += strips.lanes) {
    store_strip(Formula::summarise(strips.at(tile, column), tile.order), out, column);
  }
}

template <class Formula>
void merge(const Summaries& totals, const Summaries& next, int64_t size, const Merger& merger) {
  for (int64_t at = 0; at < size; at += double_lanes) {
    store_summary(Formula::merge(load_summary(totals, at), load_summary(next, at), merger), totals,
                  at);
  }
}

template <class Formula>
void join_parts(const Summaries& totals, int64_t size) {
  for (int64_t at = 0; at < size; at += double_lanes) {
    const auto centres =
        load(doubles, reinterpret_cast<std::complex<double>*>(totals.centres) + at);
    const auto spreads =
        load(doubles, reinterpret_cast<std::complex<double>*>(totals.spreads) + at);
    store_summary(Formula::join({centres.real, spreads.real}, {centres.imag, spreads.imag}), totals,
                  at);
  }
}

template <class Formula>
void finish(const Summaries& totals, int64_t size, double count, const Statistic& statistic) {
  for (int64_t at = 0; at < size; at += double_lanes) {
    store(Formula::finish(load_summary(totals, at), count, statistic), totals.spreads + at);
  }
}

template <class Formula, class T>
StatisticKernels kernels_of() {
  StatisticKernels kernels{.dtype = dtype_of<T>,
                           .along_rows = along_rows<Formula, Lane<T>>,
                           .down_columns = down_columns<Formula, Lane<T>>,
                           .merge = merge<Formula>,
                           .join_parts = nullptr,
                           .finish = finish<Formula>};
  if constexpr (is_complex_element<T>) kernels.join_parts = join_parts<Formula>;
  return kernels;
}

template <Op op, class T>
StatisticKernels kernels_for_order(double order) {
  if constexpr (op == Op::ReduceVar) {
    return kernels_of<Variance, T>();
  } else if constexpr (op == Op::ReduceLogsumexp) {
    return kernels_of<Logsumexp, T>();
  } else {
    static_assert(op == Op::ReduceNorm);
    if (order == 1) return kernels_of<FoldedNorm<Sum>, Lane<T>>();
    if (order == 2) return kernels_of<EuclideanNorm, T>();
    if (!std::isinf(order)) return kernels_of<PowerNorm, Lane<T>>();
    return order > 0 ? kernels_of<FoldedNorm<Largest>, Lane<T>>()
                     : kernels_of<FoldedNorm<Least>, Lane<T>>();
  }
}

using Chooser = StatisticKernels (*)(double order);

struct StatisticFactory {
  template <Op op, DType dtype>
  static constexpr Chooser make() {
    constexpr DType computed = is_complex(dtype) ? dtype : widened(whole_row(op, dtype).output);
    return kernels_for_order<op, ElementOf<computed>>;
  }
};

StatisticKernels statistic_kernels(const Capability& row, const Statistic& statistic) {
  return kernel_for<Chooser, StatisticFactory, family::statistic>(row.op,
                                                                  row.dtype)(statistic.order);
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(statistic_kernels, (const Capability& row, const Statistic& statistic),
             (row, statistic))
