#include "trace/node_cache.hpp"

#include <algorithm>
#include <cstring>

namespace tenon::onnx {
namespace {

using namespace detail;

constexpr std::size_t most_inputs = 32;
/// Arithmetic on shapes gives new constants in each run, so those are compared by their values.
constexpr std::size_t most_compared_bytes = 256;

bool are_same_constant(const Tensor& first, const Tensor& second) {
  if (TensorAccess::data(first) == TensorAccess::data(second)) return true;
  const std::size_t bytes = first.nbytes();
  if (bytes > most_compared_bytes || !first.is_contiguous()) return false;
  return bytes == 0 ||
         std::memcmp(TensorAccess::data(first), TensorAccess::data(second), bytes) == 0;
}

}  // namespace

bool NodePlanEntry::can_take(const Inputs& inputs) {
  if (inputs.size() > most_inputs) return false;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    if (!inputs.has(index)) continue;
    if (inputs.value(index).kind() != ValueKind::Tensor) return false;
    const int slot = slot_of(inputs[index]);
    for (std::size_t other = 0; other < index && slot != Storage::no_slot; ++other) {
      if (inputs.has(other) && slot_of(inputs[other]) == slot) return false;
    }
  }
  return true;
}

NodePlanEntry::NodePlanEntry(const Inputs& inputs) : inputs_(inputs.size()) {
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    slots_.push_back(inputs.has(index) ? slot_of(inputs[index]) : Storage::no_slot);
    if (inputs.has(index)) inputs_[index] = refer_to(inputs[index]);
  }
}

NodePlanEntry::Reference NodePlanEntry::refer_to(const Tensor& tensor) const {
  if (!varies(tensor)) return {.constant = tensor, .layout = layout_of(tensor)};
  const auto source = std::ranges::find(slots_, slot_of(tensor)) - slots_.begin();
  return {std::nullopt, static_cast<std::size_t>(source), offset_of(tensor), layout_of(tensor)};
}

void NodePlanEntry::note_value(const Tensor& value) {
  values_.push_back(layout_of(value));
  slots_.push_back(slot_of(value));
}

void NodePlanEntry::note_step(SharedStep step, std::span<const Tensor> inputs,
                              std::span<const Tensor> outputs) {
  Call& call = steps_.emplace_back(Call{std::move(step), {}, inputs.size()});
  for (const Tensor& input : inputs) call.operands.push_back(refer_to(input));
  for (const Tensor& output : outputs) call.operands.push_back(refer_to(output));
}

bool NodePlanEntry::note_results(std::span<const Value> outputs) {
  for (const Value& output : outputs) {
    if (output.has_value() && output.kind() != ValueKind::Tensor) return false;
    outputs_.push_back(output.has_value() ? std::optional(refer_to(output.tensor()))
                                          : std::nullopt);
  }
  return true;
}

bool NodePlanEntry::is_like(const Reference& known, const Tensor& tensor) {
  if (!describes(known.layout, tensor) || known.constant.has_value() == varies(tensor))
    return false;
  return known.constant ? are_same_constant(*known.constant, tensor)
                        : known.offset == offset_of(tensor);
}

bool NodePlanEntry::matches(const Inputs& inputs) const {
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    if (inputs_[index] && !is_like(*inputs_[index], inputs[index])) return false;
  }
  return true;
}

void NodePlanEntry::repeat(const Instruction& instruction, const Inputs& inputs,
                           std::span<Value> outputs, SegmentBuilder& builder) const {
  std::vector<Tensor> values;
  values.reserve(values_.size());
  for (const Layout& layout : values_) values.push_back(builder.new_value(layout));
  const auto resolve = [&](const Reference& reference) {
    if (reference.constant) return *reference.constant;
    const Tensor& source = reference.source < inputs.size()
                               ? inputs[reference.source]
                               : values[reference.source - inputs.size()];
    return TensorAccess::view(source, reference.layout, reference.offset - offset_of(source));
  };
  std::vector<Tensor> operands;
  for (const Call& call : steps_) {
    operands.clear();
    operands.reserve(call.operands.size());
    for (const Reference& operand : call.operands) operands.push_back(resolve(operand));
    builder.add(call.step, &instruction, std::span(operands).first(call.input_count),
                std::span(operands).subspan(call.input_count));
  }
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    if (outputs_[index]) outputs[index] = resolve(*outputs_[index]);
  }
}

}  // namespace tenon::onnx
