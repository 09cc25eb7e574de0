#include "kernels/pool/pool.hpp"

#include <cstdlib>

#include "core/integer_math.hpp"
#include "kernels/access/axis_group.hpp"
#include "kernels/access/matrix.hpp"
#include "kernels/reduce/fold.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t least_interleaved_channels = 4;
/// The padded lines of a band stay in the first cache, unless one alone is longer.
constexpr int64_t band_floats = 2048;
constexpr int64_t cache_line_floats = 64 / sizeof(float);
constexpr int64_t longest_padded_line = 1 << 18;

/// How many taps of an output's window lie before the input position `bound`.
int64_t taps_before(const WindowAxis& axis, int64_t output, int64_t bound) {
  const int64_t distance = std::max<int64_t>(bound - axis.position(output, 0), 0);
  return std::min(divide_up(distance, axis.dilation), axis.kernel);
}

/// How many of them an average counts. What overhangs the padding never counts.
int64_t counted_taps(const WindowAxis& axis, int64_t output, bool counts_padding) {
  if (counts_padding) return taps_before(axis, output, axis.input + axis.pad_after);
  return taps_before(axis, output, axis.input) - taps_before(axis, output, 0);
}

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

/// Reads and writes images where they lie.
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
      return parallel_for(frame.threads, lines, pixel_cost_ * width,
                          [&](Range part) { pool_planes(frame, part); });
    }
    parallel_for(frame.threads, lines * width, pixel_cost_, [&](Range part) {
      for_each_period(part, width, [&](int64_t line, Range pixels) {
        kernels_.interleaved(lines_from(frame, line, 1, pixels));
      });
    });
  }

 private:
  /// Up to `count` lines, as far as they belong to one image or plane.
  PoolLines lines_from(const Frame& frame, int64_t line, int64_t count, Range pixels = {}) const {
    const int64_t height = down_.window.output;
    const int64_t image = line / height;
    return {.down = down_,
            .across = across_,
            .input = reinterpret_cast<const float*>(frame.inputs[0] + inputs_.offset(image)),
            .output = reinterpret_cast<float*>(frame.outputs[0] + outputs_.offset(image)),
            .lines = piece(line % height, count, height),
            .pixels = pixels,
            .channels = channels_};
  }

  void pool_planes(const Frame& frame, Range lines) const {
    const int64_t length = padded_length(across_.window);
    const int64_t band = std::min(divide_up(band_floats, length), down_.window.output);
    TileScope scope;
    const std::span padded(scope.take_array<float>(band * length), band * length);
    kernels_.clear(padded);
    for (int64_t first = lines.first; first < lines.end();) {
      PoolLines work = lines_from(frame, first, std::min(band, lines.end() - first));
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

/// For f32 with one or two spatial axes, where either channels or lines are contiguous in both the
/// image and the output. Null for any other pooling.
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

constexpr int64_t pool_tile_elements = 4096;

/// A task keeps the totals of some pixels and channels in a tile, and folds in one tap at a time.
class PoolStep : public Step {
 public:
  PoolStep(const Capability& row, const Pooling& pooling, const Layout& output)
      : kernels_(fold_kernels(row.op, row.dtype)),
        dtype_(widened(row.dtype)),
        walk_(pooling.window, pooling.image),
        gather_(pooling.image.dtype, dtype_),
        output_(output, pixel_axes(output.rank()), {1}, dtype_),
        counts_padding_(pooling.counts_padding) {
    const int64_t channels = output_.columns().size();
    along_channels_ =
        channels >= 8 && (std::abs(walk_.channel_pitch()) <= std::abs(walk_.pixel_pitch()) ||
                          pooling.window.back().output < 32);
    width_ = even_block(channels, along_channels_ ? 256 : 16, along_channels_ ? 16 : 1);
    if (row.op == Op::AveragePool) divider_.emplace(dtype_);
  }

  void run(const Frame& frame) const override {
    const Grid grid =
        output_.grid(width_, pool_tile_elements, Cost::of_bytes(itemsize(dtype_)) * walk_.taps());
    parallel_tiles(frame.threads, grid, [&](int64_t, const Region& tile) { pool(frame, tile); });
  }

 private:
  /// A tile of pixels by channels, contiguous in the direction that vectors run.
  Block take_tile(TileScope& scope, int64_t pixels, int64_t channels) const {
    return along_channels_ ? take_block(scope, dtype_, pixels, channels)
                           : take_block(scope, dtype_, channels, pixels).transposed();
  }

  void pool(const Frame& frame, const Region& region) const {
    const int64_t pixels = region.rows.count;
    const int64_t channels = region.columns.count;
    TileScope scope;
    const Block totals = take_tile(scope, pixels, channels);
    const Block gathered = take_tile(scope, pixels, channels);
    kernels_.down_columns({}, 0, pixels * channels, totals.data);
    const std::byte* image = frame.inputs[0] + (region.columns.first * walk_.channel_pitch());
    walk_.for_each_run(region.rows, {.count = walk_.taps()}, [&](const WindowRun& run) {
      const ConstBlock input{image + run.offset, walk_.pixel_pitch(), walk_.channel_pitch()};
      const Block target = totals.from(run.pixels.first, 0);
      if (along_channels_) {
        fold(input, run.pixels.count, channels, target, gathered);
      } else {
        fold(input.transposed(), channels, run.pixels.count, target.transposed(),
             gathered.transposed());
      }
    });
    if (divider_) {
      auto* counts = scope.take_array<double>(pixels);
      for (int64_t pixel = 0; pixel < pixels; ++pixel) {
        counts[pixel] = window_size(region.rows.first + pixel);
      }
      const ConstBlock by_pixel{reinterpret_cast<const std::byte*>(counts), sizeof(double), 0};
      along_channels_ ? (*divider_)(totals.data, by_pixel, pixels, channels)
                      : (*divider_)(totals.data, by_pixel.transposed(), channels, pixels);
    }
    output_.store(totals, frame.outputs[0], region);
  }

  void fold(ConstBlock input, int64_t rows, int64_t columns, const Block& totals,
            const Block& tile) const {
    if (!gather_.is_copy() || input.column_pitch != pitch_of(dtype_)) {
      gather_(input, tile, rows, columns);
      input = tile;
    }
    kernels_.into(input, rows, columns, totals);
  }

  /// The elements that a pixel's average counts.
  double window_size(int64_t pixel) const {
    double size = 1;
    for (auto axis = walk_.window().rbegin(); axis != walk_.window().rend(); ++axis) {
      size *= static_cast<double>(counted_taps(*axis, pixel % axis->output, counts_padding_));
      pixel /= axis->output;
    }
    return size;
  }

  FoldKernels kernels_;
  DType dtype_;
  WindowWalk walk_;
  Transfer gather_;
  MatrixWriter output_;
  std::optional<Divider> divider_;
  bool counts_padding_;
  bool along_channels_ = true;
  int64_t width_ = 1;
};

}  // namespace

StepPointer prepare_pool(const Capability& row, const Pooling& pooling, const Layout& output) {
  if (StepPointer direct = prepare_direct_pool(row.op, pooling, output)) return direct;
  return std::make_unique<PoolStep>(row, pooling, output);
}

}  // namespace tenon::kernels
