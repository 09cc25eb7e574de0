// Convolution as a product whose left rows are windows. Where channels are contiguous, the kernel
// reads each tap from the image itself; otherwise the windows of one task are gathered into a tile.
#include <cstring>

#include "core/integer_math.hpp"
#include "kernels/product/tile_product.hpp"

namespace tenon::kernels {
namespace {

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
    std::memset(windows.data, 0, pixels.count * windows.row_pitch);
    walk_.for_each_run(pixels, taps, [&](const WindowRun& run) {
      gather_({base + run.offset, pixel_pitch, walk_.channel_pitch()},
              windows.from(run.pixels.first, run.tap * channels), run.pixels.count, channels);
    });
    point_at(windows, pixels.count, scratch.pointers);
    return {scratch.pointers, pixels.count, 1, depth.count};
  }

 private:
  static void point_at(ConstBlock block, int64_t rows, const std::byte** pointers) {
    for (int64_t row = 0; row < rows; ++row) pointers[row] = block.row(row);
  }

  WindowWalk walk_;
  int64_t channels_;
  DType dtype_;
  Transfer gather_;
  bool reads_in_place_;
};

}  // namespace

StepPointer prepare_convolution(const Layout& image, const Window& window, const Product& product) {
  return prepare_tile_product(
      std::make_unique<WindowRows>(image, window, product.output.batch.size(),
                                   accumulator_dtype(product.row)),
      product);
}

}  // namespace tenon::kernels
