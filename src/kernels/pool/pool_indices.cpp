// A task goes through the taps from the last to the first, and notes each that has the maximum.
#include "kernels/pool/pool_indices.hpp"

#include <cmath>

#include "core/integer_math.hpp"
#include "kernels/access/matrix.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t index_tile_elements = 2048;
constexpr int64_t most_channels = 64;

/// `T` tells all values of the image apart.
template <class T>
class PoolIndicesStep : public Step {
 public:
  PoolIndicesStep(const PoolSearch& search, const Layout& output)
      : walk_(search.window, search.image),
        numbering_(search.window, {DType::U8, search.image.shape, search.numbering}),
        gather_(search.image.dtype, dtype_of<T>),
        maxima_(search.maxima, pixel_axes(output.rank()), {1}, dtype_of<T>),
        output_(output, pixel_axes(output.rank()), {1}, DType::I64) {}

  void run(const Frame& frame) const override {
    const int64_t width = even_block(output_.columns().size(), most_channels);
    const Grid grid = output_.grid(width, index_tile_elements, Cost::of_scalar_steps(walk_.taps()));
    parallel_tiles(frame.threads, grid, [&](int64_t, const Region& tile) { search(frame, tile); });
  }

 private:
  void search(const Frame& frame, const Region& region) const {
    const int64_t channels = region.columns.count;
    TileScope scope;
    const ConstBlock maxima = maxima_.read(frame.inputs[1], region, scope);
    const Block values = take_block(scope, dtype_of<T>, region.rows.count, channels);
    const Block indices = take_block(scope, DType::I64, region.rows.count, channels);
    std::fill_n(indices.row_as<int64_t>(0), region.rows.count * channels, -1);
    const std::byte* image = frame.inputs[0] + (region.columns.first * walk_.channel_pitch());
    for (int64_t tap = walk_.taps(); tap-- > 0;) {
      walk_.for_each_run(region.rows, {tap, 1}, [&](const WindowRun& run) {
        gather_({image + run.offset, walk_.pixel_pitch(), walk_.channel_pitch()},
                values.from(run.pixels.first, 0), run.pixels.count, channels);
      });
      numbering_.for_each_run(region.rows, {tap, 1}, [&](const WindowRun& run) {
        int64_t index = run.offset + (region.columns.first * numbering_.channel_pitch());
        for (int64_t pixel = run.pixels.first; pixel < run.pixels.end(); ++pixel) {
          note_matches(values.row_as<const T>(pixel), maxima.row_as<const T>(pixel), index,
                       {indices.row_as<int64_t>(pixel), static_cast<std::size_t>(channels)});
          index += numbering_.pixel_pitch();
        }
      });
    }
    output_.store(indices, frame.outputs[0], region);
  }

  /// `index` is that of the first value.
  void note_matches(const T* values, const T* maxima, int64_t index,
                    std::span<int64_t> indices) const {
    const int64_t pitch = numbering_.channel_pitch();
    for (std::size_t channel = 0; channel < indices.size(); ++channel, index += pitch) {
      // A NaN matches. A branch here would be unpredictable.
      const int64_t keeps = -static_cast<int64_t>(is_beaten(values[channel], maxima[channel]));
      indices[channel] = (indices[channel] & keeps) | (index & ~keeps);
    }
  }

  static bool is_beaten(T value, T maximum) {
    if constexpr (std::is_floating_point_v<T>) {
      return !std::isnan(value) && value != maximum;
    } else {
      return value != maximum;
    }
  }

  WindowWalk walk_;
  /// Its offsets are indices.
  WindowWalk numbering_;
  Transfer gather_;
  MatrixReader maxima_;
  MatrixWriter output_;
};

}  // namespace

StepPointer prepare_pool_indices(const PoolSearch& search, const Layout& output) {
  const DType dtype = widened(search.image.dtype);
  if (dtype == DType::F32) return std::make_unique<PoolIndicesStep<float>>(search, output);
  if (dtype == DType::F64) return std::make_unique<PoolIndicesStep<double>>(search, output);
  return std::make_unique<PoolIndicesStep<int64_t>>(search, output);
}

}  // namespace tenon::kernels
