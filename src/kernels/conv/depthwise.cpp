// A task points at the input of each of its pixels at each tap, or at zeros where that is padding.
// With one of the usual kernels, it points only at the lines of the input.
#include "kernels/conv/depthwise.hpp"

#include <algorithm>

#include "core/axes.hpp"
#include "core/integer_math.hpp"
#include "core/memory/tile_scope.hpp"
#include "kernels/window/line_walk.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t task_products = 1 << 16;
constexpr int64_t most_pointers = 4096;
constexpr int64_t most_taps = 1024;
/// Finding the inputs of a tap has a cost of its own, which this many pixels share.
constexpr int64_t least_pointed_pixels = 4 * depthwise_group;

struct DepthwiseWeights {
  int64_t taps;
  int64_t members;
  int64_t channels;
  /// As the kernels take them, and then a pixel of zeros.
  WeightMemory memory = {};

  const float* data() const { return reinterpret_cast<const float*>(memory.data()); }
  const std::byte* zeros() const {
    return memory.data() + (taps * members * channels * sizeof(float));
  }
};

class DepthwiseStep : public Step {
 public:
  DepthwiseStep(FilterCall call, const DepthwiseWeights& weights)
      : call_(std::move(call)),
        weights_(weights),
        sliding_(weights.members == 1 ? sliding_kernel(call_.image.dtype, call_.window.back())
                                      : nullptr),
        walk_(sliding_ != nullptr ? line_walk(call_.window, call_.image)
                                  : WindowWalk(call_.window, call_.image)),
        pixels_(call_.output, pixel_axes(call_.output.rank())) {
    const int64_t limit = std::min(task_products / weights.channels, most_pointers) / weights.taps;
    const int64_t granule =
        sliding_ != nullptr ? std::min<int64_t>(call_.window.back().output, 56) : depthwise_group;
    const int64_t least = sliding_ != nullptr ? granule : least_pointed_pixels;
    height_ = even_block(pixels_.size(), std::max(limit, least), granule);
  }

  double operations() const override {
    return call_.operations(weights_.members, weights_.channels);
  }

  void run(const Frame& frame) const override {
    frame.threads.run(divide_up(pixels_.size(), height_), [&](int64_t task) {
      for (Range rest = piece(task * height_, height_, pixels_.size()); rest.count != 0;) {
        const Run run = pixels_.run(rest);
        convolve(frame, {rest.first, run.count},
                 Finish::of(call_, activator_, frame).after(run.offset));
        rest = {rest.first + run.count, rest.count - run.count};
      }
    });
  }

 private:
  /// The pixels lie evenly in the output.
  void convolve(const Frame& frame, const Range& pixels, const Finish& finish) const {
    sliding_ != nullptr ? convolve_lines(frame, pixels, finish)
                        : convolve_pixels(frame, pixels, finish);
    activator_.finish({finish.out, pixels_.pitch(), pitch_of(call_.output.dtype)}, pixels.count,
                      weights_.channels);
  }

  void convolve_pixels(const Frame& frame, const Range& pixels, const Finish& finish) const {
    const int64_t taps = weights_.taps;
    const int64_t pitch = round_up(pixels.count, depthwise_group);
    TileScope scope;
    auto* inputs = scope.take_array<const std::byte*>(taps * pitch);
    std::fill_n(inputs, taps * pitch, weights_.zeros());
    const std::ptrdiff_t pixel_pitch = walk_.pixel_pitch();
    walk_.for_each_run(pixels, {.count = taps}, [&](const WindowRun& run) {
      const ConstBlock line{frame.inputs[0] + run.offset, pixel_pitch};
      const std::byte** pointers = inputs + (run.tap * pitch) + run.pixels.first;
      for (int64_t pixel = 0, count = run.pixels.count; pixel < count; ++pixel)
        pointers[pixel] = line.row(pixel);
    });
    kernel_({inputs, weights_.data(), pixels.count, taps, weights_.channels, weights_.members,
             pixels_.pitch(), finish});
  }

  void convolve_lines(const Frame& frame, const Range& pixels, const Finish& finish) const {
    const WindowAxis& axis = call_.window.back();
    TileScope scope;
    auto* inputs = scope.take_array<const std::byte*>(walk_.taps());
    for (int64_t done = 0; done < pixels.count;) {
      const Range outputs =
          piece((pixels.first + done) % axis.output, pixels.count - done, axis.output);
      std::fill_n(inputs, walk_.taps(), nullptr);
      walk_.for_each_run(
          {pixels.first + done, 1}, {.count = walk_.taps()},
          [&](const WindowRun& run) { inputs[run.tap] = frame.inputs[0] + run.offset; });
      sliding_({inputs, weights_.data(), walk_.taps(), weights_.channels, axis, outputs,
                finish.after(done * pixels_.pitch())});
      done += outputs.count;
    }
  }

  FilterCall call_;
  const DepthwiseWeights& weights_;
  DepthwiseKernel kernel_ = depthwise_kernel(call_.image.dtype, weights_.members);
  SlidingKernel sliding_;
  WindowWalk walk_;
  /// Of the output.
  AxisGroup pixels_;
  int64_t height_ = 1;
  Activator activator_{call_.activation, call_.output.dtype};
};

class DepthwiseFilter : public Filter {
 public:
  DepthwiseFilter(const Layout& layout, const std::byte* data) {
    IntList taps_then_members = axis_range(2, layout.rank());
    taps_then_members.push_back(1);
    const MatrixReader reader(layout, taps_then_members, {0}, DType::F32);
    const int64_t rows = reader.rows().size();
    const int64_t channels = layout.shape[0];
    weights_ = {rows / layout.shape[1], layout.shape[1], channels,
                WeightMemory(dense_bytes(DType::F32, {rows + 1, channels}))};
    const Block block = dense_block(weights_.memory.data(), DType::F32, channels);
    reader.load(data, {{.count = rows}, {.count = channels}}, block);
    std::fill_n(block.row_as<float>(rows), channels, 0.0F);
  }

  StepPointer prepare(FilterCall call) const override {
    return std::make_unique<DepthwiseStep>(std::move(call), weights_);
  }

 private:
  DepthwiseWeights weights_{};
};

}  // namespace

std::shared_ptr<const Filter> depthwise_filter(const Layout& weights, const std::byte* data) {
  const int64_t taps = weights.shape.numel() / weights.shape[0];
  if (taps == 0 || taps > most_taps) return nullptr;
  if (depthwise_kernel(weights.dtype, weights.shape[1]) == nullptr) return nullptr;
  return std::make_shared<DepthwiseFilter>(weights, data);
}

}  // namespace tenon::kernels
