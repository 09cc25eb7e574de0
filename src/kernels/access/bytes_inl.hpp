// Vectors of bytes, for copies: weights in a file are seldom aligned. Compiled once per target.
#if defined(TENON_BYTES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_BYTES_INL
#undef TENON_BYTES_INL
#else
#define TENON_BYTES_INL
#endif

#include <array>
#include "kernels/simd/lanes_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

using Bytes = hn::ScalableTag<std::uint8_t>;
using Bytes16 = hn::Full128<std::uint8_t>;
inline constexpr int64_t vector_bytes = hn::MaxLanes(Bytes());
inline constexpr bool has_avx512 = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3;

/// The lane that holds an element of that size, or half of one.
template <int64_t size>
using Unit = hwy::UnsignedFromSize<std::min<int64_t>(size, 8)>;

template <class D>
HWY_INLINE auto load_bytes(D d, const std::byte* source) {
  return hn::LoadU(d, reinterpret_cast<const std::uint8_t*>(source));
}

template <class V>
HWY_INLINE void store_bytes(V bytes, std::byte* destination) {
  hn::StoreU(bytes, hn::DFromV<V>(), reinterpret_cast<std::uint8_t*>(destination));
}

/// Evenly spaced groups of a few evenly spaced elements. Pitches are in bytes.
struct Groups {
  std::ptrdiff_t pitch;
  int64_t members = 1;
  std::ptrdiff_t member_pitch = 0;
};

/// Closes small gaps between elements, by picking lanes from two vectors at a time. It reads the
/// gaps too, but nothing before the first element or past the last.
template <int64_t size>
class Picker {
 public:
  explicit Picker(const Groups& groups)
      : groups_(groups), span_(((groups.members - 1) * groups.member_pitch) + size) {
    const bool is_regular = groups.pitch > 0 && groups.member_pitch >= 0 &&
                            (groups.pitch | groups.member_pitch) % unit == 0 && span_ <= 2 * width;
    // SSE2 has no instruction that picks.
    if (!is_regular || HWY_TARGET == HWY_SSE2) return;
    at_once_ = std::min(width / (groups.members * size), ((2 * width) - span_) / groups.pitch + 1);
  }

  bool pays() const { return at_once_ * groups_.members * size >= 3 * unit; }

  /// Packs `count` groups from each row of the source into the row of the destination.
  void operator()(ConstBlock source, Block destination, int64_t rows, int64_t count) const {
    if constexpr (width < vector_bytes) {
      if (groups_.members == 1 && groups_.pitch == 2 * size) {
        const hn::ScalableTag<Unit<size>> whole;
        pick(whole, source, destination, {rows, count, vector_bytes / size},
             [&](auto low, auto high) HWY_ATTR { return hn::ConcatEven(whole, high, low); });
        return;
      }
    }
    const auto chosen = hn::IndicesFromVec(D(), hn::LoadU(D(), lanes().data()));
    pick(D(), source, destination, {rows, count, at_once_}, [&](auto low, auto high) HWY_ATTR {
      return hn::TwoTablesLookupLanes(D(), low, high, chosen);
    });
  }

 private:
  /// Narrow lanes are slow to move across 16 bytes.
  using D = std::conditional_t<(size > 2 || (size == 2 && has_avx512)), hn::ScalableTag<Unit<size>>,
                               hn::Full128<Unit<size>>>;
  static constexpr int64_t unit = sizeof(Unit<size>);
  static constexpr int64_t width = hn::MaxLanes(D()) * unit;

  struct Counts {
    int64_t rows;
    int64_t groups;
    int64_t at_once;
  };

  std::array<Unit<size>, width / unit> lanes() const {
    std::array<Unit<size>, width / unit> chosen{};
    std::size_t next = 0;
    for (int64_t group = 0; group < at_once_; ++group) {
      for (int64_t member = 0; member < groups_.members; ++member) {
        const std::ptrdiff_t offset = (group * groups_.pitch) + (member * groups_.member_pitch);
        for (int64_t part = 0; part < size / unit; ++part) chosen[next++] = (offset / unit) + part;
      }
    }
    return chosen;
  }

  template <class Tag, class Choose>
  HWY_INLINE void pick(Tag d, ConstBlock source, Block destination, Counts counts,
                       const Choose& choose) const {
    const hn::Repartition<std::uint8_t, Tag> bytes;
    constexpr int64_t length = hn::MaxLanes(bytes);
    const int64_t readable = ((counts.groups - 1) * groups_.pitch) + span_;
    const int64_t writable = counts.groups * groups_.members * size;
    const int64_t read_step = counts.at_once * groups_.pitch;
    const int64_t write_step = counts.at_once * groups_.members * size;
    for (int64_t row = 0; row < counts.rows; ++row) {
      const auto* from = source.row_as<const std::uint8_t>(row);
      auto* to = destination.row_as<std::uint8_t>(row);
      int64_t read = 0;
      int64_t written = 0;
      for (; read + (2 * length) <= readable && written + length <= writable;
           read += read_step, written += write_step) {
        const auto picked = choose(hn::BitCast(d, hn::LoadU(bytes, from + read)),
                                   hn::BitCast(d, hn::LoadU(bytes, from + read + length)));
        hn::StoreU(hn::BitCast(bytes, picked), bytes, to + written);
      }
      for (; written < writable; read += read_step, written += write_step) {
        const int64_t middle = std::min(read + length, readable);
        const auto picked = choose(
            hn::BitCast(d, load_first(bytes, from + read, middle - read)),
            hn::BitCast(d, load_first(bytes, from + middle, std::min(length, readable - middle))));
        store_first(hn::BitCast(bytes, picked), bytes, to + written,
                    std::min(length, writable - written));
      }
    }
  }

  Groups groups_;
  /// From the start of a group's first member to the end of its last.
  int64_t span_;
  /// The groups that one vector takes.
  int64_t at_once_ = 0;
};

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
