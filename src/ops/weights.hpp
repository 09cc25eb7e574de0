// Products whose right operand may have been packed beforehand, for the executor.
#pragma once

#include <memory>
#include <optional>

#include "core/layout.hpp"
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
  /// One of these two is set.
  std::optional<Tensor> tensor = {};
  std::shared_ptr<const kernels::PackedWeights> packed = {};
};

// Packing takes tensors that are not aligned. It gives nothing where the tile kernel does not serve
// the dtype or shape. The other operand of the product must have the same dtype.

/// Packs the right operand of `linear`.
std::optional<Weights> pack_matrix(const Tensor& matrix);
/// Packs the weight of `convolve`.
std::optional<Weights> pack_filter(const Tensor& filter, std::int64_t groups);

struct LinearOptions {
  /// Broadcasts to the result.
  std::optional<Tensor> addend = {};
  Scalar alpha = 1;
  Scalar beta = 1;
};

/// `alpha * matmul(left, right) + beta * addend`
Tensor linear(const Tensor& left, const Weights& right, const LinearOptions& options = {},
              const Output& out = {});

/// `conv`
Tensor convolve(const Tensor& x, const Weights& weight, const ConvOptions& options,
                const Output& out = {});

}  // namespace tenon::detail
