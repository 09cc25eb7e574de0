// Runs row kernels over tensors of any layout, tile by tile.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/execution/step.hpp"
#include "core/layout.hpp"
#include "kernels/block.hpp"
#include "kernels/simd/tail.hpp"

namespace tenon::kernels {

/// Straight-line code over tiles. Its values are numbered in the order in which they are made, and
/// the last is its result.
class ElementwiseCode {
 public:
  using Value = std::uint8_t;

  struct Instruction {
    /// Null for a load, which reads the input `sources[0]`.
    RowKernel kernel;
    std::array<Value, max_arity> sources;
    std::uint8_t arity;
    DType dtype;
  };

  /// Reads input number `input`, converting it to `dtype`.
  Value load(std::size_t input, DType dtype);
  /// Calls `kernel`, which gives `dtype`.
  Value apply(RowKernel kernel, std::span<const Value> sources, DType dtype);
  /// Code that loads its inputs as `operands`, in order, and calls one kernel on them.
  static ElementwiseCode of(RowKernel kernel, std::span<const DType> operands, DType result);

  const std::vector<Instruction>& instructions() const { return instructions_; }

 private:
  std::vector<Instruction> instructions_;
};

enum class Write : std::uint8_t { Overwrite, Accumulate };

/// Converts the code's result to the output's dtype. The inputs broadcast to the output's shape.
StepPointer prepare_elementwise(ElementwiseCode code, std::span<const Layout> inputs,
                                const Layout& output, Write write = Write::Overwrite);

/// Runs code over `shape` for its checks alone. The step has no output.
StepPointer prepare_check(ElementwiseCode code, std::span<const Layout> inputs, const Shape& shape);

}  // namespace tenon::kernels
