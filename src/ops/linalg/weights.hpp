// Products whose right operand may have been packed beforehand, for the executor.
#pragma once

#include <memory>
#include <optional>

#include "core/layout.hpp"
#include "core/tensor/unread_tensor.hpp"
#include "ops/linalg/epilogue.hpp"
#include "tenon/ops/network.hpp"

namespace tenon::kernels {
class Filter;
class PackedCodes;
class PackedWeights;
class PackedBytes;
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
  std::shared_ptr<const kernels::PackedBytes> bytes = {};
  std::shared_ptr<const kernels::Filter> filter = {};
  std::shared_ptr<const kernels::PackedCodes> codes = {};
};

// Packing takes tensors that are not aligned. It gives nothing where the tile kernel does not serve
// the dtype or shape. The other operand of the product must have the same dtype, or be f32 beside
// f16.

/// Packs the right operand of `linear`.
std::optional<Weights> pack_matrix(const Tensor& matrix);
std::optional<Weights> pack_unread_matrix(const UnreadTensor& matrix);
/// Packs the weight of `convolve`.
std::optional<Weights> pack_filter(const Tensor& filter, std::int64_t groups);

/// How a filter will be used.
struct FilterUse {
  std::int64_t groups;
  /// Whether every stride and dilation is 1.
  bool is_dense;
  /// Of one output image, if that is known. It only guides the choice of an algorithm.
  std::optional<std::int64_t> pixels;
};

/// Packs it for the fastest way to convolve, which may round differently than `conv` does.
std::optional<Weights> choose_filter(const Tensor& filter, const FilterUse& use);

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

}  // namespace tenon::detail
