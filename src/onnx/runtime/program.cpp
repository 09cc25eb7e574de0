#include "onnx/runtime/program.hpp"

#include <algorithm>

#include "io/file.hpp"

namespace tenon::onnx {
namespace {

/// How many nodes, and graph outputs, read each value.
std::vector<std::size_t> count_readers(const Graph& graph, const Plan& plan) {
  std::vector<std::size_t> readers(graph.values.size());
  for (const ValueId output : graph.outputs) ++readers[output];
  for (const PlannedNode& planned : plan.nodes) {
    for (const ValueId input : planned.node->inputs) {
      if (input != omitted) ++readers[input];
    }
  }
  return readers;
}

}  // namespace

Program::Program(const Graph& graph, Plan plan, const SessionOptions& options)
    : inputs_(graph.inputs), outputs_(graph.outputs), constants_(graph.values.size()) {
  std::vector<std::size_t> readers = count_readers(graph, plan);
  for (PlannedNode& planned : plan.nodes) {
    const Node& node = *planned.node;
    Instruction instruction{.name = graph.name_of(node),
                            .op = qualified_type(node),
                            .description = graph.describe(node),
                            .kernel = std::move(planned.kernel),
                            .inputs = node.inputs,
                            .outputs = node.outputs,
                            .packed = {},
                            .released = {}};
    instruction.outputs.resize(planned.facts.output_dtypes.size(), omitted);
    detail::explained([&] { return instruction.description; },
                      [&] {
                        read_constants(graph, planned, instruction,
                                       options.optimize && !planned.is_folded);
                      });
    if (planned.is_folded) execute(instruction, constants_);
    // A constant goes once all its readers have folded or packed it.
    for (std::size_t index = 0; index < node.inputs.size(); ++index) {
      const ValueId input = node.inputs[index];
      const bool is_used_up = planned.is_folded || instruction.inputs[index] == omitted;
      if (input != omitted && is_used_up && --readers[input] == 0) constants_[input].reset();
    }
    if (!planned.is_folded) instructions_.push_back(std::move(instruction));
  }
  for (const ValueId output : outputs_) {
    output_names_.push_back(graph.name_of(output));
    if (const Tensor* tensor = constant(graph, output))
      constants_[output] = detail::aligned(*tensor);
  }
  schedule_releases();
}

const Tensor* Program::constant(const Graph& graph, ValueId id) {
  std::optional<Tensor>& tensor = constants_[id];
  const std::optional<StoredTensor>& initializer = graph.values[id].initializer;
  if (!tensor && initializer) tensor = initializer->read();
  return tensor ? &*tensor : nullptr;
}

void Program::read_constants(const Graph& graph, const PlannedNode& planned,
                             Instruction& instruction, bool may_pack) {
  const NodeFacts& facts = planned.facts;
  for (std::size_t index = 0; index < instruction.inputs.size(); ++index) {
    ValueId& input = instruction.inputs[index];
    const Tensor* tensor = input == omitted ? nullptr : constant(graph, input);
    if (tensor == nullptr) continue;
    if (may_pack && facts.packing && facts.packing->input == index) {
      instruction.packed = facts.packing->pack(*tensor);
      if (instruction.packed) input = omitted;
    }
    if (input != omitted && facts.unaligned_input != index) {
      constants_[input] = detail::aligned(*tensor);
    }
  }
}

void Program::schedule_releases() {
  std::vector<bool> is_read_later(constants_.size());
  for (const ValueId output : outputs_) is_read_later[output] = true;
  for (auto instruction = instructions_.rbegin(); instruction != instructions_.rend();
       ++instruction) {
    for (const auto* ids : {&instruction->outputs, &instruction->inputs}) {
      for (const ValueId id : *ids) {
        if (id == omitted || is_read_later[id] || constants_[id]) continue;
        is_read_later[id] = true;
        instruction->released.push_back(id);
      }
    }
  }
}

const Tensor* Program::find(ValueId id, const Values& values) const {
  if (id == omitted) return nullptr;
  const std::optional<Tensor>& tensor = constants_[id] ? constants_[id] : values[id];
  return tensor ? &*tensor : nullptr;
}

void Program::execute(const Instruction& instruction, Values& values) const {
  std::vector<const Tensor*> inputs;
  inputs.reserve(instruction.inputs.size());
  for (const ValueId id : instruction.inputs) inputs.push_back(find(id, values));
  std::vector<Tensor> outputs(instruction.outputs.size());
  detail::explained([&] { return instruction.description; },
                    [&] { instruction.kernel({inputs, instruction.packed}, outputs); });
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const ValueId id = instruction.outputs[index];
    if (id != omitted) values[id] = std::move(outputs[index]);
  }
  for (const ValueId id : instruction.released) values[id].reset();
}

std::vector<Tensor> Program::run(std::span<const Tensor> inputs,
                                 detail::FunctionRef<void(std::size_t)> before) const {
  Values values(constants_.size());
  for (std::size_t index = 0; index < inputs.size(); ++index)
    values[inputs_[index]] = inputs[index];
  for (std::size_t index = 0; index < instructions_.size(); ++index) {
    before(index);
    execute(instructions_[index], values);
  }
  before(instructions_.size());
  std::vector<Tensor> outputs;
  outputs.reserve(outputs_.size());
  for (std::size_t index = 0; index < outputs_.size(); ++index) {
    outputs.push_back(
        detail::explained([&] { return "output " + detail::quoted(output_names_[index]); },
                          [&] { return find(outputs_[index], values)->contiguous(); }));
  }
  return outputs;
}

}  // namespace tenon::onnx
