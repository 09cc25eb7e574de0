// Runs row kernels over tensors of any layout, tile by tile.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/execution/step.hpp"
#include "core/layout.hpp"
#include "kernels/block.hpp"
#include "kernels/simd/tail.hpp"
#include "tenon/capabilities/op.hpp"

namespace tenon::kernels {

inline constexpr std::size_t max_instructions = 128;

/// Straight-line code over tiles. Its values are numbered in the order in which they are made.
class ElementwiseCode {
 public:
  using Value = std::uint8_t;

  struct Instruction {
    std::span<const Value> operands() const { return {sources.data(), arity}; }

    /// Null for a load, which reads the input `sources[0]`.
    RowKernel kernel;
    std::array<Value, max_arity> sources;
    std::uint8_t arity;
    DType dtype;
    /// Set if the kernel is the first of that operation's row, and takes the dtype that it gives.
    std::optional<Op> op;
  };

  /// Reads input number `input`, converting it to `dtype`.
  Value load(std::size_t input, DType dtype);
  /// Calls `kernel`, which gives `dtype`. `op` is the operation, if it is its row's `apply`.
  Value apply(RowKernel kernel, std::span<const Value> sources, DType dtype,
              std::optional<Op> op = {});
  /// Code that loads its inputs as `operands`, in order, and calls one kernel on them.
  static ElementwiseCode of(RowKernel kernel, std::span<const DType> operands, DType result,
                            std::optional<Op> op = {});
  /// Makes a value, which is no load and no earlier result, that of the next output. Code with no
  /// such call has one output, for its last value.
  void add_result(Value value) { results_.push_back(value); }

  const std::vector<Instruction>& instructions() const { return instructions_; }
  std::size_t output_count() const { return std::max<std::size_t>(results_.size(), 1); }
  std::size_t result(std::size_t output) const {
    return results_.empty() ? instructions_.size() - 1 : results_[output];
  }

 private:
  std::vector<Instruction> instructions_;
  std::vector<Value> results_;
};

enum class Write : std::uint8_t { Overwrite, Accumulate };

/// Converts the code's result to the output's dtype. The inputs broadcast to the output's shape.
StepPointer prepare_elementwise(ElementwiseCode code, std::span<const Layout> inputs,
                                const Layout& output, Write write = Write::Overwrite);

/// The same for code with several results, whose outputs have one shape and overlap no input.
StepPointer prepare_elementwise(ElementwiseCode code, std::span<const Layout> inputs,
                                std::span<const Layout> outputs);

/// Runs code over `shape` for its checks alone. The step has no output.
StepPointer prepare_check(ElementwiseCode code, std::span<const Layout> inputs, const Shape& shape);

}  // namespace tenon::kernels
