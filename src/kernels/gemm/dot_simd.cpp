// The dot kernels.
#include "kernels/gemm/gemv.hpp"

#include "kernels/instantiate.hpp"
#include "kernels/reduce/fold_inl.hpp"
#include "kernels/simd/stored_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

// A rule has the `Element` of the operands, of which it takes `width` at a time; `load`, which may
// be told to stop short; `add` and `join`, on a `Total` that starts as `zero()`; and `finish`, for
// as many totals as a vector has lanes.

template <class T>
struct SumOfLanes {
  using D = hn::ScalableTag<T>;
  using Total = hn::Vec<D>;
  static constexpr int64_t parts = 1;

  static HWY_INLINE Total zero() { return hn::Zero(D()); }
  static HWY_INLINE Total add(Total sum, Total left, Total right) {
    return hn::MulAdd(left, right, sum);
  }
  static HWY_INLINE Total join(Total first, Total second) { return first + second; }

  /// Sums the lanes of all the totals at once, each by the same tree.
  static HWY_INLINE void finish(Total* totals, int64_t count, std::byte* results) {
    int64_t live = count;
    for (int64_t width = hn::MaxLanes(D()); width > 1; width /= 2, live = (live + 1) / 2) {
      for (int64_t pair = 0; 2 * pair < live; ++pair) {
        const Total lower = totals[2 * pair];
        const Total upper = totals[std::min((2 * pair) + 1, live - 1)];
        totals[pair] = hn::ConcatEven(D(), upper, lower) + hn::ConcatOdd(D(), upper, lower);
      }
    }
    store_first(totals[0], D(), reinterpret_cast<T*>(results), count);
  }
};

template <class Source>
struct RealRule : SumOfLanes<hn::TFromD<typename Source::D>> {
  using Element = typename Source::Element;
  static constexpr int64_t width = hn::MaxLanes(typename Source::D());

  static HWY_INLINE auto load(const Element* first, auto... count) {
    return Source::load(first, count...);
  }
  static HWY_INLINE auto broadcast(const Element* element) {
    return hn::BroadcastLane<0>(Source::load(element, 1));
  }
  /// The lanes of a total, each as a sum of its own.
  template <class V>
  static HWY_INLINE V lanes_of(V total) {
    return total;
  }
};

template <class Byte>
struct ByteRule : SumOfLanes<std::int32_t> {
  using Element = Byte;
  using Words = hn::ScalableTag<std::int16_t>;
  using Narrow = hn::Rebind<Byte, Words>;
  static constexpr int64_t width = hn::MaxLanes(Words());

  static HWY_INLINE auto load(const Byte* first) {
    return hn::PromoteTo(Words(), hn::LoadU(Narrow(), first));
  }
  static HWY_INLINE auto load(const Byte* first, int64_t count) {
    return hn::PromoteTo(Words(), load_part(Narrow(), first, count));
  }
  static HWY_INLINE Total add(Total sum, hn::Vec<Words> left, hn::Vec<Words> right) {
    return sum + hn::WidenMulPairwiseAdd(D(), left, right);
  }
};

/// Sums the products of like parts and of unlike parts apart, and combines them at the end.
template <class T>
struct ComplexRule : RealRule<Lanes<T>> {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  using Total = Complex<V>;
  static constexpr int64_t parts = 2;

  static HWY_INLINE Total zero() { return {hn::Zero(D()), hn::Zero(D())}; }
  static HWY_INLINE Total add(Total sum, V left, V right) {
    return {hn::MulAdd(left, right, sum.real),
            hn::MulAdd(left, hn::Reverse2(D(), right), sum.imag)};
  }
  static HWY_INLINE Total join(Total first, Total second) {
    return {first.real + second.real, first.imag + second.imag};
  }
  static HWY_INLINE void finish(const Total* totals, int64_t count, std::byte* results) {
    for (int64_t row = 0; row < count; ++row)
      store(fold_lanes<Sum, 2>(lanes_of(totals[row])), reinterpret_cast<T*>(results) + (2 * row));
  }
  static HWY_INLINE V broadcast(const T* element) {
    return hn::OddEven(hn::Set(D(), element[1]), hn::Set(D(), element[0]));
  }
  static HWY_INLINE V lanes_of(Total total) {
    const auto [like, unlike] = total;
    return hn::OddEven(unlike + hn::Reverse2(D(), unlike), like - hn::Reverse2(D(), like));
  }
};

/// Of some rows with one vector, which they load together.
template <class Rule, int64_t rows, class Element>
HWY_INLINE void dot(const ConstBlock& lefts, const Element* right, int64_t count,
                    typename Rule::Total* totals) {
  constexpr int64_t width = Rule::width;
  std::array<std::array<typename Rule::Total, 4>, rows> sums;
  HWY_UNROLL(4)
  for (auto& chains : sums) chains = {Rule::zero(), Rule::zero(), Rule::zero(), Rule::zero()};
  const auto add = [&](int64_t chain, const auto& load) HWY_ATTR {
    const auto factors = load(right);
    HWY_UNROLL(4)
    for (int64_t row = 0; row < rows; ++row)
      sums[row][chain] =
          Rule::add(sums[row][chain], load(lefts.row_as<Element const>(row)), factors);
  };
  const auto from = [](int64_t at) {
    return [at](const Element* x) HWY_ATTR { return Rule::load(x + at); };
  };
  int64_t at = 0;
  for (; at + (4 * width) <= count; at += 4 * width) {
    add(0, from(at));
    add(1, from(at + width));
    add(2, from(at + (2 * width)));
    add(3, from(at + (3 * width)));
  }
  for (; at + width <= count; at += width) add(0, from(at));
  if (count < width) {
    add(1, [&](const Element* x) HWY_ATTR { return Rule::load(x, count); });
  } else if (at < count) {
    // The last vector overlaps the one before it.
    const auto is_counted =
        hn::FirstN(hn::DFromV<decltype(Rule::load(right))>(), at + width - count);
    add(1, [&](const Element* x)
               HWY_ATTR { return hn::IfThenZeroElse(is_counted, Rule::load(x + count - width)); });
  }
  HWY_UNROLL(4)
  for (int64_t row = 0; row < rows; ++row)
    totals[row] =
        Rule::join(Rule::join(sums[row][0], sums[row][1]), Rule::join(sums[row][2], sums[row][3]));
}

template <class Rule>
HWY_FLATTEN void dots(const ConstBlock& first, const ConstBlock& second, int64_t rows,
                      int64_t columns, std::byte* results) {
  using Element = const typename Rule::Element;
  constexpr int64_t group = hn::MaxLanes(typename Rule::D());
  constexpr int64_t together =
      std::min<int64_t>((HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM ? 4 : 2) / Rule::parts, group);
  constexpr int64_t result_bytes = Rule::parts * sizeof(hn::TFromD<typename Rule::D>);
  const ConstBlock lefts = first.row_pitch == 0 ? second : first;
  const ConstBlock rights = first.row_pitch == 0 ? first : second;
  const int64_t length = columns * Rule::parts;
  std::array<typename Rule::Total, group> totals;
  for (int64_t top = 0; top < rows; top += group) {
    const int64_t count = std::min(group, rows - top);
    int64_t row = 0;
    for (; together > 1 && rights.row_pitch == 0 && row + together <= count; row += together)
      dot<Rule, together>(lefts.from(top + row, 0), rights.row_as<Element>(0), length,
                          &totals[row]);
    for (; row < count; ++row)
      dot<Rule, 1>(lefts.from(top + row, 0), rights.row_as<Element>(top + row), length,
                   &totals[row]);
    Rule::finish(totals.data(), count, results + (top * result_bytes));
  }
}

/// Adds a few rows in one sweep. Memory serves about eight such streams at its best rate. Returns
/// what they add to the last vector, if that overlaps or is partial: a store would keep it waiting.
template <class Rule, int64_t rows>
HWY_INLINE auto add_rows(const typename Rule::Element* factors, const ConstBlock& right,
                         int64_t count, hn::TFromD<typename Rule::D>* sums) {
  const typename Rule::D d;
  std::array<hn::Vec<decltype(d)>, rows> factors_of_rows;
  for (int64_t row = 0; row < rows; ++row)
    factors_of_rows[row] = Rule::broadcast(factors + (row * Rule::parts));
  const auto total_at = [&](int64_t at, auto... rest) HWY_ATTR {
    auto total = Rule::zero();
    HWY_UNROLL(8)
    for (int64_t row = 0; row < rows; ++row) {
      total = Rule::add(total,
                        Rule::load(right.row_as<const typename Rule::Element>(row) + at, rest...),
                        factors_of_rows[row]);
    }
    return Rule::lanes_of(total);
  };
  // Short rows are one stream, which this order would hide from the CPU's prefetcher.
  const bool looks_ahead = right.row_pitch < 2048;
  int64_t at = 0;
  for (; at + Rule::width <= count; at += Rule::width) {
    for (int64_t row = 0; looks_ahead && row < rows; ++row)
      __builtin_prefetch(right.row_as<const typename Rule::Element>(2 * rows) + (at * rows) +
                         (row * Rule::width));
    hn::StoreU(hn::LoadU(d, sums + at) + total_at(at), d, sums + at);
  }
  if (at == count) return hn::Zero(d);
  return at == 0 ? total_at(0, count) : total_at(count - Rule::width);
}

template <class Rule>
void column_dots(const std::byte* factors, const ConstBlock& right, int64_t rows, int64_t columns,
                 std::byte* results) {
  constexpr int64_t group = 8 / Rule::parts;
  const typename Rule::D d;
  const auto* first = reinterpret_cast<const typename Rule::Element*>(factors);
  auto* sums = reinterpret_cast<hn::TFromD<decltype(d)>*>(results);
  const int64_t count = columns * Rule::parts;
  const int64_t whole = count / Rule::width * Rule::width;
  std::fill_n(sums, whole, 0);
  auto last = hn::Zero(d);
  int64_t row = 0;
  for (; row + group <= rows; row += group)
    last += add_rows<Rule, group>(first + (row * Rule::parts), right.from(row, 0), count, sums);
  for (; row < rows; ++row)
    last += add_rows<Rule, 1>(first + (row * Rule::parts), right.from(row, 0), count, sums);
  if (whole == count) return;
  store_part(whole == 0 ? last : hn::SlideDownLanes(d, last, whole + Rule::width - count), d,
             sums + whole, count - whole);
}

template <class T>
constexpr auto dot_rule_of() {
  constexpr DType dtype = dtype_of<T>;
  if constexpr (is_complex(dtype)) {
    return std::type_identity<ComplexRule<Lane<T>>>();
  } else if constexpr (dtype != widened(dtype)) {
    return std::type_identity<RealRule<HalfLanes<dtype>>>();
  } else if constexpr (sizeof(T) == 1) {
    return std::type_identity<ByteRule<T>>();
  } else {
    return std::type_identity<RealRule<Lanes<ElementOf<unsigned_of(dtype)>>>>();
  }
}

template <class T>
using DotRule = typename decltype(dot_rule_of<T>())::type;

ColumnDotKernel column_dot_kernel(DType operand) {
  constexpr DTypeSet words{DType::I32, DType::U32};
  return kernel_for<ColumnDotKernel, Op::DotGeneral, words | dtypes::floats | dtypes::complexes>(
      operand, []<class T>() { return column_dots<DotRule<T>>; });
}

DotKernel dot_kernel(DType operand) {
  // Every wider integer, and bool, is summed in one of these.
  if (operand == DType::U32 || operand == DType::U64) {
    return kernel_for<DotKernel, Op::DotGeneral, DType::I64>([&] {
      return operand == DType::U32 ? dots<DotRule<std::uint32_t>> : dots<DotRule<std::uint64_t>>;
    });
  }
  constexpr DTypeSet bytes{DType::I8, DType::U8};
  return kernel_for<DotKernel, Op::DotGeneral, bytes | dtypes::floats | dtypes::complexes>(
      operand, []<class T>() { return dots<DotRule<T>>; });
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(column_dot_kernel, (DType operand), (operand))
TENON_EXPORT(dot_kernel, (DType operand), (operand))
