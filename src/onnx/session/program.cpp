#include "onnx/session/program.hpp"

#include <algorithm>

#include "onnx/graph/blame.hpp"
#include "onnx/session/joins.hpp"

namespace tenon::onnx {
namespace {

using Values = Program::Values;

/// Null if the value is omitted.
const Value* find(const Program& program, ValueId id, const Values& values) {
  if (id == omitted) return nullptr;
  return program.constants[id] ? program.constants[id].get() : values[id].get();
}

/// The weights of the last run have pushed the program out of the caches.
constexpr std::ptrdiff_t lead = 2;

void prefetch(const Instruction& instruction) {
  for (const auto* ids : {&instruction.inputs, &instruction.outputs, &instruction.released})
    __builtin_prefetch(ids->data());
  __builtin_prefetch(instruction.packed.data());
}

std::vector<Value> run_routine(const Program& program, const Routine& routine,
                               std::vector<Value> arguments, Values& values, StringPool& pool,
                               Observer& observer) {
  for (std::size_t index = 0; index < arguments.size(); ++index)
    values[routine.inputs.at(index)] = std::make_unique<Value>(std::move(arguments[index]));
  // The body of a loop may have no instructions.
  detail::check_stop();
  for (const Instruction& instruction : routine.instructions) {
    if (&routine.instructions.back() - &instruction >= lead) prefetch((&instruction)[lead]);
    program.execute(instruction, values, pool, observer);
  }
  std::vector<Value> results;
  results.reserve(routine.outputs.size());
  for (const ValueId id : routine.outputs) results.push_back(*find(program, id, values));
  for (const ValueId id : routine.released) values[id].reset();
  return results;
}

/// The tensor of each value, and null for one that is omitted. False if any is of another kind.
bool gather_tensors(std::span<const Value* const> values, std::span<const Tensor*> tensors) {
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (values[index] != nullptr && values[index]->kind() != ValueKind::Tensor) return false;
    tensors[index] = values[index] != nullptr ? &values[index]->tensor() : nullptr;
  }
  return true;
}

/// Whether the plan cache has done the work of a kernel.
bool repeat(Observer& observer, std::span<const Value* const> inputs, std::span<Value> outputs) {
  std::array<const Tensor*, Observer::most_inputs> tensors{};
  return inputs.size() <= tensors.size() && gather_tensors(inputs, tensors) &&
         observer.repeat(std::span(tensors).first(inputs.size()),
                         [&](std::size_t index, Tensor made) { outputs[index] = std::move(made); });
}

void remember(Observer& observer, std::span<const Value> outputs) {
  std::vector<const Value*> given;
  for (const Value& output : outputs) given.push_back(output.has_value() ? &output : nullptr);
  std::vector<const Tensor*> tensors(given.size());
  if (gather_tensors(given, tensors)) observer.remember(tensors);
}

}  // namespace

bool Program::is_numeric() const {
  return takes_tensors && !has_strings && std::ranges::all_of(output_types, &Type::is_tensor);
}

bool Program::may_be_traced() const {
  return takes_tensors && std::ranges::all_of(output_types, [](const Type& type) {
           return type.is_tensor() ||
                  (type.kind == ValueKind::Sequence && type.parts[0].kind == ValueKind::Map);
         });
}

void Program::execute(const Instruction& instruction, Values& values, StringPool& pool,
                      Observer& observer) const {
  observer.turn_to(&instruction.origin);
  std::vector<const Value*> inputs;
  inputs.reserve(instruction.inputs.size());
  for (const ValueId id : instruction.inputs) inputs.push_back(find(*this, id, values));
  const auto run_body = [&](std::size_t body, std::vector<Value> arguments) {
    std::vector<Value> results =
        run_routine(*this, instruction.bodies[body], std::move(arguments), values, pool, observer);
    observer.turn_to(&instruction.origin);
    return results;
  };
  std::vector<Value> outputs(instruction.outputs.size());
  blaming([&] { return instruction.origin.text; },
          [&] {
            detail::check_stop();
            if (instruction.bodies.empty() && repeat(observer, inputs, outputs)) return;
            if (const auto& join = instruction.origin.join; join && join->is_whole()) {
              const std::optional<Tensor> whole = observer.take_joined();
              if (whole && complete_join(*whole, inputs)) {
                outputs[0] = *whole;
                return;
              }
            }
            instruction.kernel({inputs, instruction.packed, pool, run_body}, outputs);
            if (observer.is_following()) remember(observer, outputs);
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
  std::vector<Value> outputs = run_routine(*this, main, std::move(inputs), values, pool, observer);
  observer.turn_to(nullptr);
  return outputs;
}

std::vector<Tensor> Program::call(std::vector<Tensor> inputs, Observer& observer) const {
  // What a kernel did with the text of this run would be replayed for that of others.
  StringPool sealed;
  sealed.seal();
  std::vector<Value> outputs;
  try {
    // The inputs are moved, since the memory of one is reused only once nothing holds it.
    outputs = run({std::move_iterator(inputs.begin()), std::move_iterator(inputs.end())}, sealed,
                  observer);
  } catch (const StringPool::Sealed&) {
    throw Retreat();
  }
  std::vector<Tensor> tensors;
  tensors.reserve(outputs.size());
  for (const Value& output : outputs) {
    if (output.kind() != ValueKind::Tensor && !output.is_table()) throw Retreat();
    tensors.push_back(output.is_table() ? output.values() : output);
  }
  for (const Value& output : outputs) {
    if (output.is_table()) tensors.push_back(output.keys());
  }
  return tensors;
}

std::string Program::name_output(std::size_t output) const {
  return output < output_names.size() ? detail::quoted(output_names[output]) : "of keys";
}

}  // namespace tenon::onnx
