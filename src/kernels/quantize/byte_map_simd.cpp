// The row kernels of the maps of bytes.
#include <limits>

#include "kernels/quantize/byte_map.hpp"

#include "kernels/instantiate.hpp"
#include "kernels/simd/lanes_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

/// Sets each vector of the output to `formula(left, right)`. The tile is a copy, so that the
/// compiler knows that no store changes it.
template <class D, class Formula>
HWY_INLINE void map_vectors(D tag, const ByteTile tile, const Formula& formula) {
  using T = hn::TFromD<D>;
  constexpr auto lanes = static_cast<int64_t>(hn::MaxLanes(D()));
  for (int64_t row = 0; row < tile.rows; ++row) {
    const T* left = tile.left.row_as<const T>(row);
    const T* right = tile.right.row_as<const T>(row);
    T* out = tile.out.row_as<T>(row);
    int64_t index = 0;
    for (; index + lanes <= tile.columns; index += lanes) {
      const auto result = formula(hn::LoadU(tag, left + index), hn::LoadU(tag, right + index));
      hn::StoreU(result, tag, out + index);
    }
    if (const int64_t rest = tile.columns - index; rest > 0) {
      const auto result =
          formula(load_first(tag, left + index, rest), load_first(tag, right + index, rest));
      store_first(result, tag, out + index, rest);
    }
  }
}

template <class T, bool is_product>
void combine_as(const ByteTile& tile, const ByteArithmetic& arithmetic) {
  const hn::ScalableTag<float> floats;
  const hn::RebindToSigned<decltype(floats)> integers;
  const hn::Rebind<T, decltype(floats)> bytes;
  const auto left_zero = hn::Set(floats, arithmetic.zero_points[0]);
  const auto right_zero = hn::Set(floats, arithmetic.zero_points[1]);
  const auto left_factor = hn::Set(floats, arithmetic.factors[0]);
  const auto right_factor = hn::Set(floats, arithmetic.factors[1]);
  const auto offset = hn::Set(floats, arithmetic.offset);
  const auto lowest = hn::Set(floats, std::numeric_limits<T>::min());
  const auto highest = hn::Set(floats, std::numeric_limits<T>::max());
  // Adding it leaves the nearest integer in the low bits.
  const auto rounder = hn::Set(floats, 0x1.8p23F);
  map_vectors(bytes, tile, [&](auto left, auto right) HWY_ATTR {
    const auto x = hn::ConvertTo(floats, hn::PromoteTo(integers, left)) - left_zero;
    const auto y = hn::ConvertTo(floats, hn::PromoteTo(integers, right)) - right_zero;
    const auto real = is_product ? hn::MulAdd(x * y, left_factor, offset)
                                 : hn::MulAdd(x, left_factor, hn::MulAdd(y, right_factor, offset));
    const auto bits = hn::BitCast(hn::RebindToUnsigned<decltype(floats)>(),
                                  hn::Clamp(real, lowest, highest) + rounder);
    return hn::BitCast(bytes, hn::TruncateTo(hn::RebindToUnsigned<decltype(bytes)>(), bits));
  });
}

template <class T>
void combine_bytes(const ByteTile& tile, const ByteArithmetic& arithmetic) {
  arithmetic.is_product ? combine_as<T, true>(tile, arithmetic)
                        : combine_as<T, false>(tile, arithmetic);
}

using Bytes = hn::ScalableTag<std::uint8_t>;
using ByteVector = hn::Vec<Bytes>;
/// The entries among which one shuffle chooses.
constexpr int shuffled = 16;

/// Looks the low bits of `x` up in `size` entries. Each bit above a shuffle's chooses a half.
template <int size>
HWY_INLINE ByteVector entry_of(const std::uint8_t* table, ByteVector x) {
  const Bytes tag;
  if constexpr (size == shuffled) {
    return hn::TableLookupBytes(hn::LoadDup128(tag, table), x & hn::Set(tag, shuffled - 1));
  } else {
    constexpr int half = size / 2;
    return hn::IfThenElse(hn::TestBit(x, hn::Set(tag, half)), entry_of<half>(table + half, x),
                          entry_of<half>(table, x));
  }
}

void look_up(const ByteTile& given, const std::byte* table) {
  ByteTile tile = given;
  tile.right = tile.left;
  const auto* entries = reinterpret_cast<const std::uint8_t*>(table);
  map_vectors(Bytes(), tile, [entries](ByteVector x, ByteVector /*same*/) HWY_ATTR {
    return entry_of<byte_table_size>(entries, x);
  });
}

ByteMapKernels byte_map_kernels(DType dtype) {
  return kernel_for<ByteMapKernels, Op::Quantize, DType::I8>([&]() -> ByteMapKernels {
    return {dtype == DType::I8 ? combine_bytes<std::int8_t> : combine_bytes<std::uint8_t>, look_up};
  });
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(byte_map_kernels, (DType dtype), (dtype))
