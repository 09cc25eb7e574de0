// A lane of i32 holds one channel. Its upper half is zero in the weights, so one multiplication of
// pairs of i16 gives the product of the lower halves.
#include "core/memory/tile_scope.hpp"
#include "kernels/conv/int8_depthwise.hpp"

#include "kernels/instantiate.hpp"
#include "kernels/simd/lanes_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

using Ints = hn::ScalableTag<std::int32_t>;
using IntVector = hn::Vec<Ints>;

constexpr int64_t int_lanes = hn::MaxLanes(Ints());
/// That share each vector of weights.
constexpr int64_t pixels_together = 6;

HWY_INLINE IntVector product(IntVector left, IntVector right) {
  const hn::Repartition<std::int16_t, Ints> halves;
  return hn::WidenMulPairwiseAdd(Ints(), hn::BitCast(halves, left), hn::BitCast(halves, right));
}

/// The weights of one vector of channels, less their zero points, with a vector for each tap.
/// Returns what their sums start from.
IntVector centre_weights(const Int8Channels& work, const Range& channels, std::int32_t* weights) {
  const hn::Rebind<std::int8_t, Ints> bytes;
  const auto flip = hn::Set(bytes, static_cast<std::int8_t>(work.flip));
  const IntVector zeros = hn::LoadU(Ints(), work.filter_zeros + channels.first);
  const IntVector zero_point =
      hn::Set(Ints(), work.zero_point - (work.dtype == DType::I8 ? sign_bit : 0));
  IntVector start = hn::Zero(Ints());
  for (int64_t tap = 0; tap < work.pixels.segments; ++tap) {
    const auto* row = work.filter.row_as<const std::int8_t>(tap) + channels.first;
    const IntVector centred =
        hn::PromoteTo(Ints(), load_first(bytes, row, channels.count) ^ flip) - zeros;
    const IntVector lower = centred & hn::Set(Ints(), 0xFFFF);
    hn::Store(lower, Ints(), weights + (tap * int_lanes));
    start -= product(zero_point, lower);
  }
  return start;
}

/// Writes a vector of sums for each pixel.
template <class Element, bool is_whole>
class Int8PixelSums {
 public:
  static void of(const Int8Channels& work, Range channels, std::int32_t* weights,
                 std::int32_t* out) {
    const Int8PixelSums sums{work.pixels, channels, weights,
                             centre_weights(work, channels, weights)};
    int64_t pixel = 0;
    for (; is_whole && pixel + pixels_together <= work.pixels.rows; pixel += pixels_together)
      sums.write<pixels_together>(pixel, out);
    for (; pixel < work.pixels.rows; ++pixel) sums.write<1>(pixel, out);
  }

  LeftRows pixels;
  Range channels;
  const std::int32_t* weights;
  IntVector start;

 private:
  template <int64_t count>
  HWY_INLINE void write(int64_t first, std::int32_t* out) const {
    std::array<IntVector, count> sums;
    sums.fill(start);
    const std::byte* const* pointers = pixels.pointers + first;
    for (int64_t tap = 0; tap < pixels.segments; ++tap, pointers += pixels.rows) {
      const IntVector weight = hn::Load(Ints(), weights + (tap * int_lanes));
      HWY_UNROLL(6)
      for (int64_t pixel = 0; pixel < count; ++pixel)
        sums[pixel] += product(load(pointers[pixel]), weight);
    }
    HWY_UNROLL(6)
    for (int64_t pixel = 0; pixel < count; ++pixel)
      hn::Store(sums[pixel], Ints(), out + ((first + pixel) * int_lanes));
  }

  HWY_INLINE IntVector load(const std::byte* pixel) const {
    const hn::Rebind<Element, Ints> bytes;
    const Element* from = reinterpret_cast<const Element*>(pixel) + channels.first;
    return hn::PromoteTo(
        Ints(), is_whole ? hn::LoadU(bytes, from) : load_first(bytes, from, channels.count));
  }
};

template <class Element>
void convolve_channels(const Int8Channels& work) {
  TileScope scope;
  auto* weights = scope.take_array<std::int32_t>(work.pixels.segments * int_lanes);
  auto* sums = scope.take_array<std::int32_t>(work.pixels.rows * int_lanes);
  for (int64_t first = 0; first < work.pixels.segment_depth; first += int_lanes) {
    const Range channels = piece(first, int_lanes, work.pixels.segment_depth);
    const auto sum = channels.count == int_lanes ? Int8PixelSums<Element, true>::of
                                                 : Int8PixelSums<Element, false>::of;
    sum(work, channels, weights, sums);
    const TileEpilogue epilogue = work.epilogue.from(first);
    epilogue.store(epilogue, dense_block(reinterpret_cast<std::byte*>(sums), DType::I32, int_lanes),
                   {0, work.pixels.rows}, channels.count);
  }
}

void convolve_bytes(const Int8Channels& work) {
  work.dtype == DType::I8 ? convolve_channels<std::int8_t>(work)
                          : convolve_channels<std::uint8_t>(work);
}

Int8ChannelsKernel int8_channels_kernel() {
  return kernel_for<Int8ChannelsKernel, Op::DotGeneral, DType::I8>(
      [&]() -> Int8ChannelsKernel { return convolve_bytes; });
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(int8_channels_kernel, (), ())
