// Nearest and linear resizing of f32.
#include <utility>

#include "kernels/resize/blend.hpp"

#include "kernels/instantiate.hpp"
#include "kernels/simd/position_inl.hpp"
#include "kernels/simd/stored_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

static_assert(float_lanes <= blend_overrun);

struct Weights {
  FloatVector first;
  FloatVector second;

  static HWY_INLINE Weights at(const PairAxis& axis, int64_t output) {
    return {splat<FloatVector>(axis.first_weights[output]),
            splat<FloatVector>(axis.second_weights[output])};
  }
  HWY_INLINE FloatVector mix(FloatVector one, FloatVector other) const {
    return hn::MulAdd(second, other, first * one);
  }
};

template <bool picks>
HWY_INLINE void resize_pixels(const PairLines& work, int64_t line) {
  const PairAxis& across = work.across;
  const float* upper = work.input + (work.down.first[line] * work.down.input_pitch);
  const float* lower = work.input + (work.down.second[line] * work.down.input_pitch);
  const Weights vertical = Weights::at(work.down, line);
  float* out_line = work.output + (line * work.down.output_pitch);
  for (int64_t pixel = work.pixels.first; pixel < work.pixels.end(); ++pixel) {
    const int64_t left = across.first[pixel] * across.input_pitch;
    const int64_t right = across.second[pixel] * across.input_pitch;
    const Weights horizontal = Weights::at(across, pixel);
    float* out = out_line + (pixel * across.output_pitch);
    for_each_vector<float>(work.channels, [&](auto at) HWY_ATTR {
      FloatVector value = at.load(upper + left);
      if constexpr (!picks) {
        value = horizontal.mix(value, at.load(upper + right));
        if (lower != upper)
          value =
              vertical.mix(value, horizontal.mix(at.load(lower + left), at.load(lower + right)));
      }
      at.store(value, out);
    });
  }
}

template <bool picks>
void interleaved(const PairLines& given) {
  const PairLines work = given;
  for (int64_t line = work.lines.first; line < work.lines.end(); ++line)
    resize_pixels<picks>(work, line);
}

/// Resizes the lines of a plane along their length.
template <bool picks>
class Stretcher {
 public:
  explicit Stretcher(const PairAxis& axis)
      : input_(axis.input),
        output_(axis.output),
        is_gentle_(axis.is_gentle),
        first_(axis.first.data()),
        second_(axis.second.data()),
        first_weights_(axis.first_weights.data()),
        second_weights_(axis.second_weights.data()) {}

  /// `write(at, value)` takes each vector of the result.
  template <class Write>
  HWY_INLINE void operator()(const float* line, const Write& write) const {
    for_each_vector<float>(output_, [&](auto at) HWY_ATTR {
      FloatVector value = gather(line, first_ + at.index);
      if constexpr (!picks) {
        const Weights weights{hn::LoadU(Floats(), first_weights_ + at.index),
                              hn::LoadU(Floats(), second_weights_ + at.index)};
        value = weights.mix(value, gather(line, second_ + at.index));
      }
      write(at, value);
    });
  }

 private:
  /// Along a gentle axis the sources of a vector lie within one vector, and a shuffle finds them.
  HWY_INLINE FloatVector gather(const float* line, const std::int32_t* sources) const {
    const hn::RebindToSigned<Floats> integers;
    const auto positions = hn::LoadU(integers, sources);
    if (!is_gentle_) return hn::GatherIndex(Floats(), line, positions);
    const std::int32_t start = sources[0];
    const FloatVector near = start + float_lanes <= input_
                                 ? hn::LoadU(Floats(), line + start)
                                 : load_first(Floats(), line + start, input_ - start);
    return hn::TableLookupLanes(near,
                                hn::IndicesFromVec(Floats(), positions - hn::Set(integers, start)));
  }

  int64_t input_;
  int64_t output_;
  bool is_gentle_;
  const std::int32_t* first_;
  const std::int32_t* second_;
  const float* first_weights_;
  const float* second_weights_;
};

void pick_planar(const PairLines& given) {
  const PairLines work = given;
  const Stretcher<true> stretch(work.across);
  const int64_t pitch = work.down.output_pitch;
  for (int64_t line = work.lines.first; line < work.lines.end();) {
    const std::int32_t source = work.down.first[line];
    int64_t copies = 1;
    while (line + copies < work.lines.end() && work.down.first[line + copies] == source) ++copies;
    float* out = work.output + (line * pitch);
    stretch(work.input + (source * work.down.input_pitch),
            [&](auto at, FloatVector value) HWY_ATTR {
              for (int64_t copy = 0; copy < copies; ++copy) at.store(value, out + (copy * pitch));
            });
    line += copies;
  }
}

/// The last two input lines are kept stretched, since they serve all the outputs between them.
void blend_planar(const PairLines& given) {
  const PairLines work = given;
  const Stretcher<false> stretch(work.across);
  if (work.down.input == 1 && work.down.output == 1) {
    stretch(work.input, [&](auto at, FloatVector value) HWY_ATTR { at.store(value, work.output); });
    return;
  }
  std::array<int64_t, 2> held{-1, -1};
  const auto stretched = [&](int64_t source) HWY_ATTR {
    // The two sources of an output are the same or neighbours, so they never evict each other.
    float* line = work.scratch + ((source & 1) * work.scratch_pitch);
    if (std::exchange(held[source & 1], source) != source) {
      stretch(work.input + (source * work.down.input_pitch),
              [&](auto at, FloatVector value) HWY_ATTR { store(value, line + at.index); });
    }
    return line;
  };
  for (int64_t line = work.lines.first; line < work.lines.end(); ++line) {
    const float* upper = stretched(work.down.first[line]);
    const float* lower = stretched(work.down.second[line]);
    const Weights weights = Weights::at(work.down, line);
    float* out = work.output + (line * work.down.output_pitch);
    for_each_vector<float>(work.across.output, [&](auto at) HWY_ATTR {
      at.store(weights.mix(load(Floats(), upper + at.index), load(Floats(), lower + at.index)),
               out);
    });
  }
}

PairKernels pair_kernels(bool picks) {
  return kernel_for<PairKernels, Op::Resize, DType::F32>([&]() -> PairKernels {
    return picks ? PairKernels{interleaved<true>, pick_planar}
                 : PairKernels{interleaved<false>, blend_planar};
  });
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(pair_kernels, (bool picks), (picks))
