// The factors alpha and beta of a product.
#pragma once

#include "core/memory/tile_scope.hpp"
#include "kernels/elementwise/formulas.hpp"
#include "kernels/gemm/product.hpp"

namespace tenon::kernels {

inline bool is_one(const Scalar& value) {
  return value.to<std::complex<double>>() == 1.0;
}

/// Multiplies the rows of a block by a number.
class Scaling {
 public:
  Scaling(const Scalar& factor, DType dtype)
      : factor_(factor),
        dtype_(dtype),
        spread_(factor.dtype(), dtype),
        multiply_(row_kernels(Op::Mul, dtype).apply) {}

  void operator()(const Block& block, int64_t rows, int64_t columns) const {
    TileScope scope;
    const Block factors = dense_block(scope.take(columns * itemsize(dtype_)), dtype_, columns);
    spread_({.data = static_cast<const std::byte*>(factor_.data())}, factors, 1, columns);
    for (int64_t row = 0; row < rows; ++row) {
      const std::array<const void*, 2> operands{block.row(row), factors.data};
      multiply_(operands.data(), block.row(row), columns);
    }
  }

 private:
  Scalar factor_;
  DType dtype_;
  Transfer spread_;
  RowKernel multiply_;
};

}  // namespace tenon::kernels
