#include "kernels/gemm/block_product.hpp"

#include "kernels/elementwise/formulas.hpp"
#include "kernels/gemm/driver.hpp"

namespace tenon::kernels {

BlockProduct::BlockProduct(DType dtype)
    : config_(plain_gemm_config(Op::DotGeneral, dtype)),
      copy_(block_copy(itemsize(dtype))),
      negate_(row_kernels(Op::Neg, dtype).apply) {
  // The left rows of a tile stay in L2 while its panels pass by.
  config_.mc = 288;
  config_.nc = 512;
  config_.kc = is_complex(dtype) ? 128 : 256;
}

void BlockProduct::operator()(const BlockOperands& operands, ThreadPool& threads) const {
  const Cost line = Cost::of_bytes(operands.depth * pitch_of(config_.left));
  const Grid grid{.rows = {operands.rows, config_.mc, GemmConfig::mr, line},
                  .columns = {operands.columns, config_.nc, config_.nr, line * 2},
                  .element = Cost::of_multiply_adds(operands.depth) * config_.cost};
  // The operands are in this core's cache, so a second thread takes more work to pay.
  ThreadPool alone(1);
  const bool is_small =
      useful_threads(threads, grid.element * operands.rows * operands.columns * 0.25) == 1;
  parallel_tiles(is_small ? alone : threads, grid,
                 [&](int64_t /*batch*/, const Region& region) { compute(operands, region); });
}

void BlockProduct::compute(const BlockOperands& operands, const Region& region) const {
  const Range& rows = region.rows;
  if (operands.is_upper && rows.first >= region.columns.end()) return;
  const auto left = [&](const DepthBlock& block, TileScope& scope) {
    ConstBlock found = operands.left.from(rows.first, block.steps.first);
    if (found.column_pitch != pitch_of(config_.left)) {
      const Block tile = take_block(scope, config_.left, rows.count, block.steps.count);
      copy_(std::exchange(found, tile), tile, rows.count, block.steps.count);
    }
    return rows_of(found, rows.count, block.steps.count, scope);
  };
  const auto right = [&](const DepthBlock& block, const Range& columns, TileScope& scope) {
    return Panel{pack(operands, {block.steps, columns}, scope)};
  };
  const Block out = operands.out.from(rows.first, region.columns.first);
  multiply({.config = config_,
            .depth = {config_, 1, operands.depth},
            .columns = region.columns,
            .sums = out,
            .addend = operands.subtracts ? out : Block(),
            .is_output_far = true,
            .upper_from = operands.is_upper ? std::optional(rows.first) : std::nullopt},
           rows.count, left, right);
}

ConstBlock BlockProduct::pack(const BlockOperands& operands, const Region& part,
                              TileScope& scope) const {
  const auto& [depth, columns] = part;
  const int64_t width = round_up(columns.count, config_.lanes);
  Block panel = config_.panel_at(nullptr, config_.right, columns.count);
  const int64_t bytes = depth.count * panel.row_pitch;
  panel.data = scope.take(bytes);
  if (columns.count != width) std::memset(panel.data, 0, bytes);
  copy_(operands.right.from(depth.first, columns.first), panel, depth.count, columns.count);
  // That of a complex dtype can work in place.
  if (config_.pack_right != nullptr)
    config_.pack_right({panel, panel, depth.count, width, 0, nullptr, operands.conjugation});
  if (operands.subtracts) {
    const std::array<const void*, 1> inputs{panel.data};
    negate_(inputs.data(), panel.data, bytes / panel.column_pitch);
  }
  return panel;
}

}  // namespace tenon::kernels
