// A right operand laid out once for the tile kernel.
#pragma once

#include "core/integer_math.hpp"
#include "core/memory/weight_memory.hpp"
#include "core/parallel/thread_pool.hpp"
#include "core/tensor/unread_tensor.hpp"
#include "kernels/gemm/microkernel.hpp"
#include "kernels/gemm/product.hpp"

namespace tenon::kernels {

/// Copies a region of the right operand into `panel`, with zeros past the last column.
void pack_panel(const MatrixReader& right, const std::byte* base, const Region& region,
                const Block& panel);

/// Interleaves each two rows of a panel, for a kernel that `is_paired`.
void pair_rows(const Block& panel, int64_t rows);

/// Each matrix is cut into panels of the kernel's width, and each panel is contiguous. The
/// last is only as wide as the kernel needs it.
class PackedWeights {
 public:
  /// `data` need not be aligned.
  PackedWeights(const TileKernel& kernel, const MatrixStack& weights, const std::byte* data,
                ThreadPool& threads);
  /// For the best kernel of the row, where depth is only ever cut at multiples of `segment` or 8.
  PackedWeights(const Capability& row, const MatrixStack& weights, const std::byte* data,
                ThreadPool& threads, int64_t segment = 1);
  /// For one matrix without gaps, which is read a little at a time.
  PackedWeights(const Capability& row, const MatrixStack& weights, const ReadBytes& read,
                ThreadPool& threads, int64_t segment);

  /// The kernel that it was packed for.
  const TileKernel& kernel() const { return kernel_; }

  /// The panel that starts at `column`, from its row `depth` on.
  Block panel(int64_t batch, int64_t column, int64_t depth) const {
    std::byte* first =
        memory_.data() + (((batch * width_) + column) * depth_ * pitch_of(kernel_.packed));
    return dense_block(first, kernel_.packed, std::min(kernel_.columns, width_ - column))
        .from(depth, 0);
  }

  /// Some rows of a panel. Past the last column there are none.
  PrefetchRange upcoming(int64_t batch, int64_t column, const Range& depth) const {
    if (column >= width_) return {};
    const Block rows = panel(batch, column, depth.first);
    return {rows.data, std::min(depth.count, depth_ - depth.first) * rows.row_pitch};
  }

 private:
  struct Bands;

  PackedWeights(const TileKernel& kernel, const MatrixStack& weights);
  /// `data` is where the line `origin` of that matrix lies.
  void pack_band(const Bands& bands, int64_t batch, Range lines, const std::byte* data,
                 int64_t origin) const;

  TileKernel kernel_;

  int64_t depth_;
  /// Of all the panels of a matrix.
  int64_t width_;
  WeightMemory memory_;
};

}  // namespace tenon::kernels
