#include "kernels/pool/direct_pool.hpp"

#include "core/integer_math.hpp"
#include "core/memory/tile_scope.hpp"
#include "kernels/access/axis_group.hpp"
#include "kernels/pool/pool_lines.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t least_interleaved_channels = 4;
/// The padded lines of a band stay in the first cache, unless one alone is longer.
constexpr int64_t band_floats = 2048;
constexpr int64_t cache_line_floats = 64 / sizeof(float);
constexpr int64_t longest_padded_line = 1 << 18;

PoolAxis pool_axis(const Pooling& pooling, const Layout& output, std::size_t index) {
  const WindowAxis& window = pooling.window[index];
  const int64_t pitch = pooling.image.strides[index + 2];
  // Where the taps are farther apart than the image is long, no window has two inside it.
  PoolAxis axis{.window = window,
                .tap_pitch = std::min(window.dilation, window.input) * pitch,
                .output_pitch = output.strides[index + 2],
                .reaches = std::vector<Reach>(window.output),
                .sizes = std::vector<float>(window.output)};
  for (int64_t place = 0; place < window.output; ++place) {
    const int64_t first = taps_before(window, place, 0);
    const int64_t taps = taps_before(window, place, window.input) - first;
    if (taps != 0) axis.reaches[place] = {window.position(place, first) * pitch, taps};
    axis.sizes[place] = static_cast<float>(counted_taps(window, place, pooling.counts_padding));
  }
  return axis;
}

/// What an image with one spatial axis has in place of its rows.
PoolAxis single_line() {
  return {.window = {1, 1, 1, 1, 1, 0, 0},
          .tap_pitch = 0,
          .output_pitch = 0,
          .reaches = {{.offset = 0, .taps = 1}},
          .sizes = {1}};
}

/// All that the windows of a line span, and all of its input.
int64_t padded_length(const WindowAxis& axis) {
  const int64_t end = std::max(axis.position(axis.output - 1, axis.kernel - 1) + 1, axis.input);
  return round_up(axis.pad_before + end + pool_overrun, cache_line_floats);
}

class DirectPool : public Step {
 public:
  DirectPool(Op op, const Pooling& pooling, const Layout& output, bool is_planar)
      : kernels_(pool_kernels(op)),
        down_(pooling.window.size() == 2 ? pool_axis(pooling, output, 0) : single_line()),
        across_(pool_axis(pooling, output, pooling.window.size() - 1)),
        is_planar_(is_planar),
        inputs_(pooling.image, is_planar ? IntList{0, 1} : IntList{0}),
        outputs_(output, is_planar ? IntList{0, 1} : IntList{0}),
        channels_(is_planar ? 1 : output.shape[1]) {
    const auto inside = [](const WindowAxis& axis) {
      return std::max<int64_t>(std::min(axis.kernel, axis.input), 1);
    };
    pixel_cost_ = Cost::of_bytes(channels_) * inside(down_.window) * inside(across_.window);
  }

  void run(const Frame& frame) const override {
    const int64_t lines = inputs_.size() * down_.window.output;
    const int64_t width = across_.window.output;
    if (is_planar_) {
      parallel_for(frame.threads, lines, pixel_cost_ * width,
                   [&](Range part) { pool_planes(frame, part.first, part.end()); });
    } else {
      parallel_for(frame.threads, lines * width, pixel_cost_,
                   [&](Range part) { pool_pixels(frame, part.first, part.end()); });
    }
  }

 private:
  /// Up to `count` lines, as far as they belong to one image or plane.
  PoolLines lines_from(const Frame& frame, int64_t line, int64_t count) const {
    const int64_t height = down_.window.output;
    const int64_t image = line / height;
    return {.down = down_,
            .across = across_,
            .input = reinterpret_cast<const float*>(frame.inputs[0] + inputs_.offset(image)),
            .output = reinterpret_cast<float*>(frame.outputs[0] + outputs_.offset(image)),
            .lines = piece(line % height, count, height),
            .channels = channels_};
  }

  void pool_pixels(const Frame& frame, int64_t first, int64_t end) const {
    const int64_t width = across_.window.output;
    while (first < end) {
      PoolLines work = lines_from(frame, first / width, 1);
      work.pixels = piece(first % width, end - first, width);
      kernels_.interleaved(work);
      first += work.pixels.count;
    }
  }

  void pool_planes(const Frame& frame, int64_t first, int64_t end) const {
    const int64_t length = padded_length(across_.window);
    const int64_t band = std::min(divide_up(band_floats, length), down_.window.output);
    TileScope scope;
    const std::span padded(scope.take_array<float>(band * length), band * length);
    kernels_.clear(padded);
    while (first < end) {
      PoolLines work = lines_from(frame, first, std::min(band, end - first));
      work.padded = padded.data();
      work.padded_length = length;
      kernels_.planar(work);
      first += work.lines.count;
    }
  }

  PoolKernels kernels_;
  PoolAxis down_;
  PoolAxis across_;
  bool is_planar_;
  // The images, or the planes.
  AxisGroup inputs_;
  AxisGroup outputs_;
  int64_t channels_;
  Cost pixel_cost_;
};

}  // namespace

StepPointer prepare_direct_pool(Op op, const Pooling& pooling, const Layout& output) {
  const Layout& image = pooling.image;
  if (image.dtype != DType::F32 || output.dtype != DType::F32 || pooling.window.size() > 2)
    return nullptr;
  const auto is_contiguous_along = [&](std::size_t axis) {
    return image.strides[axis] == 1 && output.strides[axis] == 1;
  };
  if (is_contiguous_along(1) && image.shape[1] >= least_interleaved_channels)
    return std::make_unique<DirectPool>(op, pooling, output, false);
  const WindowAxis& across = pooling.window.back();
  if (is_contiguous_along(image.rank() - 1) && across.stride <= most_planar_stride &&
      across.pad_before >= 0 && padded_length(across) <= longest_padded_line)
    return std::make_unique<DirectPool>(op, pooling, output, true);
  return nullptr;
}

}  // namespace tenon::kernels
