#include "kernels/conv/int8_depthwise.hpp"

#include <cstring>

#include "kernels/gemm/byte_step.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t most_pixels = 120;
constexpr int64_t most_channels = 1024;

class DepthwiseStep : public ByteStep {
 public:
  DepthwiseStep(const Layout& image, WindowWalk walk, const ByteProduct& product)
      : ByteStep(product, {walk.taps(), most_pixels, most_channels, 1}),
        walk_(std::move(walk)),
        dtype_(image.dtype),
        filter_(product.right),
        reader_(filter_.matrices.reader(filter_.matrices.dtype)) {}

 private:
  void compute(const ByteTask& task, ByteFinish& finish, std::int32_t* /*offsets*/) const override {
    TileScope scope;
    const int64_t taps = walk_.taps();
    const int64_t channels = task.columns.count;
    const std::int32_t zero_point = left_zeros(task, dtype_, scope)[0];
    std::byte* padding = scope.take(channels);
    std::memset(padding, dtype_ == DType::I8 ? zero_point ^ sign_bit : zero_point, channels);
    const ConstBlock filter =
        reader_.read(task.frame.inputs[filter_.input], {{0, taps}, task.columns},
                     dense_block(scope.take(taps * channels), DType::U8, channels));
    const std::uint8_t flip = filter_.matrices.dtype == DType::U8 ? sign_bit : 0;
    kernel_({.pixels = {windows(task, padding, scope), task.rows.count, taps, channels},
             .dtype = dtype_,
             .zero_point = zero_point,
             .filter = {filter, taps, channels, flip},
             .filter_zeros = right_zeros(task, scope),
             .finish = finish});
  }

  const std::byte** windows(const ByteTask& task, const std::byte* padding,
                            TileScope& scope) const {
    const int64_t count = walk_.taps() * task.rows.count;
    const auto** pointers = scope.take_array<const std::byte*>(count);
    std::fill_n(pointers, count, padding);
    const std::ptrdiff_t pitch = walk_.pixel_pitch();
    walk_.for_each_run(task.rows, {0, walk_.taps()}, [&](const WindowRun& run) {
      const ConstBlock pixels{task.frame.inputs[0] + task.columns.first + run.offset, pitch};
      const std::span own(pointers + (run.tap * task.rows.count) + run.pixels.first,
                          run.pixels.count);
      std::ranges::generate(own, [&, pixel = 0]() mutable { return pixels.row(pixel++); });
    });
    return pointers;
  }

  WindowWalk walk_;
  DType dtype_;
  ByteOperand filter_;
  MatrixReader reader_;
  ByteChannelsKernel kernel_ = byte_channels_kernel();
};

}  // namespace

StepPointer prepare_byte_depthwise(const Layout& image, const Window& window,
                                   const ByteProduct& product) {
  return std::make_unique<DepthwiseStep>(image, WindowWalk(window, image), product);
}

}  // namespace tenon::kernels
