// The second half of making a session: constants are read and folded, and weights are packed.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/function_ref.hpp"
#include "onnx/runtime/plan.hpp"

namespace tenon::onnx {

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
  std::optional<detail::Weights> packed;
  /// The values that nothing reads afterwards.
  std::vector<ValueId> released;
};

/// It needs neither its graph nor its plan.
class Program {
 public:
  Program(const Graph& graph, Plan plan, const SessionOptions& options);

  const std::vector<Instruction>& instructions() const { return instructions_; }

  /// Runs each kernel in the current context, calling `before` with its number first. Making the
  /// outputs contiguous comes last, under the number `instructions().size()`.
  std::vector<Tensor> run(std::span<const Tensor> inputs,
                          detail::FunctionRef<void(std::size_t)> before) const;

 private:
  using Values = std::vector<std::optional<Tensor>>;

  /// Null if the value is omitted.
  const Tensor* find(ValueId id, const Values& values) const;
  void execute(const Instruction& instruction, Values& values) const;
  void read_constants(const Graph& graph, const PlannedNode& planned, Instruction& instruction,
                      bool may_pack);
  /// Null if the value is not constant.
  const Tensor* constant(const Graph& graph, ValueId id);
  void schedule_releases();

  std::vector<ValueId> inputs_;
  std::vector<ValueId> outputs_;
  std::vector<std::string> output_names_;
  Values constants_;
  std::vector<Instruction> instructions_;
};

}  // namespace tenon::onnx
