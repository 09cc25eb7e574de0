// Convolutions. The first input of a `Product` is the image, and a filter that is not packed is the
// second. A filter's memory need not be aligned.
#pragma once

#include "kernels/gemm/gemm.hpp"

namespace tenon::kernels {

/// A constant filter.
struct Filter {
  Layout layout;
  const std::byte* data;
  int64_t groups;
};
using PackedFilter = std::shared_ptr<const PackedWeights>;

StepPointer prepare_conv(const Product& product, int64_t groups);
/// For a GEMM over an implicit im2col, with that config. Of `last`, the last spatial axis, only the
/// kernel, stride and dilation matter.
PackedFilter im2col_filter(const Filter& filter, const GemmConfig& config, const WindowAxis& last,
                           ThreadPool& threads);

/// Null unless several groups share a vector, and the filter is not huge. It takes f32 and halves,
/// where a group's outputs are a multiple of its inputs, and int8, where it has one of each.
PackedFilter depthwise_filter(const Filter& filter);

inline constexpr int64_t winograd_granule = widest_vector;
/// Past this many input channels, the tiles of one task would not fit its tile arena.
inline constexpr int64_t winograd_most_channels = 512;
/// Winograd's minimal filtering, for a 3x3 filter of f32 or halves at stride and dilation 1.
/// Tiles of outputs whose side is 2 or 4 take 2.25 or 4 times fewer multiplications. Both counts
/// of a group's channels are multiples of `winograd_granule`; with several groups they are equal,
/// and 128 at most. Null if the weights are too sparse or uneven for the method to be accurate.
PackedFilter winograd_filter(const Filter& filter, int side, ThreadPool& threads);
inline constexpr int64_t winograd_line_most_channels = 256;
inline constexpr int64_t winograd_line_most_taps = 16;
/// The same for one axis, one group and f32, at stride 1 and any dilation. It takes 7
/// multiplications for 4 outputs and 4 taps, where the sequence is long enough.
PackedFilter winograd_line_filter(const Filter& filter, ThreadPool& threads);

// In the window of a transposed convolution, it is the inputs that are a stride apart, and the
// output that is padded.

StepPointer prepare_conv_transpose(const Product& product, int64_t groups);
/// For f32 and halves. `window` is over an image of one pixel, without padding.
PackedFilter transposed_filter(const Filter& filter, const Window& window, ThreadPool& threads);
/// Whether that takes only terms which are the same at every pixel.
bool takes_only_biases(const Shape& filter, int64_t groups, const Window& window);

/// The inputs between the filter and the terms are the offsets and any mask, as
/// `prepare_deformation` takes them. `conv` prepares a convolution of the displaced windows.
struct Deformation {
  std::size_t offsets;
  int64_t groups;
};
StepPointer prepare_deformable(const Product& product, const Deformation& deformation,
                               FunctionRef<StepPointer(const Product&)> conv);

}  // namespace tenon::kernels
