#include "kernels/sampling/region_pool.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "kernels/access/number_reader.hpp"
#include "kernels/sampling/sampling_step.hpp"

namespace tenon::kernels {
namespace {

/// Axes are numbered as in the image: 2 is down, and 3 across.
class RegionStep : public SamplingStep {
 protected:
  struct Bin {
    int64_t region;
    int64_t row;
    int64_t column;

    double along(std::size_t axis) const { return static_cast<double>(axis == 2 ? row : column); }
  };
  struct Bounds {
    double start;
    double end;
  };

  RegionStep(std::span<const Layout> inputs, const Layout& output, TapFold fold, double scale)
      : SamplingStep(inputs[0], output, fold),
        image_(inputs[0]),
        regions_(inputs[1]),
        bins_(output.shape),
        scale_(scale) {}

  virtual void add_bin(const Frame& frame, const Bin& bin, TapTile& tile) const = 0;

  const Layout& image() const { return image_; }
  double rounded(double value) const { return regions_.rounded(value); }
  double bin_length(double region_length, std::size_t axis) const {
    return rounded(region_length / static_cast<double>(bins_[axis]));
  }

  double entry(const Frame& frame, const Bin& bin, int64_t column) const {
    return regions_(frame.inputs[1] + (bin.region * regions_.pitch(0)) +
                    (column * regions_.pitch(1)));
  }

  /// Of the whole region, in pixels of the image.
  Bounds bounds(const Frame& frame, const Bin& bin, std::size_t axis) const {
    const int64_t column = regions_.layout().shape[1] - (axis == 2 ? 3 : 4);
    return {rounded(entry(frame, bin, column) * scale_),
            rounded(entry(frame, bin, column + 2) * scale_)};
  }

  template <class Number>
  std::ptrdiff_t batch_offset(Number index) const {
    if (!(index >= 0 && index < static_cast<Number>(image_.shape[0]))) {
      reject("the batch index {} is out of range for the input {}", index, image_.shape);
    }
    return static_cast<int64_t>(index) * image_.byte_stride(0);
  }

 private:
  void add_taps(const Frame& frame, const Range& pixels, int64_t /*group*/,
                TapTile& tile) const final {
    for (int64_t pixel = pixels.first; pixel < pixels.end(); ++pixel, tile.next_pixel()) {
      const int64_t line = pixel / bins_[3];
      add_bin(frame, {line / bins_[2], line % bins_[2], pixel % bins_[3]}, tile);
    }
  }

  Layout image_;
  NumberReader regions_;
  Shape bins_;
  double scale_;
};

class RegionAlignStep : public RegionStep {
 public:
  RegionAlignStep(const RegionAlignment& alignment, std::span<const Layout> inputs,
                  const Layout& output)
      : RegionStep(inputs, output, alignment.takes_maximum ? TapFold::Max : TapFold::Sum,
                   alignment.scale),
        alignment_(alignment),
        index_pitch_(inputs[2].byte_stride(0)) {}

 private:
  /// Evenly spaced along one axis of a bin.
  struct Samples {
    double total = 0;
    /// The first `count` from `start` on are all that can be in the image.
    int64_t count = 0;
    double start = 0;
    double spacing = 0;

    double at(int64_t index) const { return start + (static_cast<double>(index) * spacing); }
    bool are_all_visited() const { return count > 0 && static_cast<double>(count) == total; }
  };

  void add_bin(const Frame& frame, const Bin& bin, TapTile& tile) const override {
    const Samples rows = samples_of(frame, bin, 2);
    const Samples columns = samples_of(frame, bin, 3);
    const std::byte* index = frame.inputs[2] + (bin.region * index_pitch_);
    const Tap origin{batch_offset(NumberReader::load<int64_t>(index)),
                     alignment_.takes_maximum ? 1 : 1 / std::max(rows.total * columns.total, 1.0)};
    if (!rows.are_all_visited() || !columns.are_all_visited()) tile.add(0, 0);
    std::array<AxisTaps, 2> axes;
    for (int64_t row = 0; row < rows.count; ++row) {
      set_taps(rows.at(row), 2, axes[0]);
      for (int64_t column = 0; column < columns.count; ++column) {
        set_taps(columns.at(column), 3, axes[1]);
        add_products(axes, origin, tile);
      }
    }
  }

  Samples samples_of(const Frame& frame, const Bin& bin, std::size_t axis) const {
    const Bounds region = bounds(frame, bin, axis);
    const double shift = alignment_.is_half_pixel ? 0.5 : 0;
    const double start = rounded(region.start - shift);
    const double length = rounded(rounded(region.end - shift) - start);
    const double width =
        bin_length(alignment_.is_half_pixel ? length : std::max(length, 1.0), axis);
    const double total = alignment_.sampling_ratio > 0
                             ? static_cast<double>(alignment_.sampling_ratio)
                             : std::ceil(width);
    if (!std::isfinite(width) || total < 1) return {};
    Samples samples{.total = total, .spacing = width / total};
    samples.start = start + (bin.along(axis) * width) + (samples.spacing / 2);
    double count = total;
    if (total > greatest_sampling_ratio) {
      // The spacing is nearly 1, and a region may be vastly larger than the image.
      const double skipped =
          std::clamp(std::floor((-1 - samples.start) / samples.spacing), 0.0, total);
      samples.start += skipped * samples.spacing;
      count = std::min(total - skipped, 2 * static_cast<double>(image().shape[axis] + 2));
    }
    samples.count = static_cast<int64_t>(count);
    return samples;
  }

  /// The edge extends for one pixel, and beyond that is 0.
  void set_taps(double position, std::size_t axis, AxisTaps& taps) const {
    const int64_t size = image().shape[axis];
    const auto length = static_cast<double>(size);
    taps.clear();
    if (size != 0 && position >= -1 && position <= length) {
      taps.set_linear(std::clamp(position, 0.0, length - 1), size, image().byte_stride(axis));
    }
    if (taps.taps().size() < 2) taps.add(0, 0);
  }

  RegionAlignment alignment_;
  std::ptrdiff_t index_pitch_;
};

class RegionMaxStep : public RegionStep {
 public:
  RegionMaxStep(double scale, std::span<const Layout> inputs, const Layout& output)
      : RegionStep(inputs, output, TapFold::Max, scale) {}

 private:
  void add_bin(const Frame& frame, const Bin& bin, TapTile& tile) const override {
    const std::ptrdiff_t origin = batch_offset(entry(frame, bin, 0));
    const Range rows = pixels_of(frame, bin, 2);
    const Range columns = pixels_of(frame, bin, 3);
    if (rows.count == 0 || columns.count == 0) tile.add(0, 0);
    for (int64_t row = rows.first; row < rows.end(); ++row) {
      for (int64_t column = columns.first; column < columns.end(); ++column) {
        tile.add(origin + (row * image().byte_stride(2)) + (column * image().byte_stride(3)), 1);
      }
    }
  }

  Range pixels_of(const Frame& frame, const Bin& bin, std::size_t axis) const {
    const Bounds region = bounds(frame, bin, axis);
    const double start = std::round(region.start);
    const double width = bin_length(std::max(std::round(region.end) - start + 1, 1.0), axis);
    const auto size = static_cast<double>(image().shape[axis]);
    const double first = std::max(start + std::floor(rounded(bin.along(axis) * width)), 0.0);
    const double end = std::min(start + std::ceil(rounded((bin.along(axis) + 1) * width)), size);
    if (!(first < end)) return {};
    return {static_cast<int64_t>(first), static_cast<int64_t>(end - first)};
  }
};

}  // namespace

StepPointer prepare_region_align(const RegionAlignment& alignment, std::span<const Layout> inputs,
                                 const Layout& output) {
  return std::make_unique<RegionAlignStep>(alignment, inputs, output);
}

StepPointer prepare_region_max(double scale, std::span<const Layout> inputs, const Layout& output) {
  return std::make_unique<RegionMaxStep>(scale, inputs, output);
}

}  // namespace tenon::kernels
