// A task points at the input of each of its pixels at each tap, or at zeros where that is padding.
#include "kernels/filter/depthwise.hpp"

#include <algorithm>

#include "core/axes.hpp"
#include "core/integer_math.hpp"
#include "core/tile_scope.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t task_products = 1 << 16;
constexpr int64_t most_pointers = 4096;

class DepthwiseStep : public Step {
 public:
  /// `weights` is followed by a pixel of zeros.
  DepthwiseStep(FilterCall call, const float* weights)
      : call_(std::move(call)),
        walk_(call_.window, call_.image),
        weights_(weights),
        channels_(call_.image.shape[1]),
        pixels_(call_.image.shape[0]) {
    for (const WindowAxis& axis : call_.window) pixels_ *= axis.output;
    const int64_t limit = std::min(task_products / channels_, most_pointers) / walk_.taps();
    height_ = even_block(pixels_, std::max(limit, 2 * depthwise_group), depthwise_group);
  }

  void run(const Frame& frame) const override {
    frame.threads.run(divide_up(pixels_, height_), [&](int64_t task) {
      convolve(frame, piece(task * height_, height_, pixels_));
    });
  }

 private:
  void convolve(const Frame& frame, const Range& pixels) const {
    const int64_t taps = walk_.taps();
    const int64_t pitch = round_up(pixels.count, depthwise_group);
    TileScope scope;
    auto* inputs = scope.take_array<const float*>(taps * pitch);
    std::fill_n(inputs, taps * pitch, weights_ + (taps * channels_));
    const std::ptrdiff_t pixel_pitch = walk_.pixel_pitch();
    walk_.for_each_run(pixels, {.count = taps}, [&](const WindowRun& run) {
      const ConstBlock line{frame.inputs[0] + run.offset, pixel_pitch};
      const float** pointers = inputs + (run.tap * pitch) + run.pixels.first;
      for (int64_t pixel = 0, count = run.pixels.count; pixel < count; ++pixel)
        pointers[pixel] = line.row_as<const float>(pixel);
    });
    const Finish finish = Finish::of(call_, frame).after(pixels.first * channels_);
    kernel_({inputs, weights_, pixels.count, taps, channels_, finish});
    call_.activator.finish(
        dense_block(reinterpret_cast<std::byte*>(finish.out), DType::F32, channels_), pixels.count,
        channels_);
  }

  FilterCall call_;
  WindowWalk walk_;
  DepthwiseKernel kernel_ = depthwise_kernel();
  const float* weights_;
  int64_t channels_;
  int64_t pixels_;
  int64_t height_ = 1;
};

class DepthwiseFilter : public Filter {
 public:
  DepthwiseFilter(const Layout& weights, const std::byte* data) {
    const MatrixReader by_tap(weights, axis_range(1, weights.rank()), {0}, DType::F32);
    const int64_t taps = by_tap.rows().size();
    const int64_t channels = by_tap.columns().size();
    buffer_ = Buffer(dense_bytes(DType::F32, {taps + 1, channels}));
    const Block rows = dense_block(buffer_.data(), DType::F32, channels);
    by_tap.load(data, {{.count = taps}, {.count = channels}}, rows);
    std::fill_n(rows.row_as<float>(taps), channels, 0.0F);
  }

  StepPointer prepare(FilterCall call) const override {
    return std::make_unique<DepthwiseStep>(std::move(call),
                                           reinterpret_cast<const float*>(buffer_.data()));
  }

 private:
  Buffer buffer_;
};

}  // namespace

std::shared_ptr<const Filter> depthwise_filter(const Layout& weights, const std::byte* data) {
  return std::make_shared<DepthwiseFilter>(weights, data);
}

}  // namespace tenon::kernels
