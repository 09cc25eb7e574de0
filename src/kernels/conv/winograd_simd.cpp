// The transforms interpolate at infinity and at pairs of opposite points, and those of squares at
// 0.
#include <array>

#include "kernels/conv/winograd.hpp"

#include "kernels/conv/pixel_output_inl.hpp"
#include "kernels/instantiate.hpp"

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

struct WinogradLine {
  /// Of the points that are whole eighths, these give the least rounding error.
  static constexpr std::array points{0.25, 0.875, 1.75};

  static constexpr double square(std::size_t pair) { return points[pair % 3] * points[pair % 3]; }
  /// The polynomial that is 0 at the other pairs, with `terms` in place of 1, x^2 and x^4.
  static HWY_INLINE V others(std::size_t pair, const Line<3>& terms) {
    return times(square(pair + 1) * square(pair + 2), terms[0],
                 times(-(square(pair + 1) + square(pair + 2)), terms[1], terms[2]));
  }

  static HWY_INLINE Line<7> filter(const Line<4>& g) {
    Line<7> result;
    HWY_UNROLL(3)
    for (std::size_t pair = 0; pair < points.size(); ++pair) {
      const V even = times(square(pair), g[2], g[0]);
      const V odd = times(square(pair), g[3], g[1]);
      const double share = 0.5 / (points[pair] * (square(pair) - square(pair + 1)) *
                                  (square(pair) - square(pair + 2)));
      result[2 * pair] = times(points[pair], odd, even) * splat<V>(share);
      result[(2 * pair) + 1] = times(-points[pair], odd, even) * splat<V>(-share);
    }
    result[6] = g[3];
    return result;
  }
  static HWY_INLINE Line<7> input(const Line<7>& d) {
    Line<7> result;
    HWY_UNROLL(3)
    for (std::size_t pair = 0; pair < points.size(); ++pair) {
      const V even = others(pair, {d[0], d[2], d[4]});
      const V odd = others(pair, {d[1], d[3], d[5]});
      result[2 * pair] = times(points[pair], even, odd);
      result[(2 * pair) + 1] = times(-points[pair], even, odd);
      if (pair == 0) result[6] = times(-square(0), even, others(0, {d[2], d[4], d[6]}));
    }
    return result;
  }
  static HWY_INLINE Line<4> output(const Line<7>& m) {
    Line<4> result{hn::Zero(Floats()), hn::Zero(Floats()), hn::Zero(Floats()), m[6]};
    HWY_UNROLL(3)
    for (std::size_t pair = 0; pair < points.size(); ++pair) {
      const V even = m[2 * pair] + m[(2 * pair) + 1];
      const V odd = m[2 * pair] - m[(2 * pair) + 1];
      result = {result[0] + even, times(points[pair], odd, result[1]),
                times(square(pair), even, result[2]),
                times(points[pair] * square(pair), odd, result[3])};
    }
    return result;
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

template <std::size_t size, class Source>
HWY_INLINE Line<size> line_at(Source source, int64_t channel) {
  Line<size> line;
  HWY_UNROLL(7)
  for (std::size_t position = 0; position < size; ++position)
    line[position] = Channels<Stored<DType::F32>, false>{channel}.load(source[position]);
  return line;
}

template <std::size_t from, Line<7> (*transform)(const Line<from>&), class Source>
void line_to_positions(Source source, Positions<float> out, int64_t channels) {
  for (int64_t at = 0; at < channels; at += float_lanes) {
    const Line<7> values = transform(line_at<from>(source, at));
    HWY_UNROLL(7)
    for (std::size_t position = 0; position < values.size(); ++position)
      store(values[position], out[position] + at);
  }
}

template <std::size_t from, Line<4> (*transform)(const Line<from>&)>
void line_to_outputs(Positions<const float> sums, const OutputTile& given, const Range& channels) {
  const OutputTile tile = given;
  for (int64_t at = 0; at < channels.count; at += float_lanes) {
    Channels<Stored<DType::F32>, false>{channels.first + at}.finish_line(
        transform(line_at<from>(sums, at)), {tile.rows, tile.row_pitch}, tile.epilogue);
  }
}

WinogradKernels winograd_line_kernels() {
  return kernel_for<WinogradKernels, Op::Conv, DType::F32>([&]() -> WinogradKernels {
    return {line_to_positions<4, WinogradLine::filter, Positions<const float>>,
            line_to_positions<7, WinogradLine::input, const std::byte* const*>,
            line_to_outputs<7, WinogradLine::output>, line_to_outputs<4, unchanged<4>>};
  });
}

WinogradKernels winograd_kernels(DType dtype, int side) {
  return kernel_for<WinogradKernels, Op::Conv, stored_floats>(dtype, [&]<class T>() {
    using Image = Stored<dtype_of<T>>;
    return side == 2 ? Transforms<Image, Winograd2x2>::kernels
                     : Transforms<Image, Winograd4x4>::kernels;
  });
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(winograd_kernels, (DType dtype, int side), (dtype, side))
TENON_EXPORT(winograd_line_kernels, (), ())
