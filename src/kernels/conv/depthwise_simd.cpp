// The inner loops of depthwise convolutions.
#include <array>

#include "core/integer_math.hpp"
#include "kernels/conv/depthwise.hpp"

#include "kernels/conv/pixel_output_inl.hpp"
#include "kernels/instantiate.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

/// Convolves one group of pixels, for each of the vectors of channels.
template <bool has_members, class... Vectors>
HWY_INLINE void convolve(const DepthwisePixels& pixels, int64_t first, Vectors... vectors) {
  using Row = std::array<FloatVector, sizeof...(vectors)>;
  std::array<std::array<FloatVector, depthwise_group>, sizeof...(vectors)> sums;
  HWY_UNROLL(2)
  for (auto& line : sums) line.fill(hn::Zero(Floats()));
  const int64_t pitch = round_up(pixels.count, depthwise_group);
  const int members = has_members ? static_cast<int>(pixels.members) : 1;
  const hn::RebindToSigned<Floats> numbers;
  const auto leaders = hn::And(hn::Iota(numbers, 0), hn::Set(numbers, -members));
  const float* filter = pixels.weights;
  for (int64_t tap = 0; tap < pixels.taps; ++tap) {
    for (int member = 0; member < members; ++member, filter += pixels.channels) {
      const Row weights{vectors.load(filter)...};
      const auto picks = hn::IndicesFromVec(Floats(), leaders + hn::Set(numbers, member));
      HWY_UNROLL(6)
      for (int64_t pixel = 0; pixel < depthwise_group; ++pixel) {
        const Row inputs{vectors.load(pixels.inputs[(tap * pitch) + first + pixel])...};
        HWY_UNROLL(2)
        for (std::size_t index = 0; index < inputs.size(); ++index) {
          const FloatVector input =
              has_members ? hn::TableLookupLanes(inputs[index], picks) : inputs[index];
          sums[index][pixel] = hn::MulAdd(input, weights[index], sums[index][pixel]);
        }
      }
    }
  }
  std::size_t index = 0;
  (vectors.finish_line(sums[index++], {pixels.count - first, pixels.pixel_pitch},
                       pixels.epilogue.after(first * pixels.pixel_pitch)),
   ...);
}

template <class Image, bool has_members>
void convolve_pixels(const DepthwisePixels& given) {
  // A copy, which the compiler knows that no store changes.
  const DepthwisePixels pixels = given;
  for (int64_t first = 0; first < pixels.count; first += depthwise_group) {
    int64_t channel = 0;
    for (; channel + (2 * float_lanes) <= pixels.channels; channel += 2 * float_lanes) {
      convolve<has_members>(pixels, first, Channels<Image, false>{channel},
                            Channels<Image, false>{channel + float_lanes});
    }
    for (; channel < pixels.channels; channel += float_lanes)
      convolve<has_members>(
          pixels, first,
          Channels<Image, true>{channel, std::min(float_lanes, pixels.channels - channel)});
  }
}

DepthwiseKernel depthwise_kernel(DType dtype, int64_t members) {
  if (members >= float_lanes || float_lanes % members != 0) return nullptr;
  return kernel_for<DepthwiseKernel, Op::Conv, stored_floats>(dtype, [&]<class T>() {
    using Image = Stored<dtype_of<T>>;
    return members == 1 ? convolve_pixels<Image, false> : convolve_pixels<Image, true>;
  });
}

template <class Image, int64_t taps, int64_t stride>
class Sliding {
 public:
  static void convolve_line(const DepthwiseLine& given) {
    const DepthwiseLine line = given;
    for (int64_t first = line.outputs.first; first < line.outputs.end(); first += width) {
      const Range outputs = piece(first, width, line.outputs.end());
      const int64_t start = line.axis.position(first, 0);
      const int64_t before = std::clamp<int64_t>(-start, 0, span);
      const int64_t end = std::clamp<int64_t>(line.axis.input - start, before, span);
      const Stretch stretch{start, (1U << end) - (1U << before), outputs.count,
                            line.epilogue.after((first - line.outputs.first) * pixel_bytes(line))};
      int64_t channel = 0;
      for (; channel + float_lanes <= line.channels; channel += float_lanes)
        convolve(line, stretch, Channels<Image, false>{channel});
      if (channel < line.channels)
        convolve(line, stretch, Channels<Image, true>{channel, line.channels - channel});
    }
  }

 private:
  /// The outputs that are summed at once. It divides the sides of most images.
  static constexpr int64_t width = 7;
  static constexpr int64_t span = ((width - 1) * stride) + taps;

  struct Stretch {
    int64_t first_input;
    /// A bit for each input of the span that is not padding.
    unsigned inside;
    int64_t outputs;
    PixelEpilogue epilogue;
  };

  static HWY_INLINE int64_t pixel_bytes(const DepthwiseLine& line) {
    return line.channels * sizeof(typename Image::Element);
  }

  template <class Vector>
  static HWY_INLINE void convolve(const DepthwiseLine& line, const Stretch& stretch,
                                  Vector vector) {
    std::array<FloatVector, width> sums;
    sums.fill(hn::Zero(Floats()));
    for (int64_t tap_line = 0; tap_line < line.tap_lines; ++tap_line) {
      if (line.inputs[tap_line] == nullptr) continue;
      std::array<FloatVector, taps> weights;
      HWY_UNROLL(7)
      for (int64_t tap = 0; tap < taps; ++tap)
        weights[tap] = vector.load(line.weights + (((tap_line * taps) + tap) * line.channels));
      int64_t offset = stretch.first_input * pixel_bytes(line);
      HWY_UNROLL(19)
      for (int64_t position = 0; position < span; ++position, offset += pixel_bytes(line)) {
        if (HWY_UNLIKELY((stretch.inside >> position & 1) == 0)) continue;
        const FloatVector input = vector.load(line.inputs[tap_line] + offset);
        HWY_UNROLL(7)
        for (int64_t output = 0; output < width; ++output) {
          const int64_t tap = position - (output * stride);
          if (tap >= 0 && tap < taps) sums[output] = hn::MulAdd(input, weights[tap], sums[output]);
        }
      }
    }
    vector.finish_line(sums, {stretch.outputs, pixel_bytes(line)}, stretch.epilogue);
  }
};

template <int64_t taps>
SlidingKernel with_stride(DType dtype, int64_t stride) {
  return kernel_for<SlidingKernel, Op::Conv, stored_floats>(dtype, [&]<class T>() {
    using Image = Stored<dtype_of<T>>;
    return stride == 1 ? Sliding<Image, taps, 1>::convolve_line
                       : Sliding<Image, taps, 2>::convolve_line;
  });
}

SlidingKernel sliding_kernel(DType dtype, const WindowAxis& axis) {
  if (axis.dilation != 1 || axis.stride > 2) return nullptr;
  switch (axis.kernel) {
    case 3: return with_stride<3>(dtype, axis.stride);
    case 5: return with_stride<5>(dtype, axis.stride);
    case 7: return with_stride<7>(dtype, axis.stride);
    default: return nullptr;
  }
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(depthwise_kernel, (DType dtype, int64_t members), (dtype, members))
TENON_EXPORT(sliding_kernel, (DType dtype, const WindowAxis& axis), (dtype, axis))
