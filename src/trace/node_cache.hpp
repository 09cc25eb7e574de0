// Where some shapes change in every run, as a decoder's cache does, most nodes still meet the
// operands that they met before. They are given their steps again, without running their kernels.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "onnx/operators/framework/kernel.hpp"
#include "trace/segment_builder.hpp"

namespace tenon::onnx {

/// All that one call of a kernel did to a segment, if it ended none.
class NodePlanEntry {
 public:
  /// Whether the inputs are a few tensors, of which no two share a slot.
  static bool can_take(const Inputs& inputs);

  /// Starts to follow a call.
  explicit NodePlanEntry(const Inputs& inputs);
  void note_value(const Tensor& value);
  void note_constant(std::size_t bytes) { constant_bytes_ += bytes; }
  void note_step(SharedStep step, std::span<const Tensor> inputs, std::span<const Tensor> outputs);
  /// Ends the call. Returns whether it can be repeated.
  bool note_results(std::span<const Value> outputs);

  /// Whether the kernel would do the same with these inputs.
  bool matches(const Inputs& inputs) const;
  void repeat(const Instruction& instruction, const Inputs& inputs, std::span<Value> outputs,
              SegmentBuilder& builder) const;

  std::size_t step_count() const { return steps_.size(); }
  std::size_t constant_bytes() const { return constant_bytes_; }

 private:
  /// A tensor of the call.
  struct Reference {
    /// Set if it has no slot.
    std::optional<Tensor> constant;
    /// The input whose slot it has. The new values are numbered after the inputs.
    std::size_t source = 0;
    /// From the start of the slot.
    std::ptrdiff_t offset = 0;
    detail::Layout layout = {};
  };

  struct Call {
    SharedStep step;
    /// The inputs, then the outputs.
    std::vector<Reference> operands;
    std::size_t input_count;
  };

  Reference refer_to(const Tensor& tensor) const;
  static bool is_like(const Reference& known, const Tensor& tensor);

  std::vector<std::optional<Reference>> inputs_;
  std::vector<detail::Layout> values_;
  /// Of the inputs and the new values, in the call that was followed.
  std::vector<int> slots_;
  std::vector<Call> steps_;
  std::vector<std::optional<Reference>> outputs_;
  std::size_t constant_bytes_ = 0;
};

/// What a workspace remembers of an instruction.
struct NodePlanSlot {
  std::optional<NodePlanEntry> entry;
  /// The calls in a row that it was of no use to.
  std::size_t misses = 0;

  /// Counts a miss. An instruction whose operands keep changing is seldom followed.
  bool is_worth_following() { return ++misses <= 3 || misses % 16 == 0; }
};

using NodePlanCache = std::unordered_map<const Instruction*, NodePlanSlot>;

}  // namespace tenon::onnx
