// A model whose constants are read and folded, and whose weights are packed.
#pragma once

#include "core/function_ref.hpp"
#include "onnx/graph/string_pool.hpp"
#include "onnx/runtime/plan.hpp"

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
  std::string name;
  std::string op;
  /// Begins its error messages.
  std::string description;
  Kernel kernel;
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

/// Called with the number of an instruction of the main graph when work on it starts.
using Observer = detail::FunctionRef<void(std::size_t)>;

/// It needs neither its graph nor its plan.
struct Program {
  using Values = std::vector<std::optional<Value>>;

  /// Runs each kernel in the current context. Making output tensors contiguous comes last, under
  /// the number `main.instructions.size()`. `pool` extends `strings`.
  std::vector<Value> run(std::vector<Value> inputs, StringPool& pool, Observer before) const;

  /// Runs one instruction, on the constants and `values`.
  void execute(const Instruction& instruction, Values& values, StringPool& pool) const;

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
