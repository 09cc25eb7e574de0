// Products whose right operand may have been packed beforehand, for the executor.
#pragma once

#include <memory>
#include <optional>

#include "core/layout.hpp"
#include "core/tensor/unread_tensor.hpp"
#include "ops/linalg/epilogue.hpp"
#include "tenon/ops/conv_transpose.hpp"
#include "tenon/ops/network.hpp"

namespace tenon::kernels {
class PackedWeights;
}  // namespace tenon::kernels

namespace tenon::detail {

/// A tensor, or what is left of one after packing.
struct Weights {
  static Weights of(const Tensor& tensor) {
    return {.dtype = tensor.dtype(), .shape = tensor.shape(), .tensor = tensor};
  }

  DType dtype;
  Shape shape;
  /// One of these is set.
  std::optional<Tensor> tensor = {};
  std::shared_ptr<const kernels::PackedWeights> packed = {};
};

// Packing takes tensors that are not aligned. It gives nothing where the GEMM does not serve
// the dtype or shape. The other operand of the product must have the same dtype, or be f32 beside
// f16.

/// Packs the right operand of `linear`. One of f32 is kept in f16 or bf16 if that changes no bit.
std::optional<Weights> pack_matrix(const Tensor& matrix);
std::optional<Weights> pack_unread_matrix(const UnreadTensor& matrix);
/// For a kernel that reads the panels itself.
std::optional<Weights> pack_matrix_in_own_dtype(const Tensor& matrix);
/// How a filter will be used.
struct FilterUse {
  std::int64_t groups;
  /// Whether every stride and dilation is 1.
  bool is_dense;
  /// Of one output image, if that is known. It only guides the choice of an algorithm.
  std::optional<std::int64_t> pixels;
  /// Along the last axis. Only int8 needs them.
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
};

/// Packs the weight of `convolve` for a GEMM.
std::optional<Weights> pack_filter(const Tensor& filter, const FilterUse& use);
/// Packs it for the fastest way to convolve, which may round differently than `conv` does.
std::optional<Weights> choose_filter(const Tensor& filter, const FilterUse& use);
/// For the stride, dilation and groups of `options`.
std::optional<Weights> pack_transposed_filter(const Tensor& filter,
                                              const ConvTransposeOptions& options);

struct LinearOptions {
  /// Broadcasts to the result.
  std::optional<Tensor> addend = {};
  Scalar alpha = 1;
  Scalar beta = 1;
  Epilogue epilogue = {};
};

/// `alpha * matmul(left, right) + beta * addend`
Tensor linear(const Tensor& left, const Weights& right, const LinearOptions& options = {},
              const Output& out = {});

/// `conv`
Tensor convolve(const Tensor& x, const Weights& weight, const ConvOptions& options,
                Epilogue epilogue = {}, const Output& out = {});

/// `conv_transpose`
Tensor convolve_transposed(const Tensor& x, const Weights& weight,
                           const ConvTransposeOptions& options, Epilogue epilogue = {},
                           const Output& out = {});

/// How a deformable convolution displaces its taps.
struct Displacement {
  /// [batch, groups * taps * axes, spatial...]
  Tensor offsets;
  /// [batch, groups * taps, spatial...]
  std::optional<Tensor> mask;
  std::int64_t groups;
};
/// Packed weights must be from `pack_filter`, and no halves.
Tensor convolve_deformed(const Tensor& x, const Weights& weight, const ConvOptions& options,
                         const Displacement& displacement);

}  // namespace tenon::detail
