// Constant filters of f32, f16 or bf16 that have a faster way than one packed product, on images
// whose channels come last.
#pragma once

#include <memory>
#include <optional>

#include "core/execution/step.hpp"
#include "kernels/gemm/activator.hpp"
#include "kernels/gemm/packed_weights.hpp"
#include "kernels/window/window.hpp"

namespace tenon::kernels {

/// The inputs of its step are the image, then the residual and the bias where it has them. All but
/// the bias are dense with their channels last, as is the output. The bias is f32. The others have
/// the dtype of the filter, or are f32 beside one of f16.
struct FilterCall {
  Layout image;
  Layout output;
  Window window;
  bool has_residual;
  bool has_bias;
  std::optional<Activation> activation;

  /// For `Step::operations`, where each output channel reads that many of the input.
  double operations(int64_t inputs, int64_t outputs) const {
    auto count = static_cast<double>(2 * image.shape[0] * inputs * outputs);
    for (const WindowAxis& axis : window) count *= static_cast<double>(axis.output * axis.kernel);
    return count;
  }
};

/// What is done to the sums of neighbouring pixels. Each pointer is at channel 0 of the first
/// pixel.
struct Finish {
  const float* bias;
  const std::byte* residual;
  const ClampBounds* rectifier;
  std::byte* out;

  static Finish of(const FilterCall& call, const Activator& activator, const Frame& frame) {
    return {call.has_bias ? reinterpret_cast<const float*>(frame.inputs.back()) : nullptr,
            call.has_residual ? frame.inputs[1] : nullptr, activator.rectifier(), frame.outputs[0]};
  }

  /// The same, that many bytes further on in the output.
  Finish after(int64_t bytes) const {
    return {bias, residual != nullptr ? residual + bytes : nullptr, rectifier, out + bytes};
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

/// For groups with as many output channels as input ones. Null unless that is one, or so few that
/// several groups share a vector, and the filter is not huge. `data` need not be aligned. With a
/// negative dilation, as in a phase of a transposed convolution, the output's pixels may lie apart.
std::shared_ptr<const Filter> depthwise_filter(const Layout& weights, const std::byte* data);

struct WinogradUse {
  /// Of the squares of outputs: 2 or 4, for 2.25 or 4 times fewer multiplications.
  int side;
  /// If there are several, each has as many outputs as inputs, and 128 at most.
  int64_t groups;
};

/// Winograd's minimal filtering, for a 3x3 filter at stride and dilation 1. Both counts of a
/// group's channels are multiples of `winograd_granule`. Null if the weights are too sparse or
/// uneven for the method to be accurate.
std::shared_ptr<const Filter> winograd_filter(const Layout& weights, const std::byte* data,
                                              const WinogradUse& use, ThreadPool& threads);

struct TransposedFilterUse {
  Layout weights;
  int64_t groups;
  /// Over an image of one pixel, without padding.
  Window window;
};

/// The filter of a transposed convolution, packed phase by phase.
std::shared_ptr<const Filter> transposed_filter(const TransposedFilterUse& use,
                                                const std::byte* data, ThreadPool& threads);

/// In lanes of f32.
inline constexpr int64_t widest_vector = 16;
inline constexpr int64_t winograd_granule = widest_vector;
/// Past this many input channels, the squares of one task would not fit its tile arena.
inline constexpr int64_t winograd_most_channels = 512;

}  // namespace tenon::kernels
