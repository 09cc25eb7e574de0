#include "onnx/session/program.hpp"

#include "core/parallel/stop.hpp"
#include "onnx/graph/blame.hpp"

namespace tenon::onnx {
namespace {

using Values = Program::Values;

/// Null if the value is omitted.
const Value* find(const Program& program, ValueId id, const Values& values) {
  if (id == omitted) return nullptr;
  return program.constants[id] ? program.constants[id].get() : values[id].get();
}

std::vector<Value> call(const Program& program, const Routine& routine,
                        std::vector<Value> arguments, Values& values, StringPool& pool,
                        Observer& observer) {
  for (std::size_t index = 0; index < arguments.size(); ++index)
    values[routine.inputs.at(index)] = std::make_unique<Value>(std::move(arguments[index]));
  // The body of a loop may have no instructions.
  detail::check_stop();
  for (const Instruction& instruction : routine.instructions)
    program.execute(instruction, values, pool, observer);
  std::vector<Value> results;
  results.reserve(routine.outputs.size());
  for (const ValueId id : routine.outputs) results.push_back(*find(program, id, values));
  for (const ValueId id : routine.released) values[id].reset();
  return results;
}

}  // namespace

std::string Instruction::describe() const {
  return describe_node(name, op, opset);
}

void Program::execute(const Instruction& instruction, Values& values, StringPool& pool,
                      Observer& observer) const {
  observer.turn_to(&instruction);
  std::vector<const Value*> inputs;
  inputs.reserve(instruction.inputs.size());
  for (const ValueId id : instruction.inputs) inputs.push_back(find(*this, id, values));
  const auto run_body = [&](std::size_t body, std::vector<Value> arguments) {
    std::vector<Value> results =
        call(*this, instruction.bodies[body], std::move(arguments), values, pool, observer);
    observer.turn_to(&instruction);
    return results;
  };
  std::vector<Value> outputs(instruction.outputs.size());
  blaming([&] { return instruction.describe(); },
          [&] {
            detail::check_stop();
            observer.call(instruction, {inputs, instruction.packed, pool, run_body}, outputs);
          });
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const ValueId id = instruction.outputs[index];
    if (id != omitted) values[id] = std::make_unique<Value>(std::move(outputs[index]));
  }
  for (const ValueId id : instruction.released) values[id].reset();
}

std::vector<Value> Program::run(std::vector<Value> inputs, StringPool& pool,
                                Observer& observer) const {
  Values values(constants.size());
  std::vector<Value> outputs = call(*this, main, std::move(inputs), values, pool, observer);
  observer.turn_to(nullptr);
  return outputs;
}

}  // namespace tenon::onnx
