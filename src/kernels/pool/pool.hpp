// Maximum and average pooling.
#pragma once

#include <span>

#include "core/execution/step.hpp"
#include "kernels/window/window.hpp"
#include "tenon/capabilities/op.hpp"
#include "tenon/capabilities/row.hpp"

namespace tenon::kernels {

struct Pooling {
  Layout image;
  Window window;
  /// Whether an average counts the padding.
  bool counts_padding = false;
};

StepPointer prepare_pool(const Capability& row, const Pooling& pooling, const Layout& output);

/// The floats that a kernel may touch past the end of a padded line.
inline constexpr int64_t pool_overrun = 64;

/// The taps of one output's window along an axis that lie inside the image.
struct Reach {
  /// Of the first, in floats from the start of the axis.
  int64_t offset;
  int64_t taps;
};

/// Distances are in floats.
struct PoolAxis {
  WindowAxis window;
  /// Between the inputs of neighbouring taps.
  int64_t tap_pitch;
  int64_t output_pitch;
  // One for each output.
  std::vector<Reach> reaches;
  /// An average divides by the product of these over the axes.
  std::vector<float> sizes;
};

/// Some lines of one image, or of one plane.
struct PoolLines {
  const PoolAxis& down;
  const PoolAxis& across;
  const float* input;
  float* output;
  Range lines;
  /// For interleaved channels.
  Range pixels = {};
  int64_t channels = 1;
  /// For a plane: `padded_length` floats for each line, which `PoolKernels::clear` has filled. They
  /// can serve again.
  float* padded = nullptr;
  int64_t padded_length = 0;
};

struct PoolKernels {
  /// NHWC: the channels of a pixel are contiguous.
  void (*interleaved)(const PoolLines& lines);
  /// NCHW: the pixels of a line are contiguous, and the stride along it is at most
  /// `most_planar_stride`.
  void (*planar)(const PoolLines& lines);
  void (*clear)(std::span<float> padded);
};

inline constexpr int64_t most_planar_stride = 1024;

PoolKernels pool_kernels(Op op);

}  // namespace tenon::kernels
