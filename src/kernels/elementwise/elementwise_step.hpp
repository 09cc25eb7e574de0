// What the steps that run elementwise code share.
#pragma once

#include "core/execution/in_place_step.hpp"
#include "kernels/access/matrix.hpp"
#include "kernels/elementwise/interpreter.hpp"

namespace tenon::kernels {

/// The most that one call of a kernel takes, in bytes of the widest value.
inline constexpr int64_t task_bytes = 11 * whole_run_bytes;
/// Below this, gathering rows costs less than a kernel call for each.
inline constexpr int64_t short_row = 24;

// `operands` are the inputs and then the outputs, all of one shape. Loading the number of the first
// output reads what it holds.

/// Null unless nothing is converted, the outputs are dense and alike, and each input either lies as
/// they do or repeats along its outer axes.
StepPointer prepare_flat(ElementwiseCode& code, std::span<const Layout> operands);
/// Without `writes`, the last operand is not an output.
StepPointer prepare_tiled(ElementwiseCode code, std::span<const Layout> operands, bool writes);

/// The loads that an interpreter may take as numbers, if no tile crosses a multiple of `period`
/// columns. There is a reader for each load.
ValueSet repeating_loads(const ElementwiseCode& code, std::span<const MatrixReader> readers,
                         int64_t period);
/// The loads that are read where they lie, and never repeat.
std::vector<std::uint8_t> streamed_loads(const ElementwiseCode& code,
                                         std::span<const MatrixReader> readers);
/// The first element of each row of a region, with a column pitch of 0.
Block read_numbers(const MatrixReader& reader, const std::byte* base, const Region& region,
                   const Block& tile);
/// A region. Unless `are_long`, its rows stay in place only if they lie as those of the tile do.
Block read_rows(const MatrixReader& reader, const std::byte* base, const Region& region,
                const Block& tile, bool are_long);

class ElementwiseStep : public InPlaceStep {
 public:
  bool may_overwrite(std::size_t input) const override {
    return input < max_instructions && lies_as_output_[input];
  }

 protected:
  ElementwiseStep(ElementwiseCode code, std::span<const Layout> operands, ValueSet repeating);

  const Interpreter& interpreter() const { return interpreter_; }
  const ElementwiseCode& code() const { return interpreter_.code(); }

  /// Whether the output is large enough to be written past the caches.
  bool is_large() const { return is_large_; }
  /// Whether this run does so. It does not if it reads the output too.
  bool streams(const Frame& frame) const;

  static const std::byte* operand(const Frame& frame, const ElementwiseCode::Instruction& load) {
    return load.sources[0] < frame.inputs.size() ? frame.inputs[load.sources[0]] : frame.outputs[0];
  }

 private:
  Interpreter interpreter_;
  bool is_large_;
  ValueSet lies_as_output_;
};

}  // namespace tenon::kernels
