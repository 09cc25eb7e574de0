#include "kernels/gemm/block_product.hpp"

#include <array>
#include <cstring>

#include "core/memory/tile_scope.hpp"
#include "kernels/elementwise/formulas.hpp"
#include "kernels/gemm/product_grid.hpp"

namespace tenon::kernels {
namespace {

/// The left rows of a region stay in L2 while its panels pass by.
constexpr int64_t most_rows = 288;
constexpr int64_t most_columns = 512;
constexpr int64_t most_real_depth = 256;
/// Cutting up fewer multiplications than this costs more than a second thread saves.
constexpr int64_t least_shared_work = 1 << 19;

}  // namespace

BlockProduct::BlockProduct(DType dtype)
    : dtype_(dtype),
      kernel_(tile_kernel(Op::DotGeneral, dtype)),
      copy_(block_copy(itemsize(dtype))),
      negate_(row_kernels(Op::Neg, dtype).apply),
      depth_limit_(is_complex(dtype) ? most_real_depth / 2 : most_real_depth) {}

void BlockProduct::operator()(const BlockOperands& operands, ThreadPool& threads) const {
  if (operands.rows == 0 || operands.columns == 0) return;
  ThreadPool alone(1);
  const bool is_small = operands.rows * operands.columns * operands.depth < least_shared_work;
  const ProductGrid grid{.rows = operands.rows,
                         .columns = operands.columns,
                         .depth = operands.depth,
                         .most_rows = most_rows,
                         .most_columns = most_columns,
                         .panel_columns = kernel_.columns};
  for_each_region(grid, is_small ? alone : threads,
                  [&](int64_t /*batch*/, const Region& region) { compute(operands, region); });
}

void BlockProduct::compute(const BlockOperands& operands, const Region& region) const {
  if (operands.is_upper && region.rows.first >= region.columns.end()) return;
  TileScope scope;
  const int64_t rows = region.rows.count;
  const int64_t block = even_block(operands.depth, depth_limit_);
  const bool gathers_left = operands.left.column_pitch != pitch_of(dtype_);
  const Block left_tile =
      dense_block(scope.take(gathers_left ? rows * block * itemsize(dtype_) : 0), dtype_, block);
  auto* pointers = scope.take_array<const std::byte*>(rows);
  std::byte* panel = scope.take(most_real_depth * kernel_.columns * itemsize(dtype_));
  int64_t done = 0;
  do {
    check_stop();
    const Range depth = piece(done, block, operands.depth);
    ConstBlock left = operands.left.from(region.rows.first, done);
    if (gathers_left && depth.count != 0) {
      copy_(left, left_tile, rows, depth.count);
      left = left_tile;
    }
    for (int64_t row = 0; row < rows; ++row) pointers[row] = left.row(row);
    for (int64_t at = region.columns.first; at < region.columns.end(); at += kernel_.columns) {
      const Range columns = piece(at, kernel_.columns, region.columns.end());
      const int64_t wanted = operands.is_upper ? columns.end() - region.rows.first : rows;
      if (wanted <= 0) continue;
      const Block out = operands.out.from(region.rows.first, at);
      kernel_.multiply({.left = {.pointers = pointers,
                                 .rows = std::min(wanted, rows),
                                 .segments = 1,
                                 .segment_depth = depth.count},
                        .panel = pack(operands, {depth, columns}, panel),
                        .addend = operands.subtracts || done != 0 ? out : Block{},
                        .out = out,
                        .columns = columns.count,
                        .is_output_far = true});
    }
    done = depth.end();
  } while (done < operands.depth);
}

ConstBlock BlockProduct::pack(const BlockOperands& operands, const Region& part,
                              std::byte* scratch) const {
  const auto& [depth, columns] = part;
  const int64_t width = round_up(columns.count, kernel_.lanes);
  const int64_t row_length = is_complex(dtype_) ? 2 * width : width;
  const Block panel = dense_block(scratch, dtype_, row_length);
  if (depth.count == 0) return panel;
  if (columns.count != width) std::memset(scratch, 0, depth.count * panel.row_pitch);
  copy_(operands.right.from(depth.first, columns.first), panel, depth.count, columns.count);
  if (is_complex(dtype_)) kernel_.add_turned_rows(panel, depth.count, operands.conjugation);
  if (operands.subtracts) {
    const std::array<const void*, 1> inputs{scratch};
    negate_(inputs.data(), scratch, depth.count * row_length);
  }
  return panel;
}

}  // namespace tenon::kernels
