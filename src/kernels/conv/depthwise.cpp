// A task points at the input of each of its pixels at each tap, or at zeros where that is padding.
// With one of the usual kernels, it points only at the lines of the input.
#include "kernels/conv/depthwise.hpp"

#include "core/memory/weight_memory.hpp"
#include "kernels/conv/im2col.hpp"
#include "kernels/conv/int8_depthwise.hpp"

namespace tenon::kernels {
namespace {

/// Of one task, so that its results are still in the cache for the epilogue.
constexpr int64_t most_results = 1 << 15;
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
  DepthwiseStep(const Product& product, const DepthwiseWeights& weights)
      : weights_(weights),
        last_(product.window.back()),
        kernel_(depthwise_kernel(product.output.dtype, weights.members)),
        sliding_(weights.members == 1 ? sliding_kernel(product.output.dtype, last_) : nullptr),
        walk_(sliding_ != nullptr ? line_walk(product.window, product.inputs[0])
                                  : WindowWalk(product.window, product.inputs[0])),
        output_(product) {}

  double operations() const override {
    return 2 * static_cast<double>(pixels().size() * pixel_products());
  }
  KernelChoice kernel() const override { return {"depthwise"}; }

  void run(const Frame& frame) const override {
    const int64_t granule =
        sliding_ != nullptr ? std::min<int64_t>(last_.output, 56) : least_pointed_pixels;
    const int64_t most = std::min(most_results / weights_.channels, most_pointers / weights_.taps);
    // It loads an operand for each multiply-add.
    const Grid grid{.rows = {pixels().size(), std::max(most, granule), granule},
                    .element = Cost::of_multiply_adds(2 * pixel_products())};
    parallel_tiles(frame.threads, grid, [&](int64_t /*batch*/, const Region& region) {
      TileScope scope;
      const PixelEpilogue epilogue = output_.epilogue(frame, scope);
      for (Range rest = region.rows; rest.count != 0;) {
        const Run run = pixels().run(rest);
        const Range even{rest.first, run.count};
        sliding_ != nullptr ? convolve_lines(frame, even, epilogue.after(run.offset))
                            : convolve_pixels(frame, even, epilogue.after(run.offset));
        if (output_.has_tail()) output_.run_tail(frame, {even, {0, weights_.channels}});
        rest = {even.end(), rest.count - run.count};
      }
    });
  }

 private:
  const AxisGroup& pixels() const { return output_.matrix().rows; }
  int64_t pixel_products() const { return weights_.taps * weights_.members * weights_.channels; }

  void convolve_pixels(const Frame& frame, const Range& even, const PixelEpilogue& epilogue) const {
    const int64_t taps = weights_.taps;
    const int64_t count = taps * round_up(even.count, depthwise_group);
    TileScope scope;
    const std::span inputs(scope.take_array<const std::byte*>(count), count);
    std::ranges::fill(inputs, weights_.zeros());
    point_at_windows(walk_, {even, {0, taps}}, frame.inputs[0], inputs);
    kernel_({inputs.data(), weights_.data(), even.count, taps, weights_.channels, weights_.members,
             pixels().pitch(), epilogue});
  }

  void convolve_lines(const Frame& frame, const Range& even, const PixelEpilogue& epilogue) const {
    TileScope scope;
    const std::span inputs(scope.take_array<const std::byte*>(walk_.taps()), walk_.taps());
    for (int64_t done = 0; done < even.count;) {
      const Range outputs =
          piece((even.first + done) % last_.output, even.count - done, last_.output);
      std::ranges::fill(inputs, nullptr);
      point_at_windows(walk_, {{even.first + done, 1}, {0, walk_.taps()}}, frame.inputs[0], inputs);
      sliding_({inputs.data(), weights_.data(), walk_.taps(), weights_.channels, last_, outputs,
                epilogue.after(done * pixels().pitch())});
      done += outputs.count;
    }
  }

  const DepthwiseWeights& weights_;
  WindowAxis last_;
  DepthwiseKernel kernel_;
  SlidingKernel sliding_;
  WindowWalk walk_;
  PixelOutput output_;
};

class DepthwiseFilter : public PackedWeights {
 public:
  DepthwiseFilter(const Filter& filter, bool stages)
      : repeats_(filter.layout.shape[0] / filter.groups / filter.layout.shape[1]), stages_(stages) {
    const MatrixReader reader = filter_matrices(filter.layout, 1).reader(DType::F32);
    const int64_t rows = reader.rows().size();
    const int64_t channels = reader.columns().size();
    weights_ = {rows / filter.layout.shape[1], filter.layout.shape[1], channels,
                WeightMemory(dense_bytes(DType::F32, {rows + 1, channels}))};
    const Block block = dense_block(weights_.memory.data(), DType::F32, channels);
    reader.load(filter.data, {{.count = rows}, {.count = channels}}, block);
    std::fill_n(block.row_as<float>(rows), channels, 0.0F);
  }

  StepPointer prepare(const Product& product) const override {
    const auto direct = [&](const Product& own) -> StepPointer {
      return std::make_unique<DepthwiseStep>(own, weights_);
    };
    if (!stages_) return direct(product);
    return prepare_in_nhwc(product, {.repeats = repeats_, .members = weights_.members}, direct);
  }

 private:
  /// Where a group has more outputs than inputs, the kernel needs the inputs repeated.
  int64_t repeats_;
  bool stages_;
  DepthwiseWeights weights_{};
};

PackedFilter float_depthwise(const Filter& filter, bool stages) {
  const Shape& shape = filter.layout.shape;
  const int64_t outputs = shape[0] / filter.groups;
  const bool suits = filter.groups > 1 && shape.numel() != 0 && outputs % shape[1] == 0 &&
                     outputs < widest_vector && shape.numel() / shape[0] <= most_taps &&
                     depthwise_kernel(filter.layout.dtype, shape[1]) != nullptr;
  return suits ? std::make_shared<DepthwiseFilter>(filter, stages) : nullptr;
}

}  // namespace

PackedFilter depthwise_filter(const Filter& filter) {
  return is_byte(filter.layout.dtype) ? int8_depthwise_filter(filter)
                                      : float_depthwise(filter, true);
}

PackedFilter depthwise_phase(const Filter& filter) {
  return float_depthwise(filter, false);
}

}  // namespace tenon::kernels
