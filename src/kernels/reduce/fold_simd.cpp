// The fold and search kernels.
#include <algorithm>

#include "kernels/instantiate.hpp"
#include "kernels/reduce/fold.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/reduce/fold_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/reduce/fold_inl.hpp"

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

template <class Fold>
struct CombineTwo {
  template <class V>
  static HWY_INLINE V apply(V total, V value) {
    return Fold::combine(total, value);
  }
};

/// `T` is real, or complex if the fold treats both parts alike.
template <class Fold, class T>
struct VectorFold {
  using Part = Lane<T>;
  static constexpr int64_t parts = is_complex_element<T> ? 2 : 1;

  static void along_rows(const ConstBlock& block, int64_t rows, int64_t columns, std::byte* out) {
    for (int64_t row = 0; row < rows; ++row) {
      const auto* elements = block.row_as<const Part>(row);
      Part* total = reinterpret_cast<Part*>(out) + (row * parts);
      if constexpr (parts == 1) {
        *total = fold_row<Fold>(elements, columns);
      } else {
        store(fold_lanes<Fold, parts>(fold_vectors<Fold>(elements, columns * parts)), total);
      }
    }
  }

  static void down_columns(const ConstBlock& block, int64_t rows, int64_t columns, std::byte* out) {
    const hn::ScalableTag<Part> d;
    constexpr int64_t lanes = hn::MaxLanes(d);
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
        hn::StoreU(add_four(four, totals, at), d, totals + at);
      }
      hn::StoreU(last, d, totals + count - lanes);
    }
    if (row < rows) into(block.from(row, 0), rows - row, columns, {.data = out});
  }

  static HWY_INLINE auto add_four(const ConstBlock& four, const Part* totals, int64_t at) {
    const hn::ScalableTag<Part> d;
    const auto upper = Fold::combine(hn::LoadU(d, four.row_as<const Part>(0) + at),
                                     hn::LoadU(d, four.row_as<const Part>(1) + at));
    const auto lower = Fold::combine(hn::LoadU(d, four.row_as<const Part>(2) + at),
                                     hn::LoadU(d, four.row_as<const Part>(3) + at));
    return Fold::combine(hn::LoadU(d, totals + at), Fold::combine(upper, lower));
  }

  static HWY_NOINLINE void into(const ConstBlock& block, int64_t rows, int64_t columns,
                                const Block& totals) {
    for (int64_t row = 0; row < rows; ++row) {
      const std::array<const void*, 2> operands{totals.row(row), block.row(row)};
      VectorRow<CombineTwo<Fold>, Part, Part, Part>::run(operands.data(), totals.row(row),
                                                         columns * parts);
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

template <class Fold, class T>
int64_t search(const std::byte* elements, int64_t count) {
  const hn::ScalableTag<T> d;
  constexpr int64_t lanes = hn::MaxLanes(d);
  const auto* row = reinterpret_cast<const T*>(elements);
  const T extreme = fold_row<Fold>(row, count);
  int64_t index = 0;
  for (; index + lanes <= count; index += lanes) {
    const auto values = hn::LoadU(d, row + index);
    // NOLINTNEXTLINE(misc-redundant-expression): finds NaN, which Highway's != does not
    const auto found = hn::Or(values == hn::Set(d, extreme), hn::Not(values == values));
    if (!hn::AllFalse(d, found)) return index + hn::FindKnownFirstTrue(d, found);
  }
  while (row[index] != extreme && !std::isnan(row[index])) ++index;
  return index;
}

/// The first of the bools that is `wanted`, or 0 if none is. True bytes tie, whatever their value.
template <bool wanted>
int64_t search_truth(const std::byte* elements, int64_t count) {
  const hn::ScalableTag<std::uint8_t> d;
  constexpr int64_t lanes = hn::MaxLanes(d);
  const auto* row = reinterpret_cast<const std::uint8_t*>(elements);
  int64_t index = 0;
  for (; index + lanes <= count; index += lanes) {
    const auto is_false = hn::LoadU(d, row + index) == hn::Zero(d);
    const auto found = wanted ? hn::Not(is_false) : is_false;
    if (!hn::AllFalse(d, found)) return index + hn::FindKnownFirstTrue(d, found);
  }
  for (; index < count; ++index) {
    if ((row[index] != 0) == wanted) return index;
  }
  return 0;
}

/// The greatest or least of some bools is that of their bytes.
template <DType dtype>
using Ordered = Lane<ElementOf<widened(dtype)>>;

struct Maker {
  template <class Kernels>
  static constexpr FoldKernels kernels{.along_rows = Kernels::along_rows,
                                       .down_columns = Kernels::down_columns,
                                       .into = Kernels::into};

  template <Op op, DType dtype>
  static constexpr auto make() {
    constexpr Capability row = capability(op, dtype);
    using Total = ElementOf<unsigned_of(widened(row.output))>;
    constexpr bool is_search = op == Op::Argmax || op == Op::Argmin;
    if constexpr (is_search && dtype == DType::Bool) {
      return search_truth<op == Op::Argmax>;
    } else if constexpr (is_search) {
      return search<std::conditional_t<op == Op::Argmax, Greatest, Least>, Ordered<dtype>>;
    } else if constexpr (op == Op::ReduceMax || op == Op::MaxPool) {
      return kernels<VectorFold<Greatest, Ordered<dtype>>>;
    } else if constexpr (op == Op::ReduceAny) {
      return kernels<VectorFold<AnyTrue, std::uint8_t>>;
    } else if constexpr (op == Op::ReduceAll) {
      return kernels<VectorFold<AllTrue, std::uint8_t>>;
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

FoldKernels find_fold(Op op, DType dtype) {
  if (family::pool.contains(op)) return kernel_for<FoldKernels, Maker, family::pool>(op, dtype);
  return kernel_for<FoldKernels, Maker, family::fold>(op, dtype);
}

SearchKernel find_search(Op op, DType dtype) {
  return kernel_for<SearchKernel, Maker, family::search>(op, dtype);
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels {

HWY_EXPORT(find_fold);
HWY_EXPORT(find_search);

FoldKernels fold_kernels(Op op, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(find_fold)(op, dtype);
}

SearchKernel search_kernel(Op op, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(find_search)(op, dtype);
}

}  // namespace tenon::kernels
#endif
