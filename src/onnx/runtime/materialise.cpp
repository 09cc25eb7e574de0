#include "onnx/runtime/materialise.hpp"

#include <algorithm>
#include <unordered_set>

#include "io/file.hpp"
#include "onnx/graph/blame.hpp"

namespace tenon::onnx {
namespace {

bool holds_strings(const Type& type) {
  return type.kind == ValueKind::Strings || std::ranges::any_of(type.parts, holds_strings);
}

/// Work that fails in a branch is left for the run that takes the branch, if one ever does.
bool attempt(bool may_never_run, detail::FunctionRef<void()> work) {
  try {
    within_memory(work);
    return true;
  } catch (const Error&) {
    if (!may_never_run) throw;
    return false;
  }
}

class Materialiser {
 public:
  Materialiser(const Graph& graph, Plan plan, bool packs)
      : graph_(graph), plan_(std::move(plan)), packs_(packs), readers_(graph.values.size()) {}

  std::unique_ptr<const Program> run() {
    program_->constants.resize(graph_.values.size());
    count_readers(plan_.main);
    program_->main = routine_of(plan_.main, false);
    schedule_releases(program_->main, {});
    for (const ValueId output : plan_.main.outputs) {
      program_->output_names.push_back(graph_.name_of(output));
      program_->output_types.push_back(plan_.types[output]);
    }
    const auto is_tensor = [&](ValueId id) { return plan_.types[id].kind == ValueKind::Tensor; };
    program_->is_numeric = std::ranges::all_of(plan_.main.inputs, is_tensor) &&
                           std::ranges::all_of(plan_.main.outputs, is_tensor) &&
                           std::ranges::none_of(plan_.types, holds_strings);
    return std::move(program_);
  }

 private:
  void count_readers(const PlannedBlock& block) {
    for (const ValueId output : block.outputs) ++readers_[output];
    for (const PlannedNode& planned : block.nodes) {
      for (const ValueId input : planned.node->inputs) {
        if (input != omitted) ++readers_[input];
      }
      for (const PlannedBlock& body : planned.bodies) count_readers(body);
    }
  }

  /// Null if the value is not constant.
  const Value* constant(ValueId id) {
    if (id == omitted) return nullptr;
    std::optional<Value>& value = program_->constants[id];
    if (!value && plan_.is_initialized[id])
      value = program_->strings.intern(proto::unaligned_value(*graph_.values[id].initializer));
    return value ? &*value : nullptr;
  }

  void align(ValueId id) {
    const Value* value = constant(id);
    if (value != nullptr && value->kind() == ValueKind::Tensor)
      program_->constants[id] = detail::aligned(value->tensor());
  }

  Routine routine_of(PlannedBlock& block, bool may_never_run) {
    Routine routine{block.inputs, block.outputs, {}, {}};
    for (PlannedNode& planned : block.nodes) {
      const Node& node = *planned.node;
      Instruction instruction{.name = graph_.name_of(node),
                              .op = qualified_type(node),
                              .opset = node.opset,
                              .kernel = std::move(planned.kernel),
                              .inputs = node.inputs,
                              .outputs = node.outputs,
                              .captures = node.captures};
      instruction.outputs.resize(planned.facts.outputs.size(), omitted);
      program_->is_repeatable &= !planned.facts.is_random;
      blaming([&] { return instruction.describe(); },
              [&] {
                if (packs_ && !planned.is_folded)
                  pack_constants(planned, instruction, may_never_run);
                read_constants(planned, instruction);
                for (PlannedBlock& body : planned.bodies)
                  instruction.bodies.push_back(routine_of(body, true));
              });
      const bool is_folded = planned.is_folded && fold(instruction, may_never_run);
      // A constant goes once all its readers have folded or packed it.
      for (std::size_t index = 0; index < node.inputs.size(); ++index) {
        const ValueId input = node.inputs[index];
        const bool is_used_up = is_folded || instruction.inputs[index] == omitted;
        if (input != omitted && is_used_up && --readers_[input] == 0)
          program_->constants[input].reset();
      }
      if (!is_folded) routine.instructions.push_back(std::move(instruction));
    }
    for (const ValueId output : block.outputs) align(output);
    return routine;
  }

  void pack_constants(const PlannedNode& planned, Instruction& instruction, bool may_never_run) {
    for (const NodeFacts::Packing& packing : planned.facts.packings) {
      const std::size_t index = packing.input;
      const Value* value =
          index < instruction.inputs.size() ? constant(instruction.inputs[index]) : nullptr;
      if (value == nullptr) continue;
      instruction.packed.resize(instruction.inputs.size());
      attempt(may_never_run, [&] { instruction.packed[index] = packing.pack(value->tensor()); });
      if (!instruction.packed[index]) continue;
      detail::release_pages(value->tensor());
      instruction.inputs[index] = omitted;
    }
  }

  void read_constants(const PlannedNode& planned, const Instruction& instruction) {
    for (std::size_t index = 0; index < instruction.inputs.size(); ++index) {
      constant(instruction.inputs[index]);
      if (planned.facts.unaligned_input != index) align(instruction.inputs[index]);
    }
  }

  bool fold(const Instruction& instruction, bool may_never_run) {
    if (!std::ranges::all_of(instruction.inputs,
                             [&](ValueId id) { return id == omitted || constant(id) != nullptr; }))
      return false;
    return attempt(may_never_run, [&] {
      program_->execute(instruction, program_->constants, program_->strings,
                        [](const Instruction*) {});
    });
  }

  /// A routine releases the values that it defines, and the outer ones in `inherited`.
  static void schedule_releases(Routine& routine, const std::vector<ValueId>& inherited) {
    std::unordered_set<ValueId> held(routine.inputs.begin(), routine.inputs.end());
    held.insert(inherited.begin(), inherited.end());
    for (const Instruction& instruction : routine.instructions)
      held.insert(instruction.outputs.begin(), instruction.outputs.end());
    held.erase(omitted);
    const auto release = [&](const std::vector<ValueId>& ids, std::vector<ValueId>& list) {
      for (const ValueId id : ids) {
        if (held.erase(id) != 0) list.push_back(id);
      }
    };
    release(routine.outputs, routine.released);
    for (auto instruction = routine.instructions.rbegin();
         instruction != routine.instructions.rend(); ++instruction) {
      for (const auto* ids : {&instruction->outputs, &instruction->inputs, &instruction->captures})
        release(*ids, instruction->released);
      // A branch runs once at most, so it may release what nothing reads after its node.
      const bool runs_once = instruction->op == "If";
      for (Routine& body : instruction->bodies)
        schedule_releases(body, runs_once ? instruction->released : std::vector<ValueId>());
    }
    release(routine.inputs, routine.released);
  }

  const Graph& graph_;
  Plan plan_;
  bool packs_;
  /// How many nodes, and outputs of graphs, still read each value.
  std::vector<std::size_t> readers_;
  std::unique_ptr<Program> program_ = std::make_unique<Program>();
};

}  // namespace

std::unique_ptr<const Program> materialise(const Graph& graph, Plan plan,
                                           const SessionOptions& options) {
  return Materialiser(graph, std::move(plan), options.optimize).run();
}

}  // namespace tenon::onnx
