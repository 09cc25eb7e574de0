#include "kernels/gemm/small_product.hpp"

#include <cstring>

#include "kernels/gemm/driver.hpp"

namespace tenon::kernels {

void SmallProduct::operator()(const BlockOperands& operands) const {
  const std::ptrdiff_t size = pitch_of(config_.left);
  const int64_t depth = operands.depth;
  const BlockCopy copy = block_copy(size);
  TileScope scope;
  ConstBlock left = operands.left;
  if (left.column_pitch != size && depth != 1) {
    const Block rows = take_block(scope, config_.left, operands.rows, depth);
    copy(std::exchange(left, rows), rows, operands.rows, depth);
  }
  ConstBlock panel = operands.right;
  if (panel.column_pitch != size || operands.columns % config_.lanes != 0) {
    const Block padded =
        take_block(scope, config_.right, depth, round_up(operands.columns, config_.lanes));
    std::memset(padded.data, 0, depth * padded.row_pitch);
    copy(std::exchange(panel, padded), padded, depth, operands.columns);
  }
  config_.microkernel({.left = rows_of(left, operands.rows, depth, scope),
                       .panel = panel,
                       .out = operands.out,
                       .columns = operands.columns});
}

}  // namespace tenon::kernels
