// The second half of making a session.
#include "onnx/session/program.hpp"

#include <algorithm>
#include <map>

#include "core/memory/expendable_pages.hpp"
#include "core/parallel/stop.hpp"
#include "core/tensor/tensor_access.hpp"
#include "io/file.hpp"
#include "onnx/format/weight_files.hpp"
#include "onnx/graph/blame.hpp"
#include "onnx/session/joins.hpp"

namespace tenon::onnx {
namespace {

/// Work that fails in a branch is left for the run that takes the branch, if one ever does.
bool attempt(bool may_never_run, detail::FunctionRef<void()> work) {
  try {
    within_memory(work);
    return true;
  } catch (const Error& error) {
    if (!may_never_run || error.code() == ErrorCode::Cancelled) throw;
    return false;
  }
}

/// Whether the node only views its first input, or moves it as bytes.
bool only_rearranges(const Instruction& instruction) {
  constexpr std::array<std::string_view, 8> operators{
      "Flatten", "Identity", "Reshape", "Slice", "Split", "Squeeze", "Transpose", "Unsqueeze"};
  return std::ranges::find(operators, instruction.origin.op) != operators.end();
}

/// A way to pack that has no state, so that nodes can share what it gives for a constant.
using PlainPacker = std::optional<detail::Weights> (*)(const Tensor&);

/// While the result lives, a packer frees the pages of the tensor as it passes them, so that a
/// large weight is never held twice. Null if another tensor or library sees that memory.
std::shared_ptr<void> last_reading(const Tensor& tensor) {
  const std::shared_ptr<detail::Storage>& storage = detail::TensorAccess::storage(tensor);
  if (storage.use_count() != 1 || storage->is_borrowed()) return nullptr;
  std::byte* start = detail::TensorAccess::data(tensor);
  detail::add_expendable(start, detail::layout_of(tensor).extent().end);
  return {start, detail::remove_expendable};
}

class Materialiser {
 public:
  Materialiser(const Graph& graph, Plan plan, MaterialiseOptions options)
      : graph_(graph),
        plan_(std::move(plan)),
        options_(std::move(options)),
        consumers_(plan_.count_uses()),
        strings_(options_.strings != nullptr ? *options_.strings : program_->strings) {}

  std::unique_ptr<const Program> run() {
    const StringPool::Scope scope(strings_);
    program_->constants.resize(plan_.types.size());
    program_->has_strings = plan_.has_strings();
    program_->main = routine_of(plan_.main, false);
    schedule_releases(*program_);
    for (const ValueId output : plan_.main.outputs) {
      program_->output_names.push_back(graph_.name_of(output));
      program_->output_types.push_back(plan_.types[output]);
    }
    mark_outputs(program_->main);
    if (options_.packs) mark_joins(program_->main, plan_.types, consumers_);
    const auto is_tensor = [&](ValueId id) { return plan_.types[id].is_tensor(); };
    program_->takes_tensors = std::ranges::all_of(plan_.main.inputs, is_tensor);
    return std::move(program_);
  }

 private:
  void mark_outputs(Routine& main) const {
    std::vector<bool> is_output(plan_.types.size());
    for (const ValueId output : main.outputs) is_output[output] = true;
    for (Instruction& instruction : main.instructions) {
      const ValueId result = instruction.outputs.empty() ? omitted : instruction.outputs[0];
      if (result != omitted && is_output[result] && plan_.types[result].shape)
        instruction.origin.output_rank = plan_.types[result].shape->size();
    }
  }

  /// Null if the value is not constant.
  const Value* constant(ValueId id) {
    if (id == omitted) return nullptr;
    std::unique_ptr<Value>& value = program_->constants[id];
    if (!value && plan_.is_initialized[id]) read(id, *graph_.values[id].initializer);
    return value.get();
  }

  /// It is not aligned until a node needs that, since most weights are only packed.
  void read(ValueId id, const proto::Constant& constant) {
    program_->constants[id] =
        std::make_unique<Value>(strings_.intern(proto::unaligned_value(constant)));
    if (const auto found = options_.expendable.find(&constant); found != options_.expendable.end())
      **found = proto::Constant(constant.info(), {});
  }

  void align(ValueId id) {
    const Value* value = constant(id);
    if (value != nullptr && value->kind() == ValueKind::Tensor)
      *program_->constants[id] = detail::aligned(value->tensor());
  }

  Routine routine_of(PlannedSubgraph& block, bool may_never_run) {
    Routine routine{block.inputs, block.outputs, {}, {}};
    for (PlannedNode& planned : block.nodes) {
      detail::check_stop();
      const Node& node = *planned.node;
      if (planned.is_folded && read_literal(node, may_never_run)) {
        // Its kernel holds the constant too.
        planned.kernel = {};
        continue;
      }
      const std::string op = qualified_type(node);
      Instruction instruction{
          .origin = {graph_.name_of(node), op, describe_node(graph_.name_of(node), op, node.opset)},
          .kernel = std::move(planned.kernel),
          .inputs = node.inputs,
          .outputs = node.outputs,
          .captures = node.captures,
          .row_role = std::move(planned.row_role)};
      instruction.outputs.resize(planned.facts.outputs.size(), omitted);
      blaming([&] { return instruction.origin.text; },
              [&] {
                if (planned.facts.prepare) instruction.kernel = planned.facts.prepare(strings_);
                if (options_.packs && !planned.is_folded)
                  pack_constants(planned, instruction, may_never_run);
                read_constants(instruction, planned.is_folded && only_rearranges(instruction)
                                                ? 0
                                                : planned.facts.unaligned_input);
                for (PlannedSubgraph& body : planned.bodies)
                  instruction.bodies.push_back(routine_of(body, true));
              });
      const bool is_folded = planned.is_folded && fold(instruction, may_never_run);
      if (planned.is_folded && !is_folded) read_constants(instruction, std::nullopt);
      // A constant goes once all its consumers have folded or packed it.
      for (std::size_t index = 0; index < node.inputs.size(); ++index) {
        const ValueId input = node.inputs[index];
        const bool is_used_up = is_folded || instruction.inputs[index] == omitted;
        if (input != omitted && is_used_up && --consumers_[input] == 0)
          program_->constants[input].reset();
      }
      if (!is_folded) routine.instructions.push_back(std::move(instruction));
    }
    for (const ValueId output : block.outputs) align(output);
    return routine;
  }

  void pack_constants(const PlannedNode& planned, Instruction& instruction, bool may_never_run) {
    std::vector<ValueId>& inputs = instruction.inputs;
    for (const NodeFacts::Packing& packing : planned.facts.packings) {
      if (packing.input >= inputs.size() || inputs[packing.input] == omitted) continue;
      std::vector<std::size_t> places = packing.companions;
      places.insert(places.begin(), packing.input);
      std::vector<ValueId> ids;
      ids.reserve(places.size());
      for (const std::size_t place : places)
        ids.push_back(place < inputs.size() ? inputs[place] : omitted);
      std::optional<detail::Weights> packed;
      attempt(may_never_run, [&] { packed = pack(packing, ids); });
      if (!packed) continue;
      instruction.packed.resize(inputs.size());
      instruction.packed[packing.input] = std::move(packed);
      for (const std::size_t place : places) {
        if (place >= inputs.size() || inputs[place] == omitted) continue;
        const ValueId id = std::exchange(inputs[place], omitted);
        if (program_->constants[id]) detail::release_pages(program_->constants[id]->tensor());
      }
    }
  }

  /// The weight and its companions, packed. Nothing unless all that are present are constant.
  std::optional<detail::Weights> pack(const NodeFacts::Packing& packing,
                                      std::span<const ValueId> ids) {
    const ValueId id = ids[0];
    const bool is_last_use = consumers_[id] == 1;
    if (packing.pack_unread != nullptr && is_last_use && plan_.is_initialized[id] &&
        !program_->constants[id]) {
      const auto unread = unread_tensor(*graph_.values[id].initializer);
      if (auto packed = unread ? packing.pack_unread(*unread) : std::nullopt) return packed;
    }
    if (constant(id) == nullptr) return std::nullopt;
    if (packing.pack_together) {
      std::vector<std::optional<Tensor>> tensors;
      for (const ValueId part : ids) {
        const Value* value = constant(part);
        if (value == nullptr && part != omitted) return std::nullopt;
        tensors.push_back(value == nullptr ? std::nullopt : std::optional(value->tensor()));
      }
      return packing.pack_together(tensors);
    }
    const Tensor& tensor = constant(id)->tensor();
    const PlainPacker* plain = packing.pack.target<PlainPacker>();
    if (plain == nullptr) return packing.pack(tensor);
    std::optional<detail::Weights>& shared =
        packed_[{id, reinterpret_cast<std::uintptr_t>(*plain)}];
    if (shared) return shared;
    const std::shared_ptr<void> reading = is_last_use ? last_reading(tensor) : nullptr;
    shared = packing.pack(tensor);
    return shared;
  }

  bool read_literal(const Node& node, bool may_never_run) {
    const proto::Constant* literal = literal_of(node);
    if (literal == nullptr || node.outputs.size() != 1 || node.outputs[0] == omitted) return false;
    return blaming(
        [&] { return graph_.describe(node); },
        [&] { return attempt(may_never_run, [&] { read(node.outputs[0], *literal); }); });
  }

  void read_constants(const Instruction& instruction, std::optional<std::size_t> unaligned) {
    for (std::size_t index = 0; index < instruction.inputs.size(); ++index) {
      constant(instruction.inputs[index]);
      if (unaligned != index) align(instruction.inputs[index]);
    }
  }

  bool fold(const Instruction& instruction, bool may_never_run) {
    const auto is_constant = [&](ValueId id) { return constant(id) != nullptr; };
    if (!std::ranges::all_of(without_omitted(instruction.inputs), is_constant)) return false;
    return attempt(may_never_run, [&] {
      Observer unobserved;
      program_->execute(instruction, program_->constants, strings_, unobserved);
    });
  }

  const Graph& graph_;
  Plan plan_;
  MaterialiseOptions options_;
  /// How many nodes, and outputs of graphs, still read each value.
  std::vector<std::size_t> consumers_;
  /// By the constant and its `PlainPacker`.
  std::map<std::pair<ValueId, std::uintptr_t>, std::optional<detail::Weights>> packed_;
  std::unique_ptr<Program> program_ = std::make_unique<Program>();
  StringPool& strings_;
};

}  // namespace

std::unique_ptr<const Program> materialise(const Graph& graph, Plan plan,
                                           MaterialiseOptions options) {
  return Materialiser(graph, std::move(plan), std::move(options)).run();
}

}  // namespace tenon::onnx
