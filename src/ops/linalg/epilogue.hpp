// What follows a product, and is done while its results are in the cache where the kernel can.
#pragma once

#include <optional>
#include <vector>

#include "kernels/gemm/epilogue.hpp"
#include "tenon/tensor.hpp"

namespace tenon::detail {

/// A product that has one makes a new tensor of f32, f16 or bf16.
struct Epilogue {
  /// Added in turn. They broadcast as in `add`.
  std::vector<Tensor> terms = {};
  std::optional<kernels::Activation> activation = {};

  /// Takes the next term away, if it broadcasts to `shape`.
  std::optional<Tensor> take_term(const Shape& shape);
  /// Takes the activation away, unless a term is left that comes before it.
  std::optional<kernels::Activation> take_activation();
  /// Takes away all that the kernel of a product of that shape can do. Its terms join the inputs.
  void move_into(kernels::Epilogue& stages, const Shape& shape, std::vector<Tensor>& inputs);
  /// Does what has not been taken, step by step.
  Tensor apply(Tensor product) const;
};

}  // namespace tenon::detail
