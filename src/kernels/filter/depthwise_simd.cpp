// The inner loop of a depthwise convolution.
#include <array>

#include "core/integer_math.hpp"
#include "kernels/filter/depthwise.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/filter/depthwise_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/filter/finish_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

/// Convolves one group of pixels, for each of the vectors of channels.
template <class... Vectors>
HWY_INLINE void convolve(const DepthwisePixels& pixels, int64_t first, Vectors... vectors) {
  using Row = std::array<FloatVector, sizeof...(vectors)>;
  std::array<Row, depthwise_group> sums;
  HWY_UNROLL(6)
  for (Row& row : sums) row.fill(hn::Zero(Floats()));
  const int64_t pitch = round_up(pixels.count, depthwise_group);
  for (int64_t tap = 0; tap < pixels.taps; ++tap) {
    const Row weights{vectors.load(pixels.weights + (tap * pixels.channels))...};
    HWY_UNROLL(6)
    for (int64_t pixel = 0; pixel < depthwise_group; ++pixel) {
      const Row inputs{vectors.load(pixels.inputs[(tap * pitch) + first + pixel])...};
      HWY_UNROLL(2)
      for (std::size_t index = 0; index < inputs.size(); ++index) {
        sums[pixel][index] = hn::MulAdd(inputs[index], weights[index], sums[pixel][index]);
      }
    }
  }
  HWY_UNROLL(6)
  for (int64_t pixel = 0; pixel < depthwise_group; ++pixel) {
    if (first + pixel >= pixels.count) break;
    const Finish to = pixels.finish.after((first + pixel) * pixels.channels);
    std::size_t index = 0;
    (vectors.finish(sums[pixel][index++], to), ...);
  }
}

void convolve_pixels(const DepthwisePixels& given) {
  // A copy, which the compiler knows that no store changes.
  const DepthwisePixels pixels = given;
  for (int64_t first = 0; first < pixels.count; first += depthwise_group) {
    int64_t channel = 0;
    for (; channel + (2 * float_lanes) <= pixels.channels; channel += 2 * float_lanes) {
      convolve(pixels, first, Channels<false>{channel}, Channels<false>{channel + float_lanes});
    }
    for (; channel + float_lanes <= pixels.channels; channel += float_lanes)
      convolve(pixels, first, Channels<false>{channel});
    if (channel < pixels.channels)
      convolve(pixels, first, Channels<true>{channel, pixels.channels - channel});
  }
}

DepthwiseKernel find_kernel() {
  return convolve_pixels;
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels {

HWY_EXPORT(find_kernel);

DepthwiseKernel depthwise_kernel() {
  return HWY_DYNAMIC_DISPATCH(find_kernel)();
}

}  // namespace tenon::kernels
#endif
