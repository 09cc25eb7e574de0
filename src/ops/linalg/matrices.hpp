// Tensors as the stacks of matrices that the product kernels take.
#pragma once

#include "kernels/gemm/product.hpp"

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

inline void add_to_output(kernels::Product& product) {
  product.addend = product.output;
  product.addend_is_output = true;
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

  /// The batch, then those two sizes.
  Shape stacked(std::int64_t height, std::int64_t width) const;
  Shape result() const;
};

}  // namespace tenon::detail
