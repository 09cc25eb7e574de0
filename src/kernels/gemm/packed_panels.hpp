// A right operand that is packed once, for floats, halves and int8 alike.
#pragma once

#include <forward_list>

#include "core/memory/weight_memory.hpp"
#include "core/parallel/fork.hpp"
#include "core/tensor/unread_tensor.hpp"
#include "kernels/gemm/gemm.hpp"

namespace tenon::kernels {

/// Each matrix is cut into panels of the config's width, and each panel is contiguous. The last is
/// only as wide as the microkernel needs it.
class PackedPanels : public PackedWeights, public RightOperand {
 public:
  /// Where the weights are: in memory, which need not be aligned, or for one matrix without gaps
  /// in something that is read a little at a time.
  using Source = std::variant<const std::byte*, ReadBytes>;

  /// The left operand will have its depth in segments of that size.
  PackedPanels(const GemmConfig& config, const MatrixStack& weights, int64_t segment,
               const Source& source, ThreadPool& threads);

  /// The panel that starts at `column`, from that padded depth on.
  Block at(int64_t batch, int64_t column, int64_t depth = 0) const {
    std::byte* first =
        memory_.data() + (((batch * width_) + column) * depth_ * pitch_of(config().packed));
    return config()
        .panel_at(first, config().packed, std::min(config().nr, width_ - column))
        .from(depth / config().kr, 0);
  }

  StepPointer prepare(const Product& product) const override;
  Panel panel(const Request& request, TileScope& scope) const override;
  std::int32_t* column_sums(int64_t batch, int64_t column) const override {
    return reinterpret_cast<std::int32_t*>(sums_.data()) + (batch * width_) + column;
  }
  double traffic() const override { return static_cast<double>(itemsize(config().packed)); }
  /// So few rows read each weight once, and wait for memory. On Zen 4 that is fastest when it is
  /// read in order, with no prefetch instructions.
  bool is_streamed(int64_t rows) const override { return rows <= GemmConfig::mr; }
  /// It is made when first asked for, which a decoder may never do.
  const WeightProfile* profile(const Depth& depth, const PairingKernels& kernels) const override;

 protected:
  std::shared_ptr<const RightOperand> shared() const { return {shared_from_this(), this}; }

 private:
  class Packing;

  /// The weights that are likely to be read next.
  PrefetchRange prefetch(const Request& request) const;
  ConstBlock widened_panel(const ConstBlock& panel, int64_t depth, int64_t columns,
                           TileScope& scope) const;

  int64_t matrices_;
  /// With its padding.
  int64_t depth_;
  /// Of all the panels of a matrix.
  int64_t width_;
  WeightMemory memory_;
  /// For int8.
  WeightMemory sums_;
  /// Set if the weights are narrower than the microkernel takes them.
  std::optional<Transfer> widen_;
  mutable Mutex mutex_;
  /// The layout of an image can change the blocks of depth.
  mutable std::forward_list<std::pair<Depth, WeightProfile>> profiles_;
};

}  // namespace tenon::kernels
