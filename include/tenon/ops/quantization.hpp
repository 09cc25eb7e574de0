// Tensors that are kept as narrow codes and a few scales.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "tenon/operand.hpp"

namespace tenon {

namespace detail {
struct PackedMatrixState;
}  // namespace detail

/// What codes mean: each stands for `(code - zero point) * scale`.
struct Quantization {
  /// Floats, or f8e8m0. Without an axis there is one. With an axis and no blocks they are a vector,
  /// with one for each position along it. With blocks they have the shape of the codes, but for one
  /// in each block along the axis.
  Tensor scales = {};
  /// Of the shape of the scales, and of the dtype of the codes or a float. None means zeros.
  std::optional<Tensor> zero_points = {};
  std::optional<std::int64_t> axis = {};
  /// 0 for no blocks. The last block is shorter if this does not divide the axis.
  std::int64_t block_size = 0;
};

/// Like a Tensor, it is a handle: it shares the tensors that it is made of.
class QuantizedTensor {
 public:
  /// The codes are 16-, 8-, 4- or 2-bit integers, or 8-, 6- or 4-bit floats. Throws if
  /// `quantization` does not fit them.
  QuantizedTensor(Tensor codes, Quantization quantization);

  const Tensor& codes() const { return codes_; }
  const Quantization& quantization() const { return quantization_; }
  /// Of the codes.
  DType dtype() const { return codes_.dtype(); }
  const Shape& shape() const { return codes_.shape(); }
  /// The bytes of the codes, the scales and the zero points.
  std::size_t nbytes() const;

 private:
  Tensor codes_;
  Quantization quantization_;
};

struct QuantizeOptions {
  /// As in `Quantization`.
  std::optional<std::int64_t> axis = {};
  std::int64_t block_size = 0;
  /// Whether signed integers get zero points, which suit values that are not centred on 0. Unsigned
  /// integers always get them, and floats never.
  bool zero_points = false;
  /// A float, or f8e8m0 for powers of two.
  DType scale_dtype = DType::F32;
};

/// The floats `x` as codes of `dtype`, with scales that just cover the values that share them.
[[nodiscard]] QuantizedTensor quantize(const Tensor& x, DType dtype,
                                       const QuantizeOptions& options = {});

/// The same with given scales: `x / scale` is rounded to nearest even, the zero point is added, and
/// the sum saturates. NaN gives the code 0 where the dtype has no NaN. `out` takes the codes.
QuantizedTensor quantize_with(const Tensor& x, DType dtype, const Quantization& quantization,
                              const Output& out);
[[nodiscard]] inline QuantizedTensor quantize_with(const Tensor& x, DType dtype,
                                                   const Quantization& quantization) {
  return quantize_with(x, dtype, quantization, {});
}

struct DequantizeOptions {
  /// A float. By default it is that of the scales, and f32 for f8e8m0.
  std::optional<DType> dtype = {};
};

/// The values that the codes stand for.
Tensor dequantize(const QuantizedTensor& x, const DequantizeOptions& options, const Output& out);
[[nodiscard]] inline Tensor dequantize(const QuantizedTensor& x,
                                       const DequantizeOptions& options = {}) {
  return dequantize(x, options, {});
}

struct QuantizedMatmulOptions {
  /// Whether the matrix is [columns, depth], as linear layers keep theirs.
  bool transposed = false;
};

/// `matmul(left, dequantize(right))` for a matrix `right`, which is decoded a tile at a time.
/// `left` is f16, bf16 or f32, and the result has its dtype. Sums are taken in f32.
Tensor quantized_matmul(const Tensor& left, const QuantizedTensor& right,
                        const QuantizedMatmulOptions& options, const Output& out);
[[nodiscard]] inline Tensor quantized_matmul(const Tensor& left, const QuantizedTensor& right,
                                             const QuantizedMatmulOptions& options = {}) {
  return quantized_matmul(left, right, options, Output());
}

struct PackOptions {
  /// As in `QuantizedMatmulOptions`.
  bool transposed = false;
  /// Lets products round their left operand to 8 bits, block by block, and multiply integers. That
  /// is faster, and adds an error of about 0.5%.
  bool round_left = false;
};

/// A copy of a quantized matrix, as narrow as that is, laid out for repeated products on this CPU.
class PackedMatrix {
 public:
  explicit PackedMatrix(const QuantizedTensor& matrix, const PackOptions& options = {});

 private:
  friend Tensor quantized_matmul(const Tensor& left, const PackedMatrix& right, const Output& out);

  std::shared_ptr<const detail::PackedMatrixState> state_;
};

/// The same product, several times faster where `left` has few rows.
Tensor quantized_matmul(const Tensor& left, const PackedMatrix& right, const Output& out);
[[nodiscard]] inline Tensor quantized_matmul(const Tensor& left, const PackedMatrix& right) {
  return quantized_matmul(left, right, Output());
}

}  // namespace tenon
