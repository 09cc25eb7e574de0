// The kernels of cumulative sums and products. Floats are totalled in f64, so that a long f32 scan
// stays accurate.
#include <algorithm>

#include "kernels/instantiate.hpp"
#include "kernels/reduce/scan.hpp"

#include "kernels/reduce/fold_inl.hpp"
#include "kernels/simd/math_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

/// The type that totals `T`. Lanes under 32 bits are slow to permute.
template <class T>
using Total = std::conditional_t<std::is_floating_point_v<T>, double,
                                 std::conditional_t<sizeof(T) == 8, T, std::uint32_t>>;

template <class To, class V>
HWY_INLINE auto convert_lanes(V value) {
  using From = hn::TFromV<V>;
  if constexpr (std::is_integral_v<To> || sizeof(To) == sizeof(From)) {
    return resize_lanes<To>(value);
  } else if constexpr (sizeof(To) > sizeof(From)) {
    return hn::PromoteTo(Like<To, V>(), value);
  } else {
    return hn::DemoteTo(Like<To, V>(), value);
  }
}

/// The sum of numbers that are held as their logarithms.
struct LogSum {
  template <class T>
  static constexpr T identity = -std::numeric_limits<T>::infinity();
  /// It is long, and a scan has it in many places.
  template <class V>
  static HWY_NOINLINE V combine(V a, V b) {
    return logaddexp(a, b);
  }
  static double combine(double a, double b) {
    const hn::FixedTag<double, 1> d;
    return hn::GetLane(combine(hn::Set(d, a), hn::Set(d, b)));
  }
};

/// `T` is a real element, or with two `parts` a part of a complex one.
template <class Fold, class T, int64_t parts = 1>
class VectorScan {
 public:
  /// Regrouping many float factors could overflow where the running product does not.
  static constexpr bool keeps_order = std::is_same_v<Fold, Product> && std::is_floating_point_v<T>;

  static void start(std::byte* carries, int64_t count) {
    std::fill_n(reinterpret_cast<Wide*>(carries), count * parts, neutral);
  }

  static void chain(const std::byte* earlier, std::byte* carries, int64_t count) {
    auto* totals = reinterpret_cast<Wide*>(carries);
    for (int64_t index = 0; index < count * parts; ++index) {
      totals[index] = Fold::combine(reinterpret_cast<const Wide*>(earlier)[index], totals[index]);
    }
  }

  static void along_rows(const ScanTile& tile) {
    if (tile.columns <= 8 && tile.out.data != nullptr) return along_short_rows(tile);
    for (int64_t row = 0; row < tile.rows; ++row) {
      scan_row(tile.x.row_as<const T>(row), tile.out.row_as<T>(row), tile.columns * parts,
               reinterpret_cast<Wide*>(tile.carries) + (row * parts));
    }
  }

  static void down_columns(const ScanTile& tile) {
    auto* carries = reinterpret_cast<Wide*>(tile.carries);
    const int64_t count = tile.columns * parts;
    if (tile.columns <= few) return down_few_columns(tile);
    for (int64_t row = 0; row < tile.rows; ++row) {
      const auto* x = tile.x.row_as<const T>(row);
      auto* out = tile.out.row_as<T>(row);
      int64_t index = 0;
      for (; index + lanes <= count; index += lanes) {
        const V total = Fold::combine(hn::LoadU(D(), carries + index), load_wide(x + index));
        store(total, carries + index);
        store(convert_lanes<T>(total), out + index);
      }
      for (; index < count; ++index) {
        carries[index] = Fold::combine(carries[index], static_cast<Wide>(x[index]));
        out[index] = static_cast<T>(carries[index]);
      }
    }
  }

 private:
  using Wide = Total<T>;
  using D = hn::ScalableTag<Wide>;
  using V = hn::Vec<D>;
  using Unsigned = hn::RebindToUnsigned<D>;
  static constexpr int64_t lanes = hn::MaxLanes(D());
  static constexpr int64_t few = 4;
  /// Adding -0.0 changes no float, not even the sign of a zero.
  static constexpr Wide neutral =
      std::is_same_v<Fold, Sum> ? -Wide{0} : Fold::template identity<Wide>;

  static HWY_INLINE V load_wide(const T* x) { return convert_lanes<Wide>(load(D(), x)); }

  /// One element to a vector, and the carries in registers.
  static void down_few_columns(const ScanTile tile) {
    const hn::FixedTag<Wide, parts> d;
    auto* carries = reinterpret_cast<Wide*>(tile.carries);
    std::array<hn::Vec<decltype(d)>, few> totals{};
    const auto each_column = [&](const auto& action) HWY_ATTR {
      HWY_UNROLL(4)
      for (int64_t column = 0; column < few; ++column) {
        if (column < tile.columns) action(totals[column], column * parts);
      }
    };
    each_column([&](auto& total, int64_t at) HWY_ATTR { total = load(d, carries + at); });
    for (int64_t row = 0; row < tile.rows; ++row) {
      each_column([&](auto& total, int64_t at) HWY_ATTR {
        total =
            Fold::combine(total, convert_lanes<Wide>(load(d, tile.x.row_as<const T>(row) + at)));
        store(convert_lanes<T>(total), tile.out.row_as<T>(row) + at);
      });
    }
    each_column([&](auto& total, int64_t at) HWY_ATTR { store(total, carries + at); });
  }

  /// One element to a vector. Results are formed as those of `scan_row` are.
  static void along_short_rows(const ScanTile tile) {
    const hn::FixedTag<Wide, parts> d;
    for (int64_t row = 0; row < tile.rows; ++row) {
      Wide* const carry = reinterpret_cast<Wide*>(tile.carries) + (row * parts);
      auto offset = hn::LoadU(d, carry);
      auto local = hn::Set(d, neutral);
      if (keeps_order) std::swap(offset, local);
      for (int64_t at = 0; at < tile.columns * parts; at += parts) {
        local =
            Fold::combine(local, convert_lanes<Wide>(load(d, tile.x.row_as<const T>(row) + at)));
        store(convert_lanes<T>(Fold::combine(offset, local)), tile.out.row_as<T>(row) + at);
      }
      store(Fold::combine(offset, local), carry);
    }
  }

  static HWY_INLINE V repeated(const Wide* element) {
    return hn::OddEven(splat<V>(element[parts - 1]), splat<V>(element[0]));
  }

  /// Each lane takes its part of the last element of the `width` lanes that `first` starts.
  template <int64_t width>
  static HWY_INLINE V last_of(V value, hn::Vec<Unsigned> first) {
    const auto part = hn::And(hn::Iota(Unsigned(), 0), hn::Set(Unsigned(), parts - 1));
    const auto source = first + hn::Set(Unsigned(), width - parts) + part;
    return hn::TableLookupLanes(value, hn::IndicesFromVec(D(), source));
  }

  /// The upper half of each group of lanes takes in the total of the lower half. Unlike shifting,
  /// this keeps the rounded sums of terms that are not negative in order.
  template <int64_t half = parts>
  static HWY_INLINE V prefixes(V value) {
    if constexpr (half == lanes) {
      return value;
    } else {
      const auto lane = hn::Iota(Unsigned(), 0);
      const V lower = last_of<half>(value, hn::AndNot(hn::Set(Unsigned(), (2 * half) - 1), lane));
      const auto is_upper = hn::RebindMask(D(), hn::TestBit(lane, hn::Set(Unsigned(), half)));
      return prefixes<2 * half>(hn::IfThenElse(is_upper, Fold::combine(lower, value), value));
    }
  }

  /// Whether no product of these lanes can leave the range.
  static HWY_INLINE bool can_regroup(V value) {
    if constexpr (keeps_order) {
      static_assert(lanes <= 8);
      const V magnitude = hn::Abs(value);
      return hn::AllTrue(D(),
                         hn::And(magnitude > splat<V>(0x1p-120), magnitude < splat<V>(0x1p120)));
    } else {
      return true;
    }
  }

  /// Results are `offset` combined with a total that is local to the row, as `chain` needs.
  static HWY_INLINE void scan_row(const T* x, T* out, int64_t count, Wide* carry) {
    std::array<Wide, 2> offset{neutral, neutral};
    std::array<Wide, 2> local{neutral, neutral};
    std::copy_n(carry, parts, keeps_order ? local.data() : offset.data());
    for (int64_t index = 0; index < count;) {
      const V offsets = repeated(offset.data());
      V total = repeated(local.data());
      for (; index + lanes <= count && can_regroup(load_wide(x + index)); index += lanes) {
        const V within = prefixes(load_wide(x + index));
        const V results = Fold::combine(offsets, Fold::combine(total, within));
        if (out != nullptr) store(convert_lanes<T>(results), out + index);
        total = Fold::combine(total, last_of<lanes>(within, hn::Zero(Unsigned())));
      }
      local = {hn::GetLane(total), hn::ExtractLane(total, 1)};
      for (const int64_t end = std::min(index + lanes, count); index < end; ++index) {
        const int64_t part = index % parts;
        local[part] = Fold::combine(local[part], static_cast<Wide>(x[index]));
        if (out != nullptr) out[index] = static_cast<T>(Fold::combine(offset[part], local[part]));
      }
    }
    for (int64_t part = 0; part < parts; ++part) {
      carry[part] = Fold::combine(offset[part], local[part]);
    }
  }
};

template <class T>
struct ComplexProductScan {
  using Wide = std::complex<double>;

  static void start(std::byte* carries, int64_t count) {
    std::fill_n(reinterpret_cast<Wide*>(carries), count, Wide(1));
  }

  static void along_rows(const ScanTile& tile) {
    down_columns(
        {tile.x.transposed(), tile.out.transposed(), tile.columns, tile.rows, tile.carries});
  }

  static void down_columns(const ScanTile& tile) {
    auto* carries = reinterpret_cast<Wide*>(tile.carries);
    for (int64_t row = 0; row < tile.rows; ++row) {
      for (int64_t column = 0; column < tile.columns; ++column) {
        carries[column] *= Wide(*tile.x.from(row, column).row_as<const T>(0));
        *tile.out.from(row, column).row_as<T>(0) = T(carries[column]);
      }
    }
  }
};

struct ScanFactory {
  template <Op op, DType dtype>
  static constexpr ScanKernels make() {
    constexpr Capability row = whole_row(op, dtype);
    using T = ElementOf<unsigned_of(widened(is_integer(dtype) ? dtype : row.output))>;
    if constexpr (op == Op::CumulativeLogsumexp) {
      using Kernels = VectorScan<LogSum, ElementOf<widened(row.output)>>;
      return {Kernels::start, Kernels::along_rows, Kernels::down_columns, Kernels::chain};
    } else if constexpr (row.engine == Engine::Scalar) {
      using Kernels = ComplexProductScan<T>;
      static_assert(op == Op::CumulativeProd && is_complex(dtype));
      return {Kernels::start, Kernels::along_rows, Kernels::down_columns, nullptr};
    } else {
      static_assert(op == Op::CumulativeSum || !is_complex(dtype));
      using Fold = std::conditional_t<op == Op::CumulativeSum, Sum, Product>;
      using Kernels = VectorScan<Fold, Lane<T>, is_complex(dtype) ? 2 : 1>;
      return {Kernels::start, Kernels::along_rows, Kernels::down_columns,
              Kernels::keeps_order ? nullptr : Kernels::chain};
    }
  }
};

ScanKernels scan_kernels(Op op, DType dtype) {
  return kernel_for<ScanKernels, ScanFactory, family::scan>(op, dtype);
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(scan_kernels, (Op op, DType dtype), (op, dtype))
