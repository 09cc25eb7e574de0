// A right operand laid out once for the tile kernel.
#pragma once

#include "core/allocator.hpp"
#include "core/thread_pool.hpp"
#include "kernels/product/product.hpp"
#include "kernels/product/tile.hpp"

namespace tenon::kernels {

/// Copies a region of the right operand into `panel`, with zeros past the last column.
void pack_panel(const MatrixReader& right, const std::byte* base, const Region& region,
                const Block& panel);

/// Each matrix is cut into panels of the kernel's width, and each panel is contiguous.
class PackedWeights {
 public:
  /// `data` need not be aligned.
  PackedWeights(const Capability& row, const MatrixStack& weights, const std::byte* data,
                ThreadPool& threads);

  /// The kernel that it was packed for.
  const TileKernel& kernel() const { return kernel_; }

  /// The panel that starts at `column`, from its row `depth` on.
  Block panel(int64_t batch, int64_t column, int64_t depth) const {
    const int64_t index = (batch * panels_) + (column / kernel_.columns);
    return dense_block(buffer_.data(), dtype_, kernel_.columns).from((index * depth_) + depth, 0);
  }

 private:
  TileKernel kernel_;
  DType dtype_;
  int64_t depth_;
  int64_t panels_;
  Buffer buffer_;
};

}  // namespace tenon::kernels
