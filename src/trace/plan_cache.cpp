#include "trace/plan_cache.hpp"

#include <cstring>

namespace tenon::tracing {
namespace {

using namespace detail;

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

bool CacheEntry::can_take(NodeTensors inputs) {
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    if (inputs[index] == nullptr) continue;
    const int slot = slot_of(*inputs[index]);
    for (std::size_t other = 0; other < index && slot != Storage::no_slot; ++other) {
      if (inputs[other] != nullptr && slot_of(*inputs[other]) == slot) return false;
    }
  }
  return true;
}

CacheEntry::CacheEntry(NodeTensors inputs) : inputs_(inputs.size()) {
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    slots_.push_back(inputs[index] != nullptr ? slot_of(*inputs[index]) : Storage::no_slot);
    if (inputs[index] != nullptr) inputs_[index] = refer_to(*inputs[index]);
  }
}

CacheEntry::Reference CacheEntry::refer_to(const Tensor& tensor) const {
  if (!varies(tensor)) return {.constant = tensor, .layout = layout_of(tensor)};
  const auto source = std::ranges::find(slots_, slot_of(tensor)) - slots_.begin();
  return {std::nullopt, static_cast<std::size_t>(source), offset_of(tensor), layout_of(tensor)};
}

void CacheEntry::note_value(const Tensor& value) {
  values_.push_back(layout_of(value));
  slots_.push_back(slot_of(value));
}

void CacheEntry::note_step(SharedStep step, std::span<const Tensor> inputs,
                           std::span<const Tensor> outputs) {
  Call& call = steps_.emplace_back(Call{std::move(step), {}, inputs.size()});
  for (const Tensor& input : inputs) call.operands.push_back(refer_to(input));
  for (const Tensor& output : outputs) call.operands.push_back(refer_to(output));
}

void CacheEntry::note_results(NodeTensors outputs) {
  for (const Tensor* output : outputs)
    outputs_.push_back(output != nullptr ? std::optional(refer_to(*output)) : std::nullopt);
}

bool CacheEntry::is_like(const Reference& known, const Tensor& tensor) {
  if (!describes(known.layout, tensor) || known.constant.has_value() == varies(tensor))
    return false;
  return known.constant ? are_same_constant(*known.constant, tensor)
                        : known.offset == offset_of(tensor);
}

bool CacheEntry::matches(NodeTensors inputs) const {
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    if (inputs_[index] && !is_like(*inputs_[index], *inputs[index])) return false;
  }
  return true;
}

void CacheEntry::repeat(const Origin* origin, NodeTensors inputs, Observer::OutputSetter set_output,
                        SegmentBuilder& builder) const {
  std::vector<Tensor> values;
  values.reserve(values_.size());
  for (const Layout& layout : values_) values.push_back(builder.new_value(layout));
  const auto resolve = [&](const Reference& reference) {
    if (reference.constant) return *reference.constant;
    const Tensor& source = reference.source < inputs.size()
                               ? *inputs[reference.source]
                               : values[reference.source - inputs.size()];
    return TensorAccess::view(source, reference.layout, reference.offset - offset_of(source));
  };
  std::vector<Tensor> operands;
  for (const Call& call : steps_) {
    operands.clear();
    operands.reserve(call.operands.size());
    for (const Reference& operand : call.operands) operands.push_back(resolve(operand));
    builder.add(call.step, origin, std::span(operands).first(call.input_count),
                std::span(operands).subspan(call.input_count));
  }
  for (std::size_t index = 0; index < outputs_.size(); ++index) {
    if (outputs_[index]) set_output(index, resolve(*outputs_[index]));
  }
}

}  // namespace tenon::tracing
