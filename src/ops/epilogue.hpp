// What follows a product, and is done as its results leave the registers where the kernel can.
#pragma once

#include <optional>
#include <vector>

#include "kernels/product/bounds.hpp"
#include "tenon/tensor.hpp"

namespace tenon::detail {

/// A product that has one makes a new f32 tensor.
struct Epilogue {
  /// Added in turn. They broadcast as in `add`.
  std::vector<Tensor> terms = {};
  std::optional<kernels::Bounds> bounds = {};

  /// Takes the next term away, if it broadcasts to `shape`.
  std::optional<Tensor> take_term(const Shape& shape);
  /// Takes the bounds away, unless a term is left that comes before them.
  std::optional<kernels::Bounds> take_bounds();
  /// Does what has not been taken, step by step.
  Tensor apply(Tensor product) const;
};

}  // namespace tenon::detail
