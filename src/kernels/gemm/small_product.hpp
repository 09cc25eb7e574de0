// A product so small that it is one call of the microkernel.
#pragma once

#include "kernels/gemm/block_product.hpp"

namespace tenon::kernels {

class SmallProduct {
 public:
  /// The most rows and depth.
  static constexpr int64_t longest_side = 32;

  /// For f32 or f64.
  explicit SmallProduct(DType dtype) : config_(plain_gemm_config(Op::DotGeneral, dtype)) {}

  /// For sizes of at least 1.
  bool takes(int64_t rows, int64_t columns, int64_t depth) const {
    return rows <= longest_side && depth <= longest_side && columns <= config_.nr;
  }
  /// It neither conjugates nor subtracts.
  void operator()(const BlockOperands& operands) const;

 private:
  GemmConfig config_;
};

}  // namespace tenon::kernels
