// Products of packed codes with a left operand that is rounded to bytes. A block is summed exactly.
#include <array>
#include <cstring>
#include <limits>

#include "kernels/quantize/code_kernels.hpp"

// Of the targets with dot instructions, the later ones add nothing for bytes.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (TENON_UNUSED_TARGETS | HWY_AVX3_ZEN4 | HWY_AVX3_SPR)

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/quantize/integer_codes_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/instantiate.hpp"
#include "kernels/quantize/record_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

using Integers = hn::RebindToSigned<Floats>;
using IntegerVector = hn::Vec<Integers>;

/// Without a dot instruction, x86 sums pairs of products in 16 bits.
constexpr bool sums_pairs = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3_DL;

/// A word as planes of one code in each byte.
template <int bits>
class Planes {
 public:
  static constexpr int codes = 32 / bits;

  /// An implicit one would not be compiled for the target.
  HWY_INLINE Planes() {}  // NOLINT(modernize-use-equals-default)

  HWY_INLINE void split(WordVector word) {
    constexpr std::uint32_t mask = 0x01010101U * ((1U << plane_bits) - 1);
    HWY_UNROLL(4)
    for (int plane = 0; plane < count; ++plane) {
      planes_[plane] = hn::BitCast(Bytes(), count == 1 ? word : word & hn::Set(Words(), mask));
      word = hn::ShiftRight<plane_bits>(word);
    }
  }

  /// Adds the products with as many bytes of the left operand as the word has codes.
  HWY_INLINE IntegerVector add_products(IntegerVector sum, const std::int8_t* left) const {
    if constexpr (!sums_pairs) {
      HWY_UNROLL(4)
      for (int plane = 0; plane < count; ++plane)
        sum = hn::SumOfMulQuadAccumulate(Integers(), planes_[plane], broadcast(left, plane), sum);
      return sum;
    } else if constexpr (bits == 8) {
      return sum + widen(pairs(0, broadcast(left, 0)), 1) + widen(pairs(1, broadcast(left, 0)), 16);
    } else {
      auto narrow = pairs(0, broadcast(left, 0));
      HWY_UNROLL(4)
      for (int plane = 1; plane < count; ++plane) narrow += pairs(plane, broadcast(left, plane));
      return sum + widen(narrow, 1);
    }
  }

 private:
  using Bytes = hn::Repartition<std::uint8_t, Floats>;
  using SignedBytes = hn::Repartition<std::int8_t, Floats>;
  using Shorts = hn::Repartition<std::int16_t, Floats>;

  /// A pair of products with whole bytes could saturate, so those go as two halves.
  static constexpr int plane_bits = sums_pairs ? std::min(bits, 4) : bits;
  static constexpr int count = 8 / plane_bits;

  static HWY_INLINE hn::Vec<SignedBytes> broadcast(const std::int8_t* left, int64_t plane) {
    std::uint32_t four = 0;
    std::memcpy(&four, left + (plane * 4), sizeof four);
    return hn::BitCast(SignedBytes(), hn::Set(Words(), four));
  }
  HWY_INLINE hn::Vec<Shorts> pairs(int plane, hn::Vec<SignedBytes> left) const {
    return hn::SatWidenMulPairwiseAdd(Shorts(), planes_[plane], left);
  }
  static HWY_INLINE IntegerVector widen(hn::Vec<Shorts> narrow, std::int16_t factor) {
    return hn::WidenMulPairwiseAdd(Integers(), narrow, hn::Set(Shorts(), factor));
  }

  std::array<hn::Vec<Bytes>, count> planes_{};
};

/// That many rows by that many groups, over the whole depth.
template <int bits, int64_t rows, int64_t width>
class Tile {
 public:
  static HWY_NOINLINE void multiply(const Groups& groups, const GroupStride& stride,
                                    RoundedRows left, const Block& sums) {
    const RecordFormat format = groups.format;
    const RecordReader reader(format);
    const std::ptrdiff_t distance = stride.distance * format.group_bytes();
    const std::byte* records = groups.records + (stride.first * format.group_bytes());
    Grid<FloatVector> totals{};
    for_each([&](int64_t row, int64_t group) HWY_ATTR { totals[row][group] = hn::Zero(Floats()); });
    for (int64_t block = 0; block < format.blocks; ++block, records += reader.pitch) {
      const Grid<IntegerVector> exact =
          sum_block(reader, {records, distance}, left.bytes, format.blocks * format.block);
      HWY_UNROLL(4)
      for (int64_t group = 0; group < width; ++group) {
        const FloatVector zeros = reader.zeros(records + (group * distance));
        const FloatVector scales = reader.scales(records + (group * distance));
        HWY_UNROLL(4)
        for (int64_t row = 0; row < rows; ++row) {
          const RoundedBlock& own = left.blocks[row * format.blocks];
          const FloatVector centred = hn::NegMulAdd(zeros, hn::Set(Floats(), own.sum),
                                                    hn::ConvertTo(Floats(), exact[row][group]));
          totals[row][group] =
              hn::MulAdd(centred, scales * hn::Set(Floats(), own.scale), totals[row][group]);
        }
      }
      left = left.from(format, 0, 1);
    }
    for_each([&](int64_t row, int64_t group) HWY_ATTR {
      const int64_t column = (stride.first + (group * stride.distance)) * float_lanes;
      store(totals[row][group], sums.row_as<float>(row) + column);
    });
  }

 private:
  template <class V>
  using Grid = std::array<std::array<V, width>, rows>;

  template <class Visit>
  static HWY_INLINE void for_each(const Visit& visit) {
    HWY_UNROLL(8)
    for (int64_t index = 0; index < rows * width; ++index) visit(index / width, index % width);
  }

  /// Each row of `records` is that of one group.
  static HWY_INLINE Grid<IntegerVector> sum_block(const RecordReader& reader,
                                                  const ConstBlock& records,
                                                  const std::int8_t* left, int64_t left_pitch) {
    Grid<IntegerVector> sums{};
    for_each([&](int64_t row, int64_t group) HWY_ATTR { sums[row][group] = hn::Zero(Integers()); });
    int64_t word = 0;
    do {
      // Row by row, so that few of the left bytes are in registers at a time.
      std::array<Planes<bits>, width> planes{};
      for_each([&](int64_t row, int64_t group) HWY_ATTR {
        if (row == 0) planes[group].split(RecordReader::word(records.row(group), word));
        sums[row][group] = planes[group].add_products(sums[row][group], left + (row * left_pitch));
      });
      left += Planes<bits>::codes;
    } while (++word < reader.words);
    return sums;
  }
};

template <int bits>
void multiply(const Groups& groups, const RoundedRows& left, int64_t rows, const Block& sums) {
  constexpr int64_t height = 4;
  constexpr int64_t width = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 1 : 2;
  const int64_t tiled = rows / height * height;
  const auto over = [&](Range part, int64_t step, auto tile) HWY_ATTR {
    return [=, &groups, &left, &sums](const GroupStride& stride) HWY_ATTR {
      for (int64_t row = part.first; row < part.end(); row += step)
        tile(groups, stride, left.from(groups.format, row), sums.from(row, 0));
    };
  };
  for_each_group_stride<width>(groups.count,
                               over({0, tiled}, height, Tile<bits, height, width>::multiply),
                               over({0, tiled}, 1, Tile<bits, 1, 1>::multiply));
  for_each_group_stride<streams>(groups.count,
                                 over({tiled, rows - tiled}, 1, Tile<bits, 1, streams>::multiply),
                                 over({tiled, rows - tiled}, 1, Tile<bits, 1, 1>::multiply));
}

RoundedBlock round_block(const float* values, int64_t count, std::int8_t* bytes) {
  const Floats d;
  FloatVector largest = hn::Zero(d);
  for (int64_t index = 0; index < count; index += float_lanes)
    largest = hn::Max(largest, hn::Abs(load(d, values + index)));
  const float scale = hn::ReduceMax(d, largest) / 127;
  // The inverse of a subnormal scale could overflow.
  const FloatVector inverse = hn::Set(d, scale < std::numeric_limits<float>::min() ? 0 : 1 / scale);
  // A value that is not finite makes this NaN, and so the results.
  FloatVector sum = hn::Zero(d);
  for (int64_t index = 0; index < count; index += float_lanes) {
    const FloatVector rounded = hn::Round(load(d, values + index) * inverse);
    sum += rounded;
    store(resize_lanes<std::int8_t>(hn::ConvertTo(Integers(), rounded)), bytes + index);
  }
  return {scale, hn::ReduceSum(d, sum)};
}

void round_blocks(const RecordFormat& format, const float* values, int64_t blocks,
                  const RoundedRows& rounded) {
  for (int64_t block = 0; block < blocks; ++block) {
    const int64_t first = block * format.block;
    rounded.blocks[block] = round_block(values + first, format.block, rounded.bytes + first);
  }
  if (format.bits == 8) return;
  // A plane holds every second code of a word, or every fourth.
  constexpr std::array<std::int8_t, 16> seconds{0, 2,  4,  6,  1, 3,  5,  7,
                                                8, 10, 12, 14, 9, 11, 13, 15};
  constexpr std::array<std::int8_t, 16> fourths{0, 4, 8,  12, 1, 5, 9,  13,
                                                2, 6, 10, 14, 3, 7, 11, 15};
  const hn::FixedTag<std::int8_t, 16> d;
  const auto order = load(d, (format.bits == 4 ? seconds : fourths).data());
  for (int64_t index = 0; index < blocks * format.block; index += 16)
    store(hn::TableLookupBytes(load(d, rounded.bytes + index), order), rounded.bytes + index);
}

IntegerCodeKernels integer_code_kernels(int bits) {
  return kernel_for<IntegerCodeKernels, Op::QuantizedMatmul, DType::I8>(
      [&]() -> IntegerCodeKernels {
        if (bits == 2) return {float_lanes, round_blocks, multiply<2>};
        return {float_lanes, round_blocks, bits == 4 ? multiply<4> : multiply<8>};
      });
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(integer_code_kernels, (int bits), (bits))
