// A task keeps the totals of some pixels and channels in a tile, and folds in one tap at a time.
#include "kernels/pool/pool.hpp"

#include <cstdlib>
#include <optional>

#include "core/integer_math.hpp"
#include "core/memory/tile_scope.hpp"
#include "kernels/access/matrix.hpp"
#include "kernels/pool/direct_pool.hpp"
#include "kernels/reduce/fold.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t tile_elements = 4096;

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
    const Grid grid{.rows = {.size = output_.rows().size(), .most = tile_elements / width_},
                    .columns = Grid::Axis::fixed(output_.columns().size(), width_),
                    .element = Cost::of_bytes(itemsize(dtype_)) * walk_.taps()};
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

int64_t taps_before(const WindowAxis& axis, int64_t output, int64_t bound) {
  const int64_t distance = std::max<int64_t>(bound - axis.position(output, 0), 0);
  return std::min(divide_up(distance, axis.dilation), axis.kernel);
}

int64_t counted_taps(const WindowAxis& axis, int64_t output, bool counts_padding) {
  if (counts_padding) return taps_before(axis, output, axis.input + axis.pad_after);
  return taps_before(axis, output, axis.input) - taps_before(axis, output, 0);
}

StepPointer prepare_pool(const Capability& row, const Pooling& pooling, const Layout& output) {
  if (StepPointer direct = prepare_direct_pool(row.op, pooling, output)) return direct;
  return std::make_unique<PoolStep>(row, pooling, output);
}

}  // namespace tenon::kernels
