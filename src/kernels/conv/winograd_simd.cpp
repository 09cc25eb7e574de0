// The transforms interpolate at 0 and infinity, and at one or two pairs of opposite points.
#include <array>

#include "kernels/conv/winograd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/conv/winograd_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/conv/pixel_output_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

using V = FloatVector;
template <std::size_t size>
using Line = std::array<V, size>;

/// `factor * a + b`
HWY_INLINE V times(double factor, V a, V b) {
  return hn::MulAdd(splat<V>(factor), a, b);
}

struct Winograd2x2 {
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

struct Winograd4x4 {
  static constexpr std::size_t side = 4;
  /// These points give a quarter of the rounding error that 1 and 2 do.
  static constexpr double near = 0.625;
  static constexpr double far = 1.5;
  static constexpr double near_square = near * near;
  static constexpr double far_square = far * far;

  static HWY_INLINE Line<6> filter(const Line<3>& g) {
    const V near_even = times(near_square, g[2], g[0]);
    const V far_even = times(far_square, g[2], g[0]);
    const V near_share = splat<V>(0.5 / (near_square * (near_square - far_square)));
    const V far_share = splat<V>(0.5 / (far_square * (far_square - near_square)));
    return {
        g[0] * splat<V>(1 / (near_square * far_square)), times(near, g[1], near_even) * near_share,
        times(-near, g[1], near_even) * near_share,      times(far, g[1], far_even) * far_share,
        times(-far, g[1], far_even) * far_share,         g[2]};
  }
  static HWY_INLINE Line<6> input(const Line<6>& d) {
    const V near_even = times(-far_square, d[2], d[4]);
    const V near_odd = times(-far_square, d[1], d[3]);
    const V far_even = times(-near_square, d[2], d[4]);
    const V far_odd = times(-near_square, d[1], d[3]);
    return {times(-near_square, times(-far_square, d[0], d[2]), near_even),
            times(near, near_odd, near_even),
            times(-near, near_odd, near_even),
            times(far, far_odd, far_even),
            times(-far, far_odd, far_even),
            times(-near_square, near_odd, times(-far_square, d[3], d[5]))};
  }
  static HWY_INLINE Line<4> output(const Line<6>& m) {
    const V near_even = m[1] + m[2];
    const V near_odd = m[1] - m[2];
    const V far_even = m[3] + m[4];
    const V far_odd = m[3] - m[4];
    return {m[0] + near_even + far_even, times(far, far_odd, near_odd * splat<V>(near)),
            times(far_square, far_even, near_even * splat<V>(near_square)),
            times(far * far_square, far_odd, times(near * near_square, near_odd, m[5]))};
  }
};

template <std::size_t size>
HWY_INLINE Line<size> unchanged(const Line<size>& line) {
  return line;
}

/// Transforms each row of a tile of `from` vectors, and then each column.
template <std::size_t from, std::size_t to, Line<to> (*transform)(const Line<from>&), class Load,
          class Store>
HWY_INLINE void transform_tile(const Load& load, const Store& store) {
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

template <class Image, class Method>
struct Transforms {
  static constexpr std::size_t patch = Method::side + 2;

  template <std::size_t from, Line<patch> (*transform)(const Line<from>&), class Source>
  static void to_positions(Source source, Positions<float> out, int64_t channels) {
    for (int64_t at = 0; at < channels; at += float_lanes) {
      transform_tile<from, patch, transform>(
          [&](int64_t position)
              HWY_ATTR { return Channels<Image, false>{at}.load(source[position]); },
          [&](const Line<patch>& values, int64_t column) HWY_ATTR {
            HWY_UNROLL(6)
            for (std::size_t row = 0; row < patch; ++row)
              hn::StoreU(values[row], Floats(), out[(row * patch) + column] + at);
          });
    }
  }

  template <std::size_t from, Line<Method::side> (*transform)(const Line<from>&)>
  static void to_outputs(Positions<const float> sums, const OutputTile& given,
                         const Range& channels) {
    // A copy, which the compiler knows that no store changes.
    const OutputTile tile = given;
    for (int64_t at = 0; at < channels.count; at += float_lanes) {
      const Channels<Image, false> vector{channels.first + at};
      transform_tile<from, Method::side, transform>(
          [&](int64_t position) HWY_ATTR { return hn::LoadU(Floats(), sums[position] + at); },
          [&](const Line<Method::side>& values, int64_t column) HWY_ATTR {
            if (column >= tile.columns) return;
            vector.finish_line(values, {tile.rows, tile.row_pitch},
                               tile.epilogue.after(column * tile.column_pitch));
          });
    }
  }

  static constexpr WinogradKernels kernels{
      to_positions<3, Method::filter, Positions<const float>>,
      to_positions<patch, Method::input, const std::byte* const*>,
      to_outputs<patch, Method::output>, to_outputs<Method::side, unchanged<Method::side>>};
};

WinogradKernels winograd_kernels(DType dtype, int side) {
  return for_stored(dtype, [&]<class Image>(Image) {
    return side == 2 ? Transforms<Image, Winograd2x2>::kernels
                     : Transforms<Image, Winograd4x4>::kernels;
  });
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(winograd_kernels, (DType dtype, int side), (dtype, side))
