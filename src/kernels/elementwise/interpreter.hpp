// Runs elementwise code on one tile of its operands.
#pragma once

#include <bitset>
#include <string>

#include "core/memory/tile_scope.hpp"
#include "core/parallel/partitioner.hpp"
#include "kernels/elementwise/arithmetic_run.hpp"
#include "kernels/elementwise/code.hpp"

namespace tenon::kernels {

/// Says something of each value of some code.
using ValueSet = std::bitset<max_instructions>;

class Interpreter {
 public:
  /// `repeating` are the loads that are one number all along each row of a tile.
  Interpreter(ElementwiseCode code, ValueSet repeating);

  const ElementwiseCode& code() const { return code_; }
  /// Whether that load is wanted as a block with a column pitch of 0, and is never spread out.
  bool takes_number(std::size_t value) const { return numbers_[value]; }
  /// In bytes, among the values of the code.
  int64_t widest_element() const { return widest_element_; }
  /// Whether values pass through memory between its steps, so that tiles should be small.
  bool spills() const { return spills_; }
  /// Of running the code on that many elements.
  Cost cost_of(int64_t elements) const {
    return Cost::of_bytes(elements * widest_element_) * std::max(kernel_count_, 1);
  }

  /// Whether code that walks through that many elements should have them fetched ahead.
  bool gains_by_lookahead(int64_t elements) const;

  /// A block without gaps for each value. Loads and results have theirs to themselves. Other values
  /// take turns, so that long code stays in the L1 cache.
  Block* take_tiles(TileScope& scope, int64_t rows, int64_t columns) const;
  /// Computes all the values but the loads. `values` says where each lies.
  /// The `streams` are fetched ahead, on the guess that their next tiles follow these in memory.
  void run(const Block* values, int64_t rows, int64_t columns,
           std::span<const std::uint8_t> streams = {}) const;

 private:
  using Value = ElementwiseCode::Value;
  using Instruction = ElementwiseCode::Instruction;

  /// One row kernel, or a run of arithmetic.
  struct Pass {
    /// The last that it computes.
    Value value;
    RunKernel run = nullptr;
    /// Of the micro-ops.
    Range program = {};
  };

  /// For each value, how many operands and results it is, up to 3.
  using Uses = std::array<std::uint8_t, max_instructions>;

  void number_tiles();
  /// Adds the micro-ops for an instruction, which follows `held` in its run if that is set.
  void translate(Value value, std::optional<Value> held, const Uses& uses);
  void emit(Opcode opcode, Value operand);
  void call(const Pass& pass, const Block* values, int64_t rows, int64_t columns) const;
  void call_run(const Pass& pass, const Block* values, int64_t rows, int64_t columns,
                Lookahead lookahead) const;

  ElementwiseCode code_;
  ValueSet numbers_;
  std::vector<Pass> passes_;
  std::vector<MicroOp> program_;
  /// For each value. A short string needs no allocation.
  std::u8string tile_numbers_;
  std::uint8_t tile_count_ = 0;
  std::uint8_t widest_element_ = 1;
  int kernel_count_ = 0;
  bool spills_ = false;
};

}  // namespace tenon::kernels
