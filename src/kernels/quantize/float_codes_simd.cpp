// Products in f32 with packed codes.
#include <array>

#include "kernels/quantize/code_kernels.hpp"

#include "kernels/instantiate.hpp"
#include "kernels/quantize/record_inl.hpp"
#include "kernels/simd/position_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

/// Gives codes less their zero point, exactly and with hardly a shift. A code stays where it is in
/// its half of the word, and gets the exponent at which that place counts ones.
template <int bits>
class WordDecoder {
 public:
  static constexpr int codes = 32 / bits;

  HWY_INLINE WordDecoder(const RecordFormat& /*format*/, FloatVector zeros) {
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

/// The same for codes that stand for the entries of a codebook.
class CodebookDecoder {
 public:
  static constexpr int codes = 8;

  HWY_INLINE CodebookDecoder(const RecordFormat& format, FloatVector /*zeros*/)
      : entries_(format.codebook->data()) {}

  template <class Use>
  HWY_INLINE void operator()(WordVector word, const Use& use) const {
    HWY_UNROLL(8)
    for (int index = 0; index < codes; ++index, word = hn::ShiftRight<4>(word))
      use(index, look_up(entries_, hn::BitCast(Indices(), word & hn::Set(Words(), 15))));
  }

  using Indices = hn::RebindToSigned<Floats>;

  static HWY_INLINE FloatVector look_up(const float* entries, hn::Vec<Indices> code) {
    if constexpr (float_lanes == 16) {
      return hn::TableLookupLanes(hn::LoadU(Floats(), entries), hn::IndicesFromVec(Floats(), code));
    } else if constexpr (float_lanes == 8) {
      return hn::TwoTablesLookupLanes(Floats(), hn::LoadU(Floats(), entries),
                                      hn::LoadU(Floats(), entries + 8),
                                      hn::IndicesFromVec(Floats(), code));
    } else {
      return hn::GatherIndex(Floats(), entries, code);
    }
  }

 private:
  const float* entries_;
};

void look_up_codes(const Codebook& codebook, float* values, int64_t count) {
  for (int64_t done = 0; done < count; done += float_lanes) {
    const auto codes = hn::ConvertTo(CodebookDecoder::Indices(),
                                     load_bounded(Floats(), values + done, count - done));
    store_bounded(CodebookDecoder::look_up(codebook.data(), codes), values + done, count - done);
  }
}

template <class Decoder>
void decode(const Groups& groups, int64_t blocks, const Block& tile) {
  const RecordReader reader(groups.format);
  const std::ptrdiff_t row_pitch = tile.row_pitch;
  for (int64_t block = 0; block < blocks; ++block) {
    const std::byte* record = groups.records + (block * reader.pitch);
    for (int64_t group = 0; group < groups.count; ++group, record += groups.format.group_bytes()) {
      const Decoder decoder(groups.format, reader.zeros(record));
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

template <class Decoder>
HWY_INLINE FloatVector block_sums(const Decoder& decoder, int64_t words, const std::byte* record,
                                  const float* left) {
  // Several sums hide the latency of adding.
  std::array<FloatVector, 4> sums;
  sums.fill(hn::Zero(Floats()));
  for (int64_t word = 0; word < words; ++word, left += decoder.codes) {
    decoder(RecordReader::word(record, word), [&](int index, FloatVector code) HWY_ATTR {
      sums[index % 4] = hn::MulAdd(code, hn::Set(Floats(), left[index]), sums[index % 4]);
    });
  }
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

template <class Decoder>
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
      const Decoder decoder(format, reader.zeros(record));
      totals[stream] =
          hn::MulAdd(block_sums(decoder, reader.words, record, left + (block * format.block)),
                     reader.scales(record), totals[stream]);
    }
  }
  for (int64_t stream = 0; stream < width; ++stream)
    store(totals[stream], sums + ((stride.first + (stream * stride.distance)) * float_lanes));
}

template <class Decoder>
void multiply_row(const Groups& groups, const float* left, float* sums) {
  const auto multiply = [&](const GroupStride& stride)
                            HWY_ATTR { multiply_groups<Decoder>(groups, stride, left, sums); };
  for_each_group_stride<streams>(groups.count, multiply, multiply);
}

template <class Decoder>
constexpr FloatCodeKernels kernels_with{float_lanes, decode<Decoder>, multiply_row<Decoder>};

FloatCodeKernels float_code_kernels(int bits) {
  return kernel_for<FloatCodeKernels, Op::QuantizedMatmul, DType::I8>([&]() -> FloatCodeKernels {
    if (bits == 2) return kernels_with<WordDecoder<2>>;
    return bits == 4 ? kernels_with<WordDecoder<4>> : kernels_with<WordDecoder<8>>;
  });
}

FloatCodeKernels codebook_kernels() {
  return kernel_for<FloatCodeKernels, Op::QuantizedMatmul, DType::I8>(
      [&]() -> FloatCodeKernels { return kernels_with<CodebookDecoder>; });
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(float_code_kernels, (int bits), (bits))
TENON_EXPORT(codebook_kernels, (), ())
TENON_EXPORT(look_up_codes, (const Codebook& codebook, float* values, int64_t count),
             (codebook, values, count))
