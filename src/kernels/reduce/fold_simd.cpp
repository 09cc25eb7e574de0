// The fold kernels.
#include <algorithm>

#include "kernels/instantiate.hpp"
#include "kernels/reduce/fold.hpp"

#include "kernels/reduce/fold_inl.hpp"
#include "kernels/simd/stored_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

// Any byte but 0 is true, and these give 1 for it.

struct AnyTrue {
  template <class T>
  static constexpr T identity = 0;
  template <class V>
  static HWY_INLINE V combine(V a, V b) {
    return hn::Min(hn::Or(a, b), splat<V>(1));
  }
};

struct AllTrue : Least {
  template <class T>
  static constexpr T identity = 1;
};

/// `T` is real, or complex if the fold treats both parts alike.
template <class Fold, class T, class Source = Lanes<Lane<T>>>
struct VectorFold {
  using Part = Lane<T>;
  using Element = typename Source::Element;
  using D = typename Source::D;
  static constexpr int64_t parts = is_complex_element<T> ? 2 : 1;
  static constexpr int64_t lanes = hn::MaxLanes(D());

  static void along_rows(const ConstBlock& block, int64_t rows, int64_t columns, std::byte* out) {
    for (int64_t row = 0; row < rows; ++row) {
      const auto* elements = block.row_as<const Element>(row);
      Part* total = reinterpret_cast<Part*>(out) + (row * parts);
      if constexpr (parts == 1) {
        *total = fold_row<Fold, Element, Source>(elements, columns);
      } else {
        store(fold_lanes<Fold, parts>(fold_vectors<Fold>(elements, columns * parts)), total);
      }
    }
  }

  static void down_columns(const ConstBlock& block, int64_t rows, int64_t columns, std::byte* out) {
    const int64_t count = columns * parts;
    auto* totals = reinterpret_cast<Part*>(out);
    std::fill_n(totals, count, Fold::template identity<Part>);
    if (count < lanes) {
      into(block, rows, columns, {.data = out});
      return;
    }
    // Four rows at a time shorten each sum. The last vector overlaps the one before it, so it is
    // computed first and stored last.
    int64_t row = 0;
    for (; row + 4 <= rows; row += 4) {
      const ConstBlock four = block.from(row, 0);
      const auto last = add_four(four, totals, count - lanes);
      for (int64_t at = 0; at < count - lanes; at += lanes) {
        hn::StoreU(add_four(four, totals, at), D(), totals + at);
      }
      hn::StoreU(last, D(), totals + count - lanes);
    }
    if (row < rows) into(block.from(row, 0), rows - row, columns, {.data = out});
  }

  static HWY_INLINE auto add_four(const ConstBlock& four, const Part* totals, int64_t at) {
    const auto line = [&](int64_t row)
                          HWY_ATTR { return Source::load(four.row_as<const Element>(row) + at); };
    const auto upper = Fold::combine(line(0), line(1));
    const auto lower = Fold::combine(line(2), line(3));
    return Fold::combine(hn::LoadU(D(), totals + at), Fold::combine(upper, lower));
  }

  static HWY_NOINLINE void into(const ConstBlock& block, int64_t rows, int64_t columns,
                                const Block& totals) {
    const int64_t count = columns * parts;
    for (int64_t row = 0; row < rows; ++row) {
      const auto* elements = block.row_as<const Element>(row);
      Part* total = totals.row_as<Part>(row);
      int64_t at = 0;
      for (; at + lanes <= count; at += lanes) {
        hn::StoreU(Fold::combine(hn::LoadU(D(), total + at), Source::load(elements + at)), D(),
                   total + at);
      }
      if (const int64_t rest = count - at; rest != 0) {
        store_part(
            Fold::combine(load_part(D(), total + at, rest), Source::load(elements + at, rest)), D(),
            total + at, rest);
      }
    }
  }
};

/// Along a row, it stops at the first element that settles the result.
template <class Fold>
struct TruthFold : VectorFold<Fold, std::uint8_t> {
  static void along_rows(const ConstBlock& block, int64_t rows, int64_t columns, std::byte* out) {
    constexpr bool settles = Fold::template identity<std::uint8_t> == 0;
    for (int64_t row = 0; row < rows; ++row) {
      const bool is_found = find_truth<settles>(block.row(row), columns) < columns;
      out[row] = std::byte{is_found == settles};
    }
  }
};

/// The sum of bools, in i64.
struct TrueCount {
  using D = hn::ScalableTag<std::uint8_t>;
  static constexpr int64_t lanes = hn::MaxLanes(D());

  static void along_rows(const ConstBlock& block, int64_t rows, int64_t columns, std::byte* out) {
    const auto count_in = [](auto bytes)
                              HWY_ATTR { return hn::CountTrue(D(), bytes != hn::Zero(D())); };
    for (int64_t row = 0; row < rows; ++row) {
      const auto* bools = block.row_as<const std::uint8_t>(row);
      std::size_t count = 0;
      int64_t at = 0;
      for (; at + lanes <= columns; at += lanes) count += count_in(hn::LoadU(D(), bools + at));
      if (at < columns) count += count_in(load_part(D(), bools + at, columns - at));
      reinterpret_cast<std::uint64_t*>(out)[row] = count;
    }
  }

  /// Counts in bytes, for as many rows as a byte can count.
  static void down_columns(const ConstBlock& block, int64_t rows, int64_t columns, std::byte* out) {
    constexpr int64_t most_rows = 128;
    std::array<std::uint8_t, 4096> counts;
    auto* totals = reinterpret_cast<std::uint64_t*>(out);
    std::fill_n(totals, columns, 0);
    for (int64_t left = 0; left < columns; left += std::ssize(counts)) {
      const int64_t width = std::min(std::ssize(counts), columns - left);
      for (int64_t top = 0; top < rows; top += most_rows) {
        VectorFold<Sum, std::uint8_t, Truths>::down_columns(
            block.from(top, left), std::min(most_rows, rows - top), width,
            reinterpret_cast<std::byte*>(counts.data()));
        for (int64_t column = 0; column < width; ++column) totals[left + column] += counts[column];
      }
    }
  }
};

template <class T>
struct ComplexProduct {
  static void along_rows(const ConstBlock& block, int64_t rows, int64_t columns, std::byte* out) {
    down_columns(block.transposed(), columns, rows, out);
  }

  static void down_columns(const ConstBlock& block, int64_t rows, int64_t columns, std::byte* out) {
    std::fill_n(reinterpret_cast<T*>(out), columns, T(1));
    into(block, rows, columns, {.data = out});
  }

  static void into(const ConstBlock& block, int64_t rows, int64_t columns, const Block& totals) {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column) {
        totals.row_as<T>(row)[column] *= *block.from(row, column).row_as<const T>(0);
      }
    }
  }
};

/// The greatest or least of some bools is that of their bytes.
template <DType dtype>
using Ordered = Lane<ElementOf<widened(dtype)>>;

struct FoldFactory {
  template <class Kernels>
  static constexpr FoldKernels kernels{.along_rows = Kernels::along_rows,
                                       .down_columns = Kernels::down_columns,
                                       .into = Kernels::into};

  template <Op op, DType dtype>
  static constexpr auto make() {
    constexpr Capability row = whole_row(op, dtype);
    using Total = ElementOf<unsigned_of(
        widened(is_integer(dtype) && is_integer(row.output) ? dtype : row.output))>;
    if constexpr (op == Op::ReduceAny || (op == Op::ReduceMax && dtype == DType::Bool)) {
      return kernels<TruthFold<AnyTrue>>;
    } else if constexpr (op == Op::ReduceAll || (op == Op::ReduceMin && dtype == DType::Bool)) {
      return kernels<TruthFold<AllTrue>>;
    } else if constexpr (op == Op::ReduceMax || op == Op::MaxPool) {
      return kernels<VectorFold<Greatest, Ordered<dtype>>>;
    } else if constexpr (op == Op::ReduceMin) {
      return kernels<VectorFold<Least, Ordered<dtype>>>;
    } else if constexpr (op == Op::ReduceProd && row.engine == Engine::Scalar) {
      return kernels<ComplexProduct<Total>>;
    } else if constexpr (op == Op::ReduceProd) {
      static_assert(!is_complex(dtype));
      return kernels<VectorFold<Product, Total>>;
    } else {
      static_assert(op == Op::ReduceSum || op == Op::ReduceMean || op == Op::AveragePool);
      return kernels<VectorFold<Sum, Total>>;
    }
  }
};

FoldKernels fold_kernels(Op op, DType dtype) {
  if (family::pool.contains(op))
    return kernel_for<FoldKernels, FoldFactory, family::pool>(op, dtype);
  return kernel_for<FoldKernels, FoldFactory, family::fold>(op, dtype);
}

template <DType dtype>
std::optional<FoldKernels> find_half_fold(Op op) {
  const auto of = []<class Fold>(Fold) {
    return FoldFactory::kernels<VectorFold<Fold, float, HalfLanes<dtype>>>;
  };
  if (op == Op::ReduceSum || op == Op::ReduceMean) return of(Sum());
  if (op == Op::ReduceMax) return of(Greatest());
  if (op == Op::ReduceMin) return of(Least());
  return {};
}

/// A source in which the identity of a fold stands for NaN.
template <class Fold, class Source>
struct WithoutNan : Source {
  template <class... Count>
  static HWY_INLINE auto load(const typename Source::Element* first, Count... count) {
    const auto x = Source::load(first, count...);
    using V = std::remove_const_t<decltype(x)>;
    return hn::IfThenElse(hn::IsNaN(x), splat<V>(Fold::template identity<hn::TFromV<V>>), x);
  }
};

template <class Source>
FoldKernels skipping_fold(Op op) {
  const auto of = []<class Fold>(Fold) {
    using T = hn::TFromD<typename Source::D>;
    return FoldFactory::kernels<VectorFold<Fold, T, WithoutNan<Fold, Source>>>;
  };
  if (op == Op::ReduceMax) return of(OfNumbers<Greatest>());
  if (op == Op::ReduceMin) return of(OfNumbers<Least>());
  return op == Op::ReduceSum ? of(Sum()) : of(Product());
}

FoldKernels skipping_fold_kernels(Op op, DType dtype) {
  return kernel_for<FoldKernels, Op::ReduceSum, wide_floats>(
      dtype, [&]<class T>() { return skipping_fold<Lanes<T>>(op); });
}

/// Narrow integers as the source of a fold in 64 bits.
template <class T>
struct IntegerLanes {
  using Element = T;
  using D = hn::ScalableTag<std::uint64_t>;
  using Narrow = hn::Rebind<T, D>;

  static HWY_INLINE hn::Vec<D> load(const T* first) {
    return resize_lanes<std::uint64_t>(hn::LoadU(Narrow(), first));
  }
  static HWY_INLINE hn::Vec<D> load(const T* first, int64_t count) {
    return resize_lanes<std::uint64_t>(load_part(Narrow(), first, count));
  }
};

template <class T>
constexpr FoldKernels integer_sum =
    FoldFactory::kernels<VectorFold<Sum, std::uint64_t, IntegerLanes<T>>>;

std::optional<FoldKernels> widening_fold_kernels(Op op, DType dtype) {
  constexpr DTypeSet narrow{DType::Bool, DType::I8,  DType::I16, DType::I32,
                            DType::U8,   DType::U16, DType::U32};
  using Found = std::optional<FoldKernels>;
  return kernel_for<Found, Op::ReduceMax, narrow | dtypes::halves>(dtype, [&]<class T>() -> Found {
    if constexpr (dtypes::halves.contains(dtype_of<T>)) {
      return find_half_fold<dtype_of<T>>(op);
    } else if (op != Op::ReduceSum) {
      return {};
    } else if constexpr (std::is_same_v<T, bool>) {
      return FoldKernels{TrueCount::along_rows, TrueCount::down_columns, nullptr};
    } else {
      return integer_sum<T>;
    }
  });
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(fold_kernels, (Op op, DType dtype), (op, dtype))
TENON_EXPORT(skipping_fold_kernels, (Op op, DType dtype), (op, dtype))
TENON_EXPORT(widening_fold_kernels, (Op op, DType dtype), (op, dtype))
