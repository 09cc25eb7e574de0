// Pooling with the totals of each window in registers.
#include "kernels/pool/pool.hpp"

#include "kernels/instantiate.hpp"
#include "kernels/reduce/fold_inl.hpp"
#include "kernels/simd/position_inl.hpp"
#include "kernels/simd/stored_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

static_assert(4 * float_lanes <= pool_overrun);

/// Every `stride`th float. It reads `stride` whole vectors.
template <int64_t stride>
struct EvenlySpaced {
  HWY_INLINE FloatVector operator()(const float* first, int64_t /*count*/) const {
    std::array<FloatVector, stride> phases;
    if constexpr (stride == 1) phases[0] = hn::LoadU(Floats(), first);
    if constexpr (stride == 2)
      phases[0] = hn::ConcatEven(Floats(), hn::LoadU(Floats(), first + float_lanes),
                                 hn::LoadU(Floats(), first));
    if constexpr (stride == 3)
      hn::LoadInterleaved3(Floats(), first, phases[0], phases[1], phases[2]);
    if constexpr (stride == 4) {
      const EvenlySpaced<2> halve;
      phases[0] = hn::ConcatEven(Floats(), halve(first + (2 * float_lanes), float_lanes),
                                 halve(first, float_lanes));
    }
    return phases[0];
  }
};

template <class Fold>
struct Pool {
  static constexpr bool averages = std::is_same_v<Fold, Sum>;
  static constexpr float identity = Fold::template identity<float>;

  /// The inputs of one window, as `rows` by `columns` taps.
  struct Taps {
    const float* first;
    int64_t rows;
    int64_t row_pitch;
    int64_t columns = 1;
    int64_t column_pitch = 0;
  };

  template <class... At>
  static HWY_INLINE std::array<FloatVector, sizeof...(At)> fold(const Taps& taps, At... at) {
    std::array<FloatVector, sizeof...(At)> totals;
    totals.fill(splat<FloatVector>(identity));
    for (int64_t row = 0; row < taps.rows; ++row) {
      const float* input = taps.first + (row * taps.row_pitch);
      for (int64_t column = 0; column < taps.columns; ++column, input += taps.column_pitch) {
        const std::array values{at.load(input)...};
        HWY_UNROLL(4)
        for (std::size_t index = 0; index < totals.size(); ++index)
          totals[index] = Fold::combine(totals[index], values[index]);
      }
    }
    return totals;
  }

  static void interleaved(const PoolLines& given) {
    const PoolLines work = given;
    for (int64_t line = work.lines.first; line < work.lines.end(); ++line) {
      const Reach rows = work.down.reaches[line];
      for (int64_t pixel = work.pixels.first; pixel < work.pixels.end(); ++pixel) {
        const Reach columns = work.across.reaches[pixel];
        const Taps taps{work.input + rows.offset + columns.offset, rows.taps, work.down.tap_pitch,
                        columns.taps, work.across.tap_pitch};
        const FloatVector size =
            splat<FloatVector>(averages ? work.down.sizes[line] * work.across.sizes[pixel] : 1);
        float* out =
            work.output + (line * work.down.output_pitch) + (pixel * work.across.output_pitch);
        for_each_four_vectors<float>(work.channels, [&](auto... at) HWY_ATTR {
          const auto totals = fold(taps, at...);
          const FloatVector* total = totals.data();
          (at.store(averages ? *total++ / size : *total++, out), ...);
        });
      }
    }
  }

  /// Folds the input lines of each output line into one, which lies between its padding.
  static HWY_INLINE void fold_down(const PoolLines& work) {
    const WindowAxis across = work.across.window;
    for (int64_t index = 0; index < work.lines.count; ++index) {
      const Reach rows = work.down.reaches[work.lines.first + index];
      const Taps taps{work.input + rows.offset, rows.taps, work.down.tap_pitch};
      float* padded = work.padded + (index * work.padded_length) + across.pad_before;
      for_each_four_vectors<float>(across.input, [&](auto... at) HWY_ATTR {
        const auto totals = fold(taps, at...);
        const FloatVector* total = totals.data();
        (store(at.pad(*total++, splat<FloatVector>(identity)), padded + at.index), ...);
      });
    }
  }

  /// `load(first, count)` gives the inputs of `count` neighbouring outputs at one tap.
  template <class Load>
  static HWY_INLINE void fold_across(const PoolLines& work, const Load& load) {
    const WindowAxis across = work.across.window;
    const float* sizes = work.across.sizes.data();
    for (int64_t index = 0; index < work.lines.count; ++index) {
      const int64_t line = work.lines.first + index;
      const float* padded = work.padded + (index * work.padded_length);
      const FloatVector rows = splat<FloatVector>(work.down.sizes[line]);
      float* out = work.output + (line * work.down.output_pitch);
      for_each_vector<float>(across.output, [&](auto at) HWY_ATTR {
        const float* first = padded + (at.index * across.stride);
        FloatVector total = load(first, at.count);
        for (int64_t tap = 1; tap < across.kernel; ++tap)
          total = Fold::combine(total, load(first + (tap * across.dilation), at.count));
        at.store(averages ? total / (rows * at.load(sizes)) : total, out);
      });
    }
  }

  static void planar(const PoolLines& given) {
    const PoolLines work = given;
    fold_down(work);
    const int64_t stride = work.across.window.stride;
    const hn::RebindToSigned<Floats> integers;
    const auto offsets = hn::Iota(integers, 0) * hn::Set(integers, static_cast<int>(stride));
    const auto gather = [&](const float* first, int64_t count) HWY_ATTR {
      return hn::GatherIndex(Floats(), first,
                             hn::IfThenElseZero(hn::FirstN(integers, count), offsets));
    };
    switch (stride) {
      case 1: fold_across(work, EvenlySpaced<1>()); break;
      case 2: fold_across(work, EvenlySpaced<2>()); break;
      case 3: fold_across(work, EvenlySpaced<3>()); break;
      case 4: fold_across(work, EvenlySpaced<4>()); break;
      default: fold_across(work, gather);
    }
  }

  static void clear(std::span<float> padded) { std::ranges::fill(padded, identity); }

  static constexpr PoolKernels kernels{interleaved, planar, clear};
};

PoolKernels pool_kernels(Op op) {
  return kernel_for<PoolKernels, Op::MaxPool, DType::F32>([&]() -> PoolKernels {
    return op == Op::MaxPool ? Pool<Greatest>::kernels : Pool<Sum>::kernels;
  });
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(pool_kernels, (Op op), (op))
