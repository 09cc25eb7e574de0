// The transforms interpolate at 0, 1, -1 and infinity, and for squares of 4 also at 2 and -2.
#include <array>

#include "kernels/filter/winograd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/filter/winograd_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/filter/finish_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

using V = FloatVector;
template <std::size_t size>
using Line = std::array<V, size>;

/// `factor * a + b`
HWY_INLINE V times(float factor, V a, V b) {
  return hn::MulAdd(splat<V>(factor), a, b);
}

struct SquaresOfTwo {
  static constexpr std::size_t side = 2;

  static HWY_INLINE Line<4> filter(const Line<3>& g) {
    const V half = splat<V>(0.5);
    return {g[0], (g[0] + g[2] + g[1]) * half, (g[0] + g[2] - g[1]) * half, g[2]};
  }
  static HWY_INLINE Line<4> input(const Line<4>& d) {
    return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]};
  }
  static HWY_INLINE Line<2> output(const Line<4>& m) {
    return {m[0] + m[1] + m[2], m[1] - m[2] - m[3]};
  }
};

struct SquaresOfFour {
  static constexpr std::size_t side = 4;

  static HWY_INLINE Line<6> filter(const Line<3>& g) {
    const V near = g[0] + g[2];
    const V far = times(4, g[2], g[0]);
    const V sixth = splat<V>(-1.0 / 6);
    const V twenty_fourth = splat<V>(1.0 / 24);
    return {g[0] * splat<V>(0.25),
            (near + g[1]) * sixth,
            (near - g[1]) * sixth,
            times(2, g[1], far) * twenty_fourth,
            times(-2, g[1], far) * twenty_fourth,
            g[2]};
  }
  static HWY_INLINE Line<6> input(const Line<6>& d) {
    const V near_even = times(-4, d[2], d[4]);
    const V near_odd = times(-4, d[1], d[3]);
    const V far_even = d[4] - d[2];
    const V far_odd = d[3] - d[1];
    return {times(4, d[0] - d[2], far_even),
            near_even + near_odd,
            near_even - near_odd,
            times(2, far_odd, far_even),
            times(-2, far_odd, far_even),
            times(-4, far_odd, d[5] - d[3])};
  }
  static HWY_INLINE Line<4> output(const Line<6>& m) {
    const V near_even = m[1] + m[2];
    const V near_odd = m[1] - m[2];
    const V far_even = m[3] + m[4];
    const V far_odd = m[3] - m[4];
    return {m[0] + near_even + far_even, times(2, far_odd, near_odd), times(4, far_even, near_even),
            times(8, far_odd, near_odd) + m[5]};
  }
};

/// Transforms each row of a square of `from` vectors, and then each column.
template <std::size_t from, std::size_t to, Line<to> (*transform)(const Line<from>&), class Load,
          class Store>
HWY_INLINE void transform_square(const Load& load, const Store& store) {
  std::array<Line<to>, from> rows;
  Line<from> line;
  HWY_UNROLL(6)
  for (std::size_t row = 0; row < from; ++row) {
    HWY_UNROLL(6)
    for (std::size_t column = 0; column < from; ++column)
      line[column] = load((row * from) + column);
    rows[row] = transform(line);
  }
  HWY_UNROLL(6)
  for (std::size_t column = 0; column < to; ++column) {
    HWY_UNROLL(6)
    for (std::size_t row = 0; row < from; ++row) line[row] = rows[row][column];
    store(transform(line), column);
  }
}

template <class Image, class Squares>
struct Transforms {
  static constexpr std::size_t patch = Squares::side + 2;

  template <std::size_t from, Line<patch> (*transform)(const Line<from>&), class Source>
  static void to_positions(Source source, Positions<float> out, int64_t channels) {
    for (int64_t at = 0; at < channels; at += float_lanes) {
      transform_square<from, patch, transform>(
          [&](int64_t position)
              HWY_ATTR { return Channels<Image, false>{at}.load(source[position]); },
          [&](const Line<patch>& values, int64_t column) HWY_ATTR {
            HWY_UNROLL(6)
            for (std::size_t row = 0; row < patch; ++row)
              hn::StoreU(values[row], Floats(), out[(row * patch) + column] + at);
          });
    }
  }

  static void output(Positions<const float> sums, const Square& given, const Range& channels) {
    // A copy, which the compiler knows that no store changes.
    const Square square = given;
    for (int64_t at = 0; at < channels.count; at += float_lanes) {
      const Channels<Image, false> vector{channels.first + at};
      transform_square<patch, Squares::side, Squares::output>(
          [&](int64_t position) HWY_ATTR { return hn::LoadU(Floats(), sums[position] + at); },
          [&](const Line<Squares::side>& values, int64_t column) HWY_ATTR {
            if (column >= square.columns) return;
            vector.finish_line(values, {square.rows, square.row_pitch},
                               square.finish.after(column * square.column_pitch));
          });
    }
  }

  static constexpr WinogradKernels kernels{
      to_positions<3, Squares::filter, Positions<const float>>,
      to_positions<patch, Squares::input, const std::byte* const*>, output};
};

WinogradKernels find_kernels(DType dtype, int side) {
  return for_stored(dtype, [&]<class Image>(Image) {
    return side == 2 ? Transforms<Image, SquaresOfTwo>::kernels
                     : Transforms<Image, SquaresOfFour>::kernels;
  });
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels {

HWY_EXPORT(find_kernels);

WinogradKernels winograd_kernels(DType dtype, int side) {
  return HWY_DYNAMIC_DISPATCH(find_kernels)(dtype, side);
}

}  // namespace tenon::kernels
#endif
