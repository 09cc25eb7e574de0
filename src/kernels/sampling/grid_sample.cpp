#include "kernels/sampling/grid_sample.hpp"

#include <cmath>

#include "core/axes.hpp"
#include "kernels/access/number_reader.hpp"
#include "kernels/sampling/sampling_step.hpp"

namespace tenon::kernels {
namespace {

using Mode = GridSampling::Mode;
using Padding = GridSampling::Padding;

/// Keys's filter with the slope -0.75, at the four neighbours of a position.
std::array<double, 4> cubic_weights(double fraction) {
  const auto inner = [](double distance) {
    return (distance - 1) * ((1.25 * distance * distance) - distance - 1);
  };
  const double rest = 1 - fraction;
  return {-0.75 * fraction * rest * rest, inner(fraction), inner(rest),
          -0.75 * rest * fraction * fraction};
}

class GridSampleStep : public SamplingStep {
 public:
  GridSampleStep(const GridSampling& sampling, const Layout& image, const Layout& grid,
                 const Layout& output)
      : SamplingStep(image, output, sampling.mode == Mode::Nearest ? TapFold::Pick : TapFold::Sum),
        sampling_(sampling),
        image_(image),
        grid_(grid),
        points_(grid, axis_range(0, grid.rank() - 1)) {}

 private:
  void add_taps(const Frame& frame, const Range& pixels, int64_t /*group*/,
                TapTile& tile) const override {
    const std::size_t rank = image_.rank() - 2;
    const int64_t image_points = points_.size() / image_.shape[0];
    const std::ptrdiff_t coordinate_pitch = grid_.pitch(rank + 1);
    std::array<AxisTaps, max_rank> axes;
    for (int64_t pixel = pixels.first; pixel < pixels.end(); ++pixel, tile.next_pixel()) {
      const std::byte* coordinate = frame.inputs[1] + points_.offset(pixel);
      for (std::size_t axis = rank; axis-- > 0; coordinate += coordinate_pitch) {
        const int64_t size = image_.shape[axis + 2];
        set_taps(position_of(grid_(coordinate), size), size, image_.byte_stride(axis + 2),
                 axes[axis]);
      }
      add_products({axes.data(), rank}, {pixel / image_points * image_.byte_stride(0), 1}, tile);
    }
  }

  double position_of(double coordinate, int64_t size) const {
    const auto length = static_cast<double>(size);
    if (sampling_.mode != Mode::Nearest) {
      return ((coordinate * (sampling_.align_corners ? length - 1 : length)) + (length - 1)) / 2;
    }
    const double shifted = grid_.rounded(coordinate + 1);
    const double doubled =
        sampling_.align_corners ? shifted * (length - 1) : grid_.rounded(shifted * length) - 1;
    return std::nearbyint(grid_.rounded(doubled) / 2);
  }

  void set_taps(double position, int64_t size, std::ptrdiff_t pitch, AxisTaps& taps) const {
    if (sampling_.padding == Padding::Zeros && sampling_.mode == Mode::Linear) {
      taps.set_linear(position, size, pitch);
      return;
    }
    taps.clear();
    if (size == 0) return;
    position = brought_near(position, size);
    if (std::isnan(position)) return;
    const int64_t below = index_below(position);
    const double fraction = position - static_cast<double>(below);
    const auto add = [&](int64_t index, double weight) {
      if (index < 0 || index >= size) {
        if (sampling_.padding == Padding::Zeros) return;
        index = stand_in(index, size);
      }
      taps.merge(index * pitch, weight);
    };
    if (sampling_.mode == Mode::Cubic) {
      int64_t index = below - 1;
      for (const double weight : cubic_weights(fraction)) add(index++, weight);
    } else {
      add(below, 1 - fraction);
      if (fraction != 0) add(below + 1, fraction);
    }
  }

  /// A position with the same value that an integer can hold, or NaN.
  double brought_near(double position, int64_t size) const {
    const auto last = static_cast<double>(size - 1);
    if (position >= 0 && position <= last) return position;
    if (sampling_.padding != Padding::Reflection) return std::clamp(position, -2.0, last + 2);
    return std::fmod(position, static_cast<double>(period(size)));
  }

  /// After this many pixels, the reflections repeat.
  int64_t period(int64_t size) const {
    return std::max<int64_t>(2 * (sampling_.align_corners ? size - 1 : size), 1);
  }

  /// The pixel that pads an index outside the axis.
  int64_t stand_in(int64_t index, int64_t size) const {
    if (sampling_.padding == Padding::Border) return index < 0 ? 0 : size - 1;
    const int64_t length = period(size);
    const int64_t phase = ((index % length) + length) % length;
    return phase < size ? phase : length - phase - (sampling_.align_corners ? 0 : 1);
  }

  GridSampling sampling_;
  Layout image_;
  NumberReader grid_;
  AxisGroup points_;
};

}  // namespace

StepPointer prepare_grid_sample(const GridSampling& sampling, const Layout& image,
                                const Layout& grid, const Layout& output) {
  return std::make_unique<GridSampleStep>(sampling, image, grid, output);
}

}  // namespace tenon::kernels
