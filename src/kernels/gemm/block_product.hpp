// The GEMM driver on bare blocks, for algorithms that multiply many shapes in one step.
#pragma once

#include "core/parallel/thread_pool.hpp"
#include "kernels/access/matrix.hpp"
#include "kernels/gemm/microkernel.hpp"

namespace tenon::kernels {

/// `out = left * right`, or `out -= left * right`.
struct BlockOperands {
  ConstBlock left;
  ConstBlock right;
  /// Its rows are contiguous, and it overlaps neither operand.
  Block out;
  int64_t rows;
  int64_t columns;
  int64_t depth;
  Conjugation conjugation = {};
  bool subtracts = false;
  /// Whether only the upper triangle of `out` matters. The rest may or may not be computed.
  bool is_upper = false;
};

/// Neither allocates nor locks, and gives the same bits on any number of threads.
class BlockProduct {
 public:
  /// For f32, f64, c64 or c128.
  explicit BlockProduct(DType dtype);

  void operator()(const BlockOperands& operands, ThreadPool& threads) const;

 private:
  void compute(const BlockOperands& operands, const Region& region) const;
  ConstBlock pack(const BlockOperands& operands, const Region& part, TileScope& scope) const;

  GemmConfig config_;
  BlockCopy copy_;
  RowKernel negate_;
};

}  // namespace tenon::kernels
