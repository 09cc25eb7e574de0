// Quantized tensors as the executor needs them: with any layout, and with epilogues.
#pragma once

#include <vector>

#include "kernels/quantize/dequantize.hpp"
#include "kernels/quantize/quantize.hpp"
#include "ops/linalg/weights.hpp"
#include "tenon/ops/quantization.hpp"

namespace tenon::detail {

/// The memory of a quantized tensor, and how to read it. It need not be aligned.
struct QuantizedView {
  static QuantizedView of(const QuantizedTensor& x);

  /// Of a matrix. It copies nothing, whatever the dtype.
  QuantizedView transposed() const { return {parts, layout.permuted({1, 0})}; }

  /// They hold the codes, the scales and any zero points.
  std::vector<Tensor> parts;
  kernels::QuantizedLayout layout;
};

/// A tensor as a part of a view. Kernels read storage dtypes as bytes, with no fallback copy.
Tensor as_part(const Tensor& tensor);

/// The codes of `quantize_with`. `x` may hold any real numbers.
Tensor quantize_codes(const Tensor& x, DType dtype, const Quantization& quantization,
                      const kernels::Division& division, const Output& out = {});

/// One f32 scale and u8 zero point, which cover the values of `x` and 0.
Quantization byte_quantization(const Tensor& x);

/// `take(dequantize(x), indices, axis)` in `dtype`, decoding only what is taken.
Tensor dequantize_slices(const QuantizedView& x, const Tensor& indices,
                         const kernels::Picking& picking, DType dtype);

/// Packs a matrix of [depth, columns]. It gives nothing for a format that is read where it lies.
std::optional<Weights> pack_codes(const QuantizedView& matrix, bool rounds_left);

/// `quantized_matmul` with a matrix of [depth, columns], and then the epilogue.
Tensor quantized_linear(const Tensor& left, const QuantizedView& right, Epilogue epilogue = {},
                        const Output& out = {});
/// The same with what `pack_codes` gave.
Tensor quantized_linear(const Tensor& left, const Weights& right, Epilogue epilogue = {},
                        const Output& out = {});

}  // namespace tenon::detail
