// Products in f32 with packed codes.
#include <array>

#include "kernels/quantize/code_kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/quantize/float_codes_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/quantize/record_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

/// Gives codes less their zero point, exactly and with hardly a shift. A code stays where it is in
/// its half of the word, and gets the exponent at which that place counts ones.
template <int bits>
class WordDecoder {
 public:
  static constexpr int codes = 32 / bits;

  explicit HWY_INLINE WordDecoder(FloatVector zeros) {
    HWY_UNROLL(8)
    for (int place = 0; place < places; ++place) offsets_[place] = base(place) + zeros;
  }

  /// Calls `use(index, difference)` for each code.
  template <class Use>
  HWY_INLINE void operator()(WordVector word, const Use& use) const {
    const std::array halves{word, hn::ShiftRight<16>(word)};
    HWY_UNROLL(16)
    for (int index = 0; index < codes; ++index) {
      const int place = index % places;
      const WordVector mask = hn::Set(Words(), ((1U << bits) - 1) << (place * bits));
      const WordVector raised =
          hn::OrAnd(hn::BitCast(Words(), base(place)), halves[index / places], mask);
      use(index, hn::BitCast(Floats(), raised) - offsets_[place]);
    }
  }

 private:
  static constexpr int places = codes / 2;

  static HWY_INLINE FloatVector base(int place) {
    return hn::Set(Floats(), static_cast<float>(1 << (23 - (place * bits))));
  }

  std::array<FloatVector, places> offsets_;
};

template <int bits>
void decode(const Groups& groups, int64_t blocks, const Block& tile) {
  const RecordReader reader(groups.format);
  const std::ptrdiff_t row_pitch = tile.row_pitch;
  for (int64_t block = 0; block < blocks; ++block) {
    const std::byte* record = groups.records + (block * reader.pitch);
    for (int64_t group = 0; group < groups.count; ++group, record += groups.format.group_bytes()) {
      const WordDecoder<bits> decoder(reader.zeros(record));
      const FloatVector scales = reader.scales(record);
      std::byte* row = tile.from(block * groups.format.block, group * float_lanes).data;
      for (int64_t word = 0; word < reader.words; ++word) {
        decoder(RecordReader::word(record, word), [&](int /*index*/, FloatVector code) HWY_ATTR {
          Stored<DType::F32>::store(code * scales, row, 0);
          row += row_pitch;
        });
      }
    }
  }
}

template <int bits>
HWY_INLINE FloatVector block_sums(const RecordReader& reader, const std::byte* record,
                                  const float* left) {
  const WordDecoder<bits> decoder(reader.zeros(record));
  // Several sums hide the latency of adding.
  std::array<FloatVector, 4> sums;
  sums.fill(hn::Zero(Floats()));
  for (int64_t word = 0; word < reader.words; ++word, left += decoder.codes) {
    decoder(RecordReader::word(record, word), [&](int index, FloatVector code) HWY_ATTR {
      sums[index % 4] = hn::MulAdd(code, hn::Set(Floats(), left[index]), sums[index % 4]);
    });
  }
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

template <int bits>
HWY_NOINLINE void multiply_groups(const Groups& groups, const GroupStride& stride,
                                  const float* left, float* sums) {
  const RecordFormat& format = groups.format;
  const RecordReader reader(format);
  const int64_t width = stride.distance == 0 ? 1 : streams;
  const std::ptrdiff_t distance = stride.distance * format.group_bytes();
  const std::byte* first = groups.records + (stride.first * format.group_bytes());
  std::array<FloatVector, streams> totals;
  totals.fill(hn::Zero(Floats()));
  for (int64_t block = 0; block < format.blocks; ++block, first += reader.pitch) {
    HWY_UNROLL(1)
    for (int64_t stream = 0; stream < width; ++stream) {
      const std::byte* record = first + (stream * distance);
      totals[stream] = hn::MulAdd(block_sums<bits>(reader, record, left + (block * format.block)),
                                  reader.scales(record), totals[stream]);
    }
  }
  for (int64_t stream = 0; stream < width; ++stream)
    store(totals[stream], sums + ((stride.first + (stream * stride.distance)) * float_lanes));
}

template <int bits>
void multiply_row(const Groups& groups, const float* left, float* sums) {
  const auto multiply = [&](const GroupStride& stride)
                            HWY_ATTR { multiply_groups<bits>(groups, stride, left, sums); };
  for_each_group_stride<streams>(groups.count, multiply, multiply);
}

FloatCodeKernels float_code_kernels(int bits) {
  if (bits == 2) return {float_lanes, decode<2>, multiply_row<2>};
  if (bits == 4) return {float_lanes, decode<4>, multiply_row<4>};
  return {float_lanes, decode<8>, multiply_row<8>};
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(float_code_kernels, (int bits), (bits))
