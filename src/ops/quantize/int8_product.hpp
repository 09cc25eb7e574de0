// Matrix products and convolutions of int8, for the executor. Their sums are exact, and
// wrap in i32.
#pragma once

#include "kernels/gemm/quantizer.hpp"
#include "ops/linalg/weights.hpp"

namespace tenon::detail {

/// Values of i8 or u8.
struct Int8Factor {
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
  /// Of a result that is scaled and not requantized.
  DType real_dtype = DType::F32;

  DType result_dtype() const;
  /// Does it in a pass of its own.
  Tensor apply(const Tensor& sums) const;
};

/// Both have two axes or more, and only the right one may be packed.
Tensor int8_matmul(const Int8Factor& left, const Int8Factor& right, const Rescaling& rescaling);

/// The image has one zero point, which also pads it. The bias of `options` is not read.
Tensor int8_conv(const Int8Factor& image, const Int8Factor& filter, const ConvOptions& options,
                 const Rescaling& rescaling);

}  // namespace tenon::detail
