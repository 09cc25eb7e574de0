// What the two steps that run elementwise programs share.
#pragma once

#include <bitset>

#include "core/execution/in_place_step.hpp"
#include "core/memory/tile_scope.hpp"
#include "core/parallel/partitioner.hpp"
#include "kernels/elementwise/code.hpp"

namespace tenon::kernels {

inline constexpr std::size_t max_instructions = 32;
/// The most that one call of a kernel takes, in bytes of the widest value.
inline constexpr int64_t task_bytes = 32768;

// `operands` are the inputs and then the output, all of one shape. Loading the number of the output
// reads what it holds.

/// Null unless nothing is converted, the output is dense, and each input either lies as the output
/// does or repeats along its outer axes.
StepPointer prepare_flat(ElementwiseCode& code, std::span<const Layout> operands);
/// Without `writes`, the last operand is not an output.
StepPointer prepare_tiled(ElementwiseCode code, std::span<const Layout> operands, bool writes);

class ElementwiseStep : public InPlaceStep {
 public:
  bool may_overwrite(std::size_t input) const override {
    return input < max_instructions && lies_as_output_[input];
  }

 protected:
  struct Tiles {
    std::byte* first;
    std::size_t pitch;
  };

  ElementwiseStep(ElementwiseCode code, std::span<const Layout> operands);

  const ElementwiseCode& code() const { return code_; }
  /// In bytes, among the values of the code.
  int64_t widest_element() const { return widest_element_; }

  /// Whether the output is large enough to be written past the caches.
  bool is_large() const { return is_large_; }
  /// Whether this run does so. It does not if it reads the output too.
  bool streams(const Frame& frame) const;

  Tiles take_tiles(TileScope& scope, int64_t elements) const;
  /// A load has a tile to itself. Other values take turns, so that long code stays in the L1
  /// cache.
  std::byte* tile_of(std::size_t value, const Tiles& tiles) const {
    return tiles.first + (tile_numbers_[value] * tiles.pitch);
  }

  static const std::byte* operand(const Frame& frame, const ElementwiseCode::Instruction& load) {
    return load.sources[0] < frame.inputs.size() ? frame.inputs[load.sources[0]] : frame.outputs[0];
  }

  /// Of running the code on that many elements.
  Cost cost_of(int64_t elements) const {
    return Cost::of_bytes(elements * widest_element_) * std::max(kernel_count_, 1);
  }
  int kernel_count() const { return kernel_count_; }

 private:
  void number_tiles();

  ElementwiseCode code_;
  std::array<std::uint8_t, max_instructions> tile_numbers_{};
  std::uint8_t tile_count_ = 0;
  std::uint8_t widest_element_ = 1;
  int kernel_count_ = 0;
  bool is_large_;
  std::bitset<max_instructions> lies_as_output_;
};

}  // namespace tenon::kernels
