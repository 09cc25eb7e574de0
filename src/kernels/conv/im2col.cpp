// Where channels are contiguous, the microkernel reads each tap from the image itself. Otherwise
// the lines or the windows of one task are gathered into a tile.
#include "kernels/conv/im2col.hpp"

#include "core/axes.hpp"
#include "kernels/conv/int8_depthwise.hpp"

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

/// A shorter segment is not worth its pointers.
constexpr int64_t least_segment = 8;

/// Whether a segment of depth is a line of taps, or else one tap. Weights whose segments are padded
/// were packed for one of the two, so there the image has no say.
bool takes_lines(const GemmConfig& config, const WindowAxis& last, int64_t channels,
                 bool reads_in_place) {
  const bool has_deep_taps =
      config.depth_granule != 1 ? channels >= 128 : reads_in_place && channels >= 16;
  const int64_t line = last.kernel * channels;
  return !has_deep_taps && last.dilation == 1 && last.kernel > 1 && last.stride <= last.kernel &&
         (line >= least_segment || config.depth_granule != 1) && line <= config.kc;
}

/// Pointers that all lead to one segment of padding.
std::span<const std::byte*> padding_pointers(const LeftPacker& packer, const LeftRows& shape,
                                             std::int32_t zero_point, TileScope& scope) {
  const int64_t depth = packer.padded(shape.segment_depth);
  std::byte* padding = take_block(scope, packer.dtype(), 1, depth).data;
  packer.fill(padding, depth, zero_point);
  const int64_t count = shape.segments * shape.rows;
  const std::span pointers(scope.take_array<const std::byte*>(count), count);
  std::ranges::fill(pointers, padding);
  return pointers;
}

class WindowTaps : public LeftOperand {
 public:
  WindowTaps(const GemmConfig& config, const Layout& image, const Window& window, int64_t channels)
      : LeftOperand(config, image.dtype),
        walk_(window, image),
        channels_(channels),
        reads_in_place_(packer().suits_in_place(channels) && image.strides[1] == 1 &&
                        channels >= least_segment) {}

  Depth depth(const GemmConfig& config) const override { return {config, walk_.taps(), channels_}; }
  bool copies() const override { return !reads_in_place_; }

  LeftRows gather(const GemmTask& task, const DepthBlock& block, std::int32_t zero_point,
                  TileScope& scope) const override {
    const Range& pixels = task.region.rows;
    const Range& taps = block.segments;
    const int64_t channels = block.within.count;
    const std::byte* image =
        task.frame.inputs[0] +
        (((task.batch * channels_) + block.within.first) * walk_.channel_pitch());
    LeftRows rows{nullptr, pixels.count, taps.count, channels};
    if (reads_in_place_) {
      const std::span pointers = padding_pointers(packer(), rows, zero_point, scope);
      point_at_windows(walk_, {pixels, taps}, image, pointers);
      rows.pointers = pointers.data();
      return rows;
    }
    const Block windows = take_block(scope, packer().dtype(), pixels.count, block.padded.count);
    const int64_t pitch = packer().padded(channels);
    if (std::ranges::any_of(walk_.window(), reads_padding))
      packer().fill(windows.data, pixels.count * block.padded.count, zero_point);
    walk_.for_each_run(pixels, taps, [&](const WindowRun& run) {
      packer()({image + run.offset, walk_.pixel_pitch(), walk_.channel_pitch()},
               windows.from(run.pixels.first, run.tap * pitch), run.pixels.count, channels);
    });
    if (pitch == channels) return rows_of(windows, pixels.count, block.steps.count, scope);
    const auto** pointers = scope.take_array<const std::byte*>(taps.count * pixels.count);
    for (int64_t tap = 0; tap < taps.count; ++tap)
      point_at(windows.from(0, tap * pitch), pixels.count, pointers + (tap * pixels.count));
    rows.pointers = pointers;
    return rows;
  }

 private:
  WindowWalk walk_;
  int64_t channels_;
  bool reads_in_place_;
};

/// With the channels of a pixel together, each line of a window is contiguous, and overlaps those
/// of its neighbours. So a line of the image is gathered once for all of them.
class WindowLines : public LeftOperand {
 public:
  WindowLines(const GemmConfig& config, const Layout& image, const Window& window, int64_t channels)
      : LeftOperand(config, image.dtype),
        walk_(line_walk(window, image)),
        last_(window.back()),
        channels_(channels),
        pixel_pitch_(image.byte_stride(image.rank() - 1)) {}

  Depth depth(const GemmConfig& config) const override {
    GemmConfig whole_lines = config;
    whole_lines.kc = std::max(config.kc, packer().padded(last_.kernel * channels_));
    return {whole_lines, walk_.taps(), last_.kernel * channels_};
  }
  bool copies() const override { return true; }

  LeftRows gather(const GemmTask& task, const DepthBlock& block, std::int32_t zero_point,
                  TileScope& scope) const override {
    const Range& pixels = task.region.rows;
    const std::byte* image =
        task.frame.inputs[0] + (task.batch * channels_ * walk_.channel_pitch());
    LeftRows rows{nullptr, pixels.count, block.segments.count, block.within.count};
    const std::span pointers = padding_pointers(packer(), rows, zero_point, scope);
    Block free =
        dense_block(take_block(scope, packer().dtype(), pixels.count + 1, block.padded.count).data,
                    packer().dtype(), channels_);
    walk_.for_each_run(pixels, block.segments, [&](const WindowRun& run) {
      const Range span{last_.position((pixels.first + run.pixels.first) % last_.output, 0),
                       ((run.pixels.count - 1) * last_.stride) + last_.kernel};
      gather_line(image + run.offset, span, zero_point, free);
      point_at({free.data, free.row_pitch * last_.stride}, run.pixels.count,
               &pointers[(run.tap * pixels.count) + run.pixels.first]);
      free = free.from(span.count, 0);
    });
    rows.pointers = pointers.data();
    return rows;
  }

 private:
  /// `span` may reach into the padding.
  void gather_line(const std::byte* line, const Range& span, std::int32_t zero_point,
                   const Block& out) const {
    const int64_t before = std::clamp<int64_t>(-span.first, 0, span.count);
    const int64_t end = std::clamp<int64_t>(last_.input - span.first, before, span.count);
    packer().fill(out.data, before * channels_, zero_point);
    packer().fill(out.row(end), (span.count - end) * channels_, zero_point);
    if (before == end) return;
    packer()({line + ((span.first + before) * pixel_pitch_), pixel_pitch_, walk_.channel_pitch()},
             out.from(before, 0), end - before, channels_);
  }

  WindowWalk walk_;
  WindowAxis last_;
  int64_t channels_;
  std::ptrdiff_t pixel_pitch_;
};

class Im2colFilter : public PackedPanels {
 public:
  Im2colFilter(const Filter& filter, const GemmConfig& config, int64_t segment, ThreadPool& threads)
      : PackedPanels(config, filter_matrices(filter.layout, filter.groups), segment, filter.data,
                     threads),
        groups_(filter.groups) {}

  StepPointer prepare(const Product& product) const override {
    return prepare_im2col(product, shared(), gemm_of(product, groups_));
  }

 private:
  int64_t groups_;
};

/// The columns of each matrix are its group's part of `channel_axis`.
MatrixStack by_group(const Layout& layout, std::size_t channel_axis, int64_t groups,
                     const IntList& rows) {
  const int64_t channels = layout.shape[channel_axis] / groups;
  const std::ptrdiff_t pitch = layout.byte_stride(channel_axis);
  return {layout.dtype, {groups, channels * pitch}, {layout, rows}, {channels, pitch}};
}

}  // namespace

MatrixStack image_matrices(const Layout& image, int64_t groups) {
  return by_group(image, 1, groups, pixel_axes(image.rank()));
}

MatrixStack filter_matrices(const Layout& filter, int64_t groups) {
  IntList taps_then_inputs = axis_range(2, filter.rank());
  taps_then_inputs.push_back(1);
  return by_group(filter, 0, groups, taps_then_inputs);
}

Gemm gemm_of(const Product& product, int64_t groups) {
  return product.gemm([&](const Layout& layout) { return image_matrices(layout, groups); });
}

void point_at_windows(const WindowWalk& walk, const Region& pixels_by_taps, const std::byte* image,
                      std::span<const std::byte*> pointers) {
  const int64_t pitch = std::ssize(pointers) / pixels_by_taps.columns.count;
  const std::ptrdiff_t pixel_pitch = walk.pixel_pitch();
  walk.for_each_run(pixels_by_taps.rows, pixels_by_taps.columns, [&](const WindowRun& run) {
    point_at({image + run.offset, pixel_pitch}, run.pixels.count,
             &pointers[(run.tap * pitch) + run.pixels.first]);
  });
}

StepPointer prepare_im2col(const Product& product, std::shared_ptr<const RightOperand> right,
                           const Gemm& gemm) {
  const GemmConfig& config = right->config();
  const Layout& image = product.inputs[0];
  const int64_t channels = image.shape[1] / gemm.terms.output.batch.size();
  std::unique_ptr<LeftOperand> left;
  if (takes_lines(config, product.window.back(), channels,
                  image.dtype == config.left && image.strides[1] == 1)) {
    left = std::make_unique<WindowLines>(config, image, product.window, channels);
  } else {
    left = std::make_unique<WindowTaps>(config, image, product.window, channels);
  }
  return prepare_gemm(std::move(left), std::move(right), gemm);
}

StepPointer prepare_conv(const Product& product, int64_t groups) {
  const Layout& filter = product.inputs[1];
  const GemmConfig config = gemm_config(product.row, product.inputs[0].dtype, filter.dtype, false);
  if (config.is_int8() && suits_int8_depthwise(filter.shape, groups))
    return prepare_int8_depthwise(product);
  const Gemm gemm = gemm_of(product, groups);
  return prepare_im2col(
      product,
      matrix_panels(config, filter_matrices(filter, groups), gemm.terms.output.rows.size()), gemm);
}

PackedFilter im2col_filter(const Filter& filter, const GemmConfig& config, const WindowAxis& last,
                           ThreadPool& threads) {
  const int64_t channels = filter.layout.shape[1];
  const int64_t taps = takes_lines(config, last, channels, true) ? last.kernel : 1;
  return std::make_shared<Im2colFilter>(filter, config, taps * channels, threads);
}

}  // namespace tenon::kernels
