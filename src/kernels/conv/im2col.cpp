// Convolution as a product whose left rows are windows. Where channels are contiguous, the kernel
// reads each tap from the image itself; otherwise the lines or the windows of one task are gathered
// into a tile.
#include "kernels/conv/im2col.hpp"

#include <cstring>

#include "core/axes.hpp"
#include "core/integer_math.hpp"
#include "kernels/gemm/driver.hpp"
#include "kernels/window/line_walk.hpp"

namespace tenon::kernels {
namespace {

void point_at(ConstBlock block, int64_t rows, const std::byte** pointers) {
  for (int64_t row = 0; row < rows; ++row) pointers[row] = block.row(row);
}

bool reads_padding(const WindowAxis& axis) {
  const int64_t reach = (axis.kernel - 1) * axis.dilation;
  return axis.position(0, 0) + std::min<int64_t>(reach, 0) < 0 ||
         axis.position(axis.output - 1, 0) + std::max<int64_t>(reach, 0) >= axis.input;
}

class WindowRows : public LeftOperand {
 public:
  WindowRows(const Layout& image, const Window& window, int64_t groups, DType dtype)
      : walk_(window, image),
        channels_(image.shape[1] / groups),
        dtype_(dtype),
        gather_(image.dtype, dtype),
        reads_in_place_(gather_.is_copy() && image.strides[1] == 1 &&
                        channels_ >= least_segment_depth) {}

  int64_t depth() const override { return walk_.taps() * channels_; }

  /// Whole taps, or else some channels of one tap.
  Range depth_block(int64_t first, int64_t limit) const override {
    if (channels_ <= limit) {
      return piece(first, even_block(walk_.taps(), limit / channels_) * channels_, depth());
    }
    return piece(first, even_block(channels_, limit, least_segment_depth),
                 round_up(first + 1, channels_));
  }

  LeftRows gather(const std::byte* base, int64_t group, const Region& region,
                  const LeftScratch& scratch) const override {
    const auto& [pixels, depth] = region;
    const Range taps{.first = depth.first / channels_, .count = divide_up(depth.count, channels_)};
    const int64_t channels = depth.count / taps.count;
    base += ((group * channels_) + (depth.first % channels_)) * walk_.channel_pitch();
    const std::ptrdiff_t pixel_pitch = walk_.pixel_pitch();
    if (reads_in_place_) {
      std::memset(scratch.tile, 0, channels * itemsize(dtype_));
      std::fill_n(scratch.pointers, taps.count * pixels.count, scratch.tile);
      walk_.for_each_run(pixels, taps, [&](const WindowRun& run) {
        point_at({.data = base + run.offset, .row_pitch = pixel_pitch}, run.pixels.count,
                 scratch.pointers + (run.tap * pixels.count) + run.pixels.first);
      });
      return {scratch.pointers, pixels.count, taps.count, channels};
    }
    const Block windows = dense_block(scratch.tile, dtype_, depth.count);
    if (std::ranges::any_of(walk_.window(), reads_padding))
      std::memset(windows.data, 0, pixels.count * windows.row_pitch);
    walk_.for_each_run(pixels, taps, [&](const WindowRun& run) {
      gather_({base + run.offset, pixel_pitch, walk_.channel_pitch()},
              windows.from(run.pixels.first, run.tap * channels), run.pixels.count, channels);
    });
    point_at(windows, pixels.count, scratch.pointers);
    return {scratch.pointers, pixels.count, 1, depth.count};
  }

 private:
  WindowWalk walk_;
  int64_t channels_;
  DType dtype_;
  Transfer gather_;
  bool reads_in_place_;
};

/// With the channels of a pixel together, each line of a window is contiguous, and overlaps those
/// of its neighbours. So a line of the image is gathered once for all of them.
class WindowLines : public LeftOperand {
 public:
  static bool suits(const Layout& image, const WindowAxis& last, int64_t channels, DType dtype) {
    const bool has_deep_taps = image.dtype == dtype && image.strides[1] == 1 && channels >= 16;
    return !has_deep_taps && last.dilation == 1 && last.kernel > 1 && last.stride <= last.kernel &&
           last.kernel * channels >= least_segment_depth && last.kernel * channels <= most_depth;
  }

  WindowLines(const Layout& image, const Window& window, int64_t groups, DType dtype)
      : walk_(line_walk(window, image)),
        last_(window.back()),
        channels_(image.shape[1] / groups),
        pixel_pitch_(image.byte_stride(image.rank() - 1)),
        dtype_(dtype),
        gather_(image.dtype, dtype) {}

  int64_t depth() const override { return walk_.taps() * line_depth(); }

  Range depth_block(int64_t first, int64_t limit) const override {
    return piece(first, even_block(walk_.taps(), limit / line_depth()) * line_depth(), depth());
  }

  LeftRows gather(const std::byte* base, int64_t group, const Region& region,
                  const LeftScratch& scratch) const override {
    const auto& [pixels, depth] = region;
    const Range lines{depth.first / line_depth(), depth.count / line_depth()};
    base += group * channels_ * walk_.channel_pitch();
    // What is not gathered reads the zeros at the start.
    Block free = dense_block(scratch.tile, dtype_, channels_);
    std::memset(free.data, 0, last_.kernel * free.row_pitch);
    std::fill_n(scratch.pointers, lines.count * pixels.count, free.data);
    free = free.from(last_.kernel, 0);
    walk_.for_each_run(pixels, lines, [&](const WindowRun& run) {
      const Range span{last_.position((pixels.first + run.pixels.first) % last_.output, 0),
                       ((run.pixels.count - 1) * last_.stride) + last_.kernel};
      gather_line(base + run.offset, span, free);
      point_at({free.data, free.row_pitch * last_.stride}, run.pixels.count,
               scratch.pointers + (run.tap * pixels.count) + run.pixels.first);
      free = free.from(span.count, 0);
    });
    return {scratch.pointers, pixels.count, lines.count, line_depth()};
  }

 private:
  int64_t line_depth() const { return last_.kernel * channels_; }

  /// `span` may reach into the padding.
  void gather_line(const std::byte* line, const Range& span, const Block& out) const {
    const int64_t before = std::clamp<int64_t>(-span.first, 0, span.count);
    const int64_t end = std::clamp<int64_t>(last_.input - span.first, before, span.count);
    std::memset(out.data, 0, before * out.row_pitch);
    std::memset(out.row(end), 0, (span.count - end) * out.row_pitch);
    if (before == end) return;
    gather_({line + ((span.first + before) * pixel_pitch_), pixel_pitch_, walk_.channel_pitch()},
            out.from(before, 0), end - before, channels_);
  }

  WindowWalk walk_;
  WindowAxis last_;
  int64_t channels_;
  std::ptrdiff_t pixel_pitch_;
  DType dtype_;
  Transfer gather_;
};

/// The columns of each matrix are its group's part of `channel_axis`.
MatrixStack by_group(const Layout& layout, std::size_t channel_axis, int64_t groups,
                     AxisGroup rows) {
  const int64_t channels = layout.shape[channel_axis] / groups;
  const std::ptrdiff_t pitch = layout.byte_stride(channel_axis);
  return {layout.dtype, {groups, channels * pitch}, std::move(rows), {channels, pitch}};
}

AxisGroup taps_then(const Layout& filter, int64_t channel_axis) {
  IntList axes = axis_range(2, filter.rank());
  axes.push_back(channel_axis);
  return {filter, axes};
}

}  // namespace

MatrixStack image_matrices(const Layout& image, int64_t groups) {
  return by_group(image, 1, groups, {image, pixel_axes(image.rank())});
}

MatrixStack bias_matrices(const Layout& bias, int64_t groups, int64_t pixels) {
  return by_group(bias, 0, groups, {pixels, 0});
}

MatrixStack filter_matrices(const Layout& filter, int64_t groups) {
  return by_group(filter, 0, groups, taps_then(filter, 1));
}

MatrixStack transposed_filter_matrices(Layout filter, int64_t groups) {
  filter.shape[0] /= groups;
  return {.dtype = filter.dtype,
          .batch = {groups, filter.shape[0] * filter.byte_stride(0)},
          .rows = taps_then(filter, 0),
          .columns = {filter, {1}}};
}

StepPointer prepare_convolution(const Layout& image, const Window& window, const Product& product) {
  const int64_t groups = product.output.batch.size();
  const DType dtype = left_dtype(product);
  if (WindowLines::suits(image, window.back(), image.shape[1] / groups, dtype))
    return prepare_tile_product(std::make_unique<WindowLines>(image, window, groups, dtype),
                                product);
  return prepare_tile_product(std::make_unique<WindowRows>(image, window, groups, dtype), product);
}

}  // namespace tenon::kernels
