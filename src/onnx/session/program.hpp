// A model whose constants are read and folded, and whose weights are packed.
#pragma once

#include "onnx/graph/string_pool.hpp"
#include "onnx/plan/plan.hpp"

namespace tenon::onnx {

struct Instruction;

/// The main graph, or a subgraph.
struct Routine {
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::vector<Instruction> instructions;
  /// Its own values that are still held when it ends.
  std::vector<ValueId> released;
};

/// A node that is ready to run.
struct Instruction {
  /// Begins its error messages.
  std::string describe() const;

  std::string name;
  std::string op;
  std::int64_t opset;
  OpKernel kernel;
  /// A packed input is `omitted` here.
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::vector<std::optional<detail::Weights>> packed = {};
  std::vector<Routine> bodies = {};
  /// The values from outside that its bodies read.
  std::vector<ValueId> captures = {};
  /// The values that nothing reads afterwards.
  std::vector<ValueId> released = {};
};

/// Follows the instructions of a run.
class Observer {
 public:
  Observer() = default;
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  virtual ~Observer() = default;

  /// Called when work on an instruction starts or goes on after a body, and with null at the end.
  virtual void turn_to(const Instruction* /*instruction*/) {}
  /// Has the effect of the instruction's kernel.
  virtual void call(const Instruction& instruction, const Inputs& inputs,
                    std::span<Value> outputs) {
    instruction.kernel(inputs, outputs);
  }
};

/// It needs neither its graph nor its plan.
struct Program {
  /// Null for those that are not held, as most are not at any time.
  using Values = std::vector<std::unique_ptr<Value>>;

  /// Runs each kernel in the current context. `pool` extends `strings`.
  std::vector<Value> run(std::vector<Value> inputs, StringPool& pool, Observer& observer) const;

  /// Runs one instruction, on the constants and `values`.
  void execute(const Instruction& instruction, Values& values, StringPool& pool,
               Observer& observer) const;

  Routine main;
  std::vector<std::string> output_names;
  std::vector<Type> output_types;
  Values constants;
  StringPool strings;
  /// Whether its inputs and outputs are all tensors of numbers, and no value holds strings.
  bool is_numeric = true;
  /// Whether the same inputs always give the same steps.
  bool is_repeatable = true;
};

}  // namespace tenon::onnx
