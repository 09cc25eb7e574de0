// Exact products of bytes, with their zero points and all that follows them.
#pragma once

#include "kernels/gemm/product.hpp"
#include "kernels/gemm/quantizer.hpp"
#include "kernels/window/window.hpp"

namespace tenon::kernels {

class PackedBytes;

/// An operand, and its position among the inputs of the step.
struct ByteOperand {
  /// The position of an operand that the output holds.
  static constexpr std::size_t in_output = -1;

  MatrixStack matrices;
  std::size_t input;
};

/// The sums are `(left - left_zero) * (right - right_zero) + bias`, and wrap in i32. The left
/// operand is the first input of the step. All that follows the right one has the output's shape.
struct ByteProduct {
  /// i32 holds `sums + residual`, and f32 the activation of `sums * scale + shift + residual`.
  /// Bytes hold `sums * scale + shift`, requantized.
  MatrixStack output;
  /// Only its dtype counts if it is packed.
  ByteOperand right;
  std::shared_ptr<const PackedBytes> packed = {};
  /// The same all along a row. For a convolution it is the same everywhere.
  std::optional<ByteOperand> left_zero = {};
  /// These four are the same all down a column.
  std::optional<ByteOperand> right_zero = {};
  std::optional<ByteOperand> bias = {};
  std::optional<ByteOperand> scale = {};
  std::optional<ByteOperand> shift = {};
  std::optional<ByteOperand> residual = {};
  std::optional<Activation> activation = {};
  std::optional<Requantization> requantization = {};
};

/// Nothing unless the product is one of bytes into i32, with no factors and no packed weights.
std::optional<ByteProduct> as_byte_product(const MatrixStack& left, const Product& product);

StepPointer prepare_byte_matrices(const MatrixStack& left, const ByteProduct& product);

/// The channels of a pixel of `image` are contiguous. Its padding holds its zero point.
StepPointer prepare_byte_convolution(const Layout& image, const Window& window,
                                     const ByteProduct& product);

/// The same, where each channel has a filter of its own. The output is one matrix, and the right
/// operand, which is not packed, has a row for each tap.
StepPointer prepare_byte_depthwise(const Layout& image, const Window& window,
                                   const ByteProduct& product);
inline constexpr int64_t most_byte_depthwise_taps = 1024;

/// The depth that a window has contiguous, for packing its filter.
int64_t byte_window_segment(const WindowAxis& last, int64_t channels);

}  // namespace tenon::kernels
