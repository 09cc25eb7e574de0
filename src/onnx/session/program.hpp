// A model whose constants are read and folded, and whose weights are packed.
#pragma once

#include "onnx/graph/string_pool.hpp"
#include "onnx/plan/plan.hpp"
#include "trace/function.hpp"

namespace tenon::onnx {

using tracing::Observer;

struct Instruction;

/// Thrown by a program that was run on an assumption which does not hold. It is no Error: the run
/// begins again without it.
struct Retreat {};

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
  tracing::Origin origin;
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
  RowRole row_role = {};
};

/// It needs neither its graph nor its plan.
struct Program : tracing::Function {
  /// Null for those that are not held, as most are not at any time.
  using Values = std::vector<std::unique_ptr<Value>>;

  explicit Program(const StringPool* base = nullptr) : strings(base) {}

  /// Whether it takes only numbers, and gives only tensors of them.
  bool is_numeric() const;
  /// Whether it takes only tensors of numbers or strings, and gives only those and sequences of
  /// maps.
  bool may_be_traced() const;

  /// Runs each kernel in the current context. `pool` extends `strings`, and is the current one.
  std::vector<Value> run(std::vector<Value> inputs, StringPool& pool, Observer& observer) const;

  /// The same, if it `may_be_traced`. Strings are their numbers in the current pool. A table is its
  /// values, and its keys follow all the outputs. It retreats if a node reads or makes text outside
  /// a step, or a sequence is no table.
  std::vector<Tensor> call(std::vector<Tensor> inputs, Observer& observer) const override;
  std::string name_output(std::size_t output) const override;

  /// Runs one instruction, on the constants and `values`.
  void execute(const Instruction& instruction, Values& values, StringPool& pool,
               Observer& observer) const;

  Routine main;
  std::vector<std::string> output_names;
  std::vector<Type> output_types;
  Values constants;
  StringPool strings;
  bool takes_tensors = true;
  bool has_strings = false;
};

/// Fills in `released`, of all its routines and instructions.
void schedule_releases(Program& program);

// These share the weights of the whole, which must outlive them.

std::unique_ptr<Program> sharing_weights(const Program& whole);
/// One whose products leave out the padded tokens of a batch. Null unless no output sees those.
std::unique_ptr<const Program> without_padding(const Program& whole);
/// The part that gives the outputs at these positions.
std::unique_ptr<const Program> with_outputs(const Program& whole,
                                            std::span<const std::size_t> positions);

struct MaterialiseOptions {
  bool packs = true;
  /// A program that runs inside another keeps its strings in that one's pool.
  StringPool* strings = nullptr;
  /// Each of these is emptied once it has been read, so that it dies when it has been packed.
  ConstantSet expendable = {};
};

/// Reads and folds the constants, packs the weights, and settles when each value is released.
std::unique_ptr<const Program> materialise(const Graph& graph, Plan plan,
                                           MaterialiseOptions options);

}  // namespace tenon::onnx
