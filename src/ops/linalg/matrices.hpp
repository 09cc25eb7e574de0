// Tensors as the stacks of matrices that the product kernels take.
#pragma once

#include "kernels/gemm/gemm.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "ops/linalg/weights.hpp"

namespace tenon::detail {

/// Which axes of a tensor are the batch, the rows and the columns of its matrices.
struct Roles {
  IntList batch;
  IntList rows;
  IntList columns;

  kernels::MatrixStack of(const Layout& layout) const {
    return {layout.dtype, {layout, batch}, {layout, rows}, {layout, columns}};
  }
};

/// The row in which operands of one dtype or more meet. `caller` begins the message if they have
/// none.
const Capability& product_row(std::string_view caller, Op op, std::span<const DType> dtypes);

/// What a step of a product is prepared from, besides its signature.
struct ProductCall {
  /// The left operand or the image, and then the weights unless they are packed.
  ProductCall(const Tensor& left, std::span<const Tensor> weights);

  /// Adds an input that broadcasts to the result, and gives its number.
  std::optional<std::size_t> add(const std::optional<Tensor>& term);
  kernels::Product product(const Signature& signature, kernels::Window window = {}) const;

  std::vector<Tensor> inputs;
  std::size_t first_term;
  kernels::Epilogue stages;
  kernels::Int8Parameters int8;
};

inline std::span<const Tensor> unpacked(const Weights& weights) {
  return weights.tensor ? std::span(&*weights.tensor, 1) : std::span<const Tensor>();
}

/// The operands of a matmul, each with two matrix axes after the common batch axes.
struct MatmulShapes {
  Shape batch;
  std::int64_t rows;
  std::int64_t depth;
  std::int64_t columns;
  bool left_is_vector;
  bool right_is_vector;

  /// Throws unless the two can be multiplied.
  MatmulShapes(const Shape& left, const Shape& right);

  Shape result() const;
};

StepPointer prepare_matmul(const kernels::Product& product, const MatmulShapes& shapes,
                           const Weights& right);

}  // namespace tenon::detail
