// Matrix products and convolutions of quantized bytes, for the executor. Their sums are exact, and
// wrap in i32.
#pragma once

#include "kernels/gemm/quantizer.hpp"
#include "ops/linalg/weights.hpp"

namespace tenon::detail {

/// Values of i8 or u8.
struct ByteFactor {
  Weights values;
  /// Of their dtype. It broadcasts to the result, and varies only along the axes that they give it.
  std::optional<Tensor> zero_point = {};
};

/// What becomes of the sums. Its tensors broadcast with them. The kernel does it all where the
/// first three have one value for each column or channel.
struct Rescaling {
  /// i32, added first.
  std::optional<Tensor> bias = {};
  /// If it is set, the result is `sums * scale + shift` in f32, and one of the rest may follow.
  std::optional<Tensor> scale = {};
  std::optional<Tensor> shift = {};
  Epilogue epilogue = {};
  std::optional<kernels::Requantization> requantization = {};
  /// The bytes that it adds.
  std::optional<Tensor> residual = {};

  DType result_dtype() const;
  /// Does it in a pass of its own.
  Tensor apply(const Tensor& sums) const;
};

/// Both have two axes or more, and only the right one may be packed.
Tensor byte_matmul(const ByteFactor& left, const ByteFactor& right, const Rescaling& rescaling);

/// The image has one zero point, which also pads it. The bias of `options` is not read.
Tensor byte_conv(const ByteFactor& image, const ByteFactor& filter, const ConvOptions& options,
                 const Rescaling& rescaling);

// These give nothing where the tensor is best left as it is.
std::optional<Weights> pack_byte_matrix(const Tensor& matrix);
/// For use with the same groups, stride and dilation.
std::optional<Weights> pack_byte_filter(const Tensor& filter, const ConvOptions& options);

}  // namespace tenon::detail
