// Constant f32 filters that have a faster way than the tile kernel, on images whose channels come
// last.
#pragma once

#include <memory>
#include <optional>

#include "core/step.hpp"
#include "kernels/product/activator.hpp"
#include "kernels/product/packed_weights.hpp"
#include "kernels/window/window.hpp"

namespace tenon::kernels {

/// The inputs of its step are the image, then the residual and the bias where it has them. All but
/// the bias are dense with their channels last, as is the output.
struct FilterCall {
  Layout image;
  Window window;
  bool has_residual;
  bool has_bias;
  Activator activator;
};

/// What is done to the sums of neighbouring pixels. Each pointer is at channel 0 of the first
/// pixel.
struct Finish {
  const float* bias;
  const float* residual;
  const Rectifier* rectifier;
  float* out;

  static Finish of(const FilterCall& call, const Frame& frame) {
    return {call.has_bias ? reinterpret_cast<const float*>(frame.inputs.back()) : nullptr,
            call.has_residual ? reinterpret_cast<const float*>(frame.inputs[1]) : nullptr,
            call.activator.rectifier(), reinterpret_cast<float*>(frame.outputs[0])};
  }

  /// The same, that many elements further on in the output.
  Finish after(int64_t elements) const {
    return {bias, residual != nullptr ? residual + elements : nullptr, rectifier, out + elements};
  }
};

/// It must outlive its steps.
class Filter {
 public:
  Filter() = default;
  Filter(const Filter&) = delete;
  Filter& operator=(const Filter&) = delete;
  virtual ~Filter() = default;

  virtual StepPointer prepare(FilterCall call) const = 0;
};

/// For one input and one output channel in each group. `data` need not be aligned.
std::shared_ptr<const Filter> depthwise_filter(const Layout& weights, const std::byte* data);

/// Winograd's minimal filtering, for a 3x3 filter of one group at stride and dilation 1. It
/// computes squares of `side` outputs, 2 or 4, with 2.25 or 4 times fewer multiplications. Both
/// counts of channels are multiples of `winograd_granule`.
std::shared_ptr<const Filter> winograd_filter(const PackedWeights& weights, const Shape& shape,
                                              int side, ThreadPool& threads);

/// The lanes of the widest vector.
inline constexpr int64_t winograd_granule = 16;
/// Past this many input channels, the squares of one task would not fit its tile arena.
inline constexpr int64_t winograd_most_channels = 512;

}  // namespace tenon::kernels
