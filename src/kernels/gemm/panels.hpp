// The right operand of a product, as the panels that the tile kernel takes.
#pragma once

#include <optional>

#include "kernels/gemm/microkernel.hpp"
#include "kernels/gemm/product.hpp"

namespace tenon::kernels {

/// Where a task is in the right operand.
struct PanelPlace {
  int64_t batch;
  /// Of the whole task.
  Range columns;
  /// The depth and the columns of one panel.
  Region panel;
};

class Panels {
 public:
  Panels(const Product& product, int64_t depth);

  const TileKernel& kernel() const { return kernel_; }
  /// The rows and columns of a task. Copying a panel takes more rows to pay, and widening the left
  /// operand more columns.
  int64_t most_rows() const { return reader_ ? 384 : 192; }
  int64_t most_columns() const { return most_columns_; }
  /// Of a block.
  int64_t depth_limit() const { return depth_limit_; }
  /// Gives the strip its panel, and multiplies. `scratch` has room for the panel.
  void multiply(MicrokernelArgs strip, const Frame& frame, const PanelPlace& place,
                std::byte* scratch) const;

 private:
  /// The panel of an operand that is not packed, where it lies or in `scratch`.
  ConstBlock read(const std::byte* base, const Region& region, std::byte* scratch) const;
  /// The packed weights that are likely to be read next.
  PrefetchRange upcoming(const PanelPlace& place) const;

  std::shared_ptr<const PackedWeights> packed_;
  TileKernel kernel_;
  AxisGroup batch_;
  std::optional<MatrixReader> reader_;
  /// Set if the weights are packed narrower than the kernel takes them.
  std::optional<Transfer> widen_;
  /// Whether so few rows pass by a panel that copying it would not pay.
  bool has_few_rows_;
  /// Set for few rows, if the kernel can widen the operand's halves where they lie.
  std::optional<MatrixReader> halves_;
  Conjugation conjugation_;
  int64_t depth_;
  int64_t most_columns_ = 256;
  int64_t depth_limit_;
};

}  // namespace tenon::kernels
