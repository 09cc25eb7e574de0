#include <bit>

#include "kernels/instantiate.hpp"
#include "kernels/sort/sorter.hpp"

#include "kernels/simd/position_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

/// The lanes are signed, because every target compares those directly.
template <class T, DTypeKind kind>
struct Keys {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr int64_t lanes = lanes_of<T>;
  static_assert(lanes <= Candidates::slack);

  static HWY_INLINE V sign() { return splat<V>(hwy::LimitsMin<T>()); }

  static HWY_INLINE auto is_nan(KeyCode code, V bits) {
    return hn::AndNot(sign(), bits) > splat<V>(code.infinity);
  }

  /// Turns a sign and a magnitude into two's complement, and back.
  static HWY_INLINE V reflect(V bits) {
    return hn::IfThenElse(bits < hn::Zero(D()), sign() - bits, bits);
  }

  static HWY_INLINE V key_of(KeyCode code, V bits) {
    if constexpr (kind == DTypeKind::Float) {
      bits = hn::IfThenElse(is_nan(code, bits), hn::Not(sign()), reflect(bits));
    } else if constexpr (kind == DTypeKind::Bool) {
      bits = hn::IfThenZeroElse(bits == hn::Zero(D()), splat<V>(1));
    }
    return hn::Xor(bits, splat<V>(code.flip));
  }

  static bool encode(KeyCode code, const void* x, int64_t count, void* keys) {
    auto is_lost = hn::FirstN(D(), 0);
    for (int64_t index = 0; index < count; index += lanes) {
      const V bits = load_bounded(D(), static_cast<const T*>(x) + index, count - index);
      store_bounded(key_of(code, bits), static_cast<T*>(keys) + index, count - index);
      if constexpr (kind == DTypeKind::Float) {
        is_lost = hn::Or(is_lost, hn::Or(is_nan(code, bits), bits == sign()));
      }
    }
    return !hn::AllFalse(D(), is_lost);
  }

  static void decode(KeyCode code, void* keys, int64_t count) {
    for (int64_t index = 0; index < count; index += lanes) {
      T* at = static_cast<T*>(keys) + index;
      const V value = hn::Xor(load_bounded(D(), at, count - index), splat<V>(code.flip));
      store_bounded(kind == DTypeKind::Float ? reflect(value) : value, at, count - index);
    }
  }

  static int64_t collect(KeyCode code, const void* x, Range range, std::uint64_t bound,
                         Candidates& candidates) {
    const V signed_bound = hn::Xor(splat<V>(bound), sign());
    for (int64_t index = range.first; index < range.end(); index += lanes) {
      const int64_t left = range.end() - index;
      const V keys = key_of(code, load_bounded(D(), static_cast<const T*>(x) + index, left));
      const auto is_below = hn::Xor(keys, sign()) < signed_bound;
      if (hn::AllFalse(D(), is_below)) continue;
      const Range vector = piece(index, lanes, range.end());
      append(keys, hn::And(is_below, hn::FirstN(D(), vector.count)), index, candidates);
      if (candidates.count >= candidates.limit) return vector.end();
    }
    return range.end();
  }

  static HWY_INLINE void append(V keys, hn::Mask<D> is_chosen, int64_t first,
                                Candidates& candidates) {
    std::array<T, lanes> stored;
    hn::StoreU(keys, D(), stored.data());
    std::array<std::uint8_t, 8> mask{};
    hn::StoreMaskBits(D(), is_chosen, mask.data());
    for (auto chosen = std::bit_cast<std::uint64_t>(mask); chosen != 0; chosen &= chosen - 1) {
      const int lane = std::countr_zero(chosen);
      static_cast<T*>(candidates.keys)[candidates.count] = stored[lane];
      candidates.positions[candidates.count++] = first + lane;
    }
  }
};

using Wide = hn::ScalableTag<std::uint64_t>;

/// Wide keys are measured from their least, since those of small integers then fit whole.
template <class Key>
std::pair<std::uint64_t, std::uint64_t> key_bounds(const Key* keys, int64_t count) {
  if constexpr (sizeof(Key) == 8) {
    const auto first = hn::Set(Wide(), keys[0]);
    auto least = first;
    auto greatest = first;
    for (int64_t index = 0; index < count; index += lanes_of<Key>) {
      const auto key = hn::LoadNOr(first, Wide(), keys + index, count - index);
      least = hn::Min(least, key);
      greatest = hn::Max(greatest, key);
    }
    return {hn::ReduceMin(Wide(), least), hn::ReduceMax(Wide(), greatest)};
  } else {
    return {0, hwy::LimitsMax<Key>()};
  }
}

template <class Key>
Packing pack(const void* untyped, int64_t count, std::uint64_t* entries) {
  const auto* keys = static_cast<const Key*>(untyped);
  const auto [least, greatest] = key_bounds(keys, count);
  const int key_bits = std::bit_width(greatest - least);
  const int position_bits = std::bit_width(static_cast<std::uint64_t>(count));
  const int shift = std::max(key_bits + position_bits - 64, 0);
  for (int64_t index = 0; index < count; index += lanes_of<std::uint64_t>) {
    const auto key = load_bounded(hn::Rebind<Key, Wide>(), keys + index, count - index);
    const auto distance = resize_lanes<std::uint64_t>(key) - hn::Set(Wide(), least);
    const auto high = hn::ShiftLeftSame(hn::ShiftRightSame(distance, shift), position_bits);
    store_bounded(hn::Or(high, hn::Iota(Wide(), index)), entries + index, count - index);
  }
  return {.least = least, .shift = shift, .position_bits = position_bits};
}

template <class Key>
int64_t split(void* untyped, int64_t count, std::uint64_t bound, void* scratch) {
  const hn::ScalableTag<Key> d;
  auto* const keys = static_cast<Key*>(untyped);
  auto* const others = static_cast<Key*>(scratch);
  const auto bounds = hn::Set(d, static_cast<Key>(bound));
  int64_t below = 0;
  int64_t index = 0;
  for (; index + lanes_of<Key> <= count; index += lanes_of<Key>) {
    const auto vector = hn::LoadU(d, keys + index);
    const auto is_below = vector < bounds;
    hn::StoreU(hn::Compress(vector, is_below), d, keys + below);
    hn::StoreU(hn::CompressNot(vector, is_below), d, others + (index - below));
    below += static_cast<int64_t>(hn::CountTrue(d, is_below));
  }
  for (; index < count; ++index) {
    const Key key = keys[index];
    keys[below] = others[index - below] = key;
    below += key < bound ? 1 : 0;
  }
  std::copy_n(others, count - below, keys + below);
  return below;
}

struct KeyFactory {
  template <Op op, DType whole>
  static constexpr KeyKernels make() {
    constexpr DType dtype = real_dtype(whole);
    constexpr DTypeKind kind = is_integer(dtype) ? DTypeKind::Signed : info(dtype).kind;
    using Kernels = Keys<hwy::SignedFromSize<itemsize(dtype)>, kind>;
    using Key = hwy::UnsignedFromSize<itemsize(dtype)>;
    KeyKernels kernels{Kernels::encode, Kernels::decode, Kernels::collect, pack<Key>, nullptr};
    if constexpr (sizeof(Key) > 1) kernels.split = split<Key>;
    return kernels;
  }
};

KeyKernels key_kernels(Op op, DType dtype) {
  return kernel_for<KeyKernels, KeyFactory, family::sorting>(op, dtype);
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(key_kernels, (Op op, DType dtype), (op, dtype))
