// A lane of i32 holds one channel. Its upper half is zero in the weights, so one multiplication of
// pairs of i16 gives the product of the lower halves.
#include "core/memory/tile_scope.hpp"
#include "kernels/conv/int8_depthwise.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/conv/int8_depthwise_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/lanes_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

using Ints = hn::ScalableTag<std::int32_t>;
using Sum = hn::Vec<Ints>;

constexpr int64_t lanes = hn::MaxLanes(Ints());
/// That share each vector of weights.
constexpr int64_t pixels_together = 6;

HWY_INLINE Sum product(Sum left, Sum right) {
  const hn::Repartition<std::int16_t, Ints> halves;
  return hn::WidenMulPairwiseAdd(Ints(), hn::BitCast(halves, left), hn::BitCast(halves, right));
}

/// The weights of one vector of channels, less their zero points, with a vector for each tap.
/// Returns what their sums start from.
Sum centre_weights(const Int8Channels& work, const Range& channels, std::int32_t* weights) {
  const hn::Rebind<std::int8_t, Ints> bytes;
  const auto flip = hn::Set(bytes, static_cast<std::int8_t>(work.flip));
  const Sum zeros = hn::LoadU(Ints(), work.filter_zeros + channels.first);
  const Sum zero_point =
      hn::Set(Ints(), work.zero_point - (work.dtype == DType::I8 ? sign_bit : 0));
  Sum start = hn::Zero(Ints());
  for (int64_t tap = 0; tap < work.pixels.segments; ++tap) {
    const auto* row = work.filter.row_as<const std::int8_t>(tap) + channels.first;
    const Sum centred =
        hn::PromoteTo(Ints(), load_first(bytes, row, channels.count) ^ flip) - zeros;
    const Sum lower = centred & hn::Set(Ints(), 0xFFFF);
    hn::Store(lower, Ints(), weights + (tap * lanes));
    start -= product(zero_point, lower);
  }
  return start;
}

/// Writes a vector of sums for each pixel.
template <class Element, bool is_whole>
class PixelSums {
 public:
  static void of(const Int8Channels& work, Range channels, std::int32_t* weights,
                 std::int32_t* out) {
    const PixelSums sums{work.pixels, channels, weights, centre_weights(work, channels, weights)};
    int64_t pixel = 0;
    for (; is_whole && pixel + pixels_together <= work.pixels.rows; pixel += pixels_together)
      sums.write<pixels_together>(pixel, out);
    for (; pixel < work.pixels.rows; ++pixel) sums.write<1>(pixel, out);
  }

  LeftRows pixels;
  Range channels;
  const std::int32_t* weights;
  Sum start;

 private:
  template <int64_t count>
  HWY_INLINE void write(int64_t first, std::int32_t* out) const {
    std::array<Sum, count> sums;
    sums.fill(start);
    const std::byte* const* pointers = pixels.pointers + first;
    for (int64_t tap = 0; tap < pixels.segments; ++tap, pointers += pixels.rows) {
      const Sum weight = hn::Load(Ints(), weights + (tap * lanes));
      HWY_UNROLL(6)
      for (int64_t pixel = 0; pixel < count; ++pixel)
        sums[pixel] += product(load(pointers[pixel]), weight);
    }
    HWY_UNROLL(6)
    for (int64_t pixel = 0; pixel < count; ++pixel)
      hn::Store(sums[pixel], Ints(), out + ((first + pixel) * lanes));
  }

  HWY_INLINE Sum load(const std::byte* pixel) const {
    const hn::Rebind<Element, Ints> bytes;
    const Element* from = reinterpret_cast<const Element*>(pixel) + channels.first;
    return hn::PromoteTo(
        Ints(), is_whole ? hn::LoadU(bytes, from) : load_first(bytes, from, channels.count));
  }
};

template <class Element>
void convolve_channels(const Int8Channels& work) {
  TileScope scope;
  auto* weights = scope.take_array<std::int32_t>(work.pixels.segments * lanes);
  auto* sums = scope.take_array<std::int32_t>(work.pixels.rows * lanes);
  for (int64_t first = 0; first < work.pixels.segment_depth; first += lanes) {
    const Range channels = piece(first, lanes, work.pixels.segment_depth);
    const auto sum =
        channels.count == lanes ? PixelSums<Element, true>::of : PixelSums<Element, false>::of;
    sum(work, channels, weights, sums);
    const TileEpilogue epilogue = work.epilogue.from(first);
    epilogue.store(epilogue, dense_block(reinterpret_cast<std::byte*>(sums), DType::I32, lanes),
                   {0, work.pixels.rows}, channels.count);
  }
}

void convolve(const Int8Channels& work) {
  work.dtype == DType::I8 ? convolve_channels<std::int8_t>(work)
                          : convolve_channels<std::uint8_t>(work);
}

Int8ChannelsKernel int8_channels_kernel() {
  return convolve;
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(int8_channels_kernel, (), ())
