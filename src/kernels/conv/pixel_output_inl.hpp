// Storing the sums of a filter. Compiled once per target.
#if defined(TENON_PIXEL_OUTPUT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_PIXEL_OUTPUT_INL
#undef TENON_PIXEL_OUTPUT_INL
#else
#define TENON_PIXEL_OUTPUT_INL
#endif

#include <array>

#include "kernels/conv/pixel_output.hpp"
#include "kernels/gemm/clamp_inl.hpp"
#include "kernels/simd/stored_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

/// Neighbouring pixels of the output.
struct PixelLine {
  int64_t count;
  /// In bytes.
  int64_t pitch;
};

/// One vector of the channels of a pixel. Only the last may be partial.
template <class Image, bool is_partial>
struct Channels {
  int64_t first;
  int64_t count = float_lanes;

  HWY_INLINE FloatVector load(const std::byte* pixel) const {
    return Image::template load<is_partial>(pixel, first, count);
  }
  HWY_INLINE FloatVector load(const float* weights) const {
    return Stored<DType::F32>::load<is_partial>(reinterpret_cast<const std::byte*>(weights), first,
                                                count);
  }

  /// Stores as many of the sums as the line has pixels.
  template <std::size_t size>
  HWY_INLINE void finish_line(std::array<FloatVector, size> sums, PixelLine line,
                              const PixelEpilogue& to) const {
    const auto for_each = [&](const auto& change) HWY_ATTR {
      HWY_UNROLL(7)
      for (FloatVector& sum : sums) change(sum);
    };
    const auto for_each_pixel = [&](const auto& change) HWY_ATTR {
      HWY_UNROLL(7)
      for (int64_t pixel = 0; pixel < int64_t{size}; ++pixel) {
        if (HWY_LIKELY(pixel < line.count)) change(sums[pixel], pixel * line.pitch);
      }
    };
    if (to.bias != nullptr)
      for_each([bias = load(to.bias)](FloatVector& sum) HWY_ATTR { sum = sum + bias; });
    if (to.residual != nullptr)
      for_each_pixel([&](FloatVector& sum, int64_t at)
                         HWY_ATTR { sum = sum + load(to.residual + at); });
    clamp_each<FloatVector>(to.clamp, for_each);
    for_each_pixel([&](FloatVector sum, int64_t at) HWY_ATTR {
      Image::template store<is_partial>(sum, to.out + at, first, count);
    });
  }
};

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
