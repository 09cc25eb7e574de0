#include "onnx/session/joins.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/tensor/tensor_access.hpp"
#include "tenon/capabilities/rule.hpp"
#include "tenon/ops/movement.hpp"

namespace tenon::onnx {
namespace {

using detail::TensorAccess;

/// Whether it is one step, which is as fast with gaps between the pixels of its result.
bool writes_images(const Instruction& instruction) {
  const std::string& op = instruction.origin.op;
  const auto has = [&](std::string_view part) { return op.find(part) != std::string::npos; };
  const bool has_view = has("+Reshape") || has("+Transpose") || has("+Flatten") || has("queeze");
  return instruction.outputs.size() == 1 && !has_view &&
         (op.starts_with("Conv") || op == "Resize" || op == "MaxPool" || op == "AveragePool");
}

/// Of an image of floats, or else 0.
std::int64_t channels_of(const Type& type) {
  const bool is_image = type.kind == ValueKind::Tensor && dtypes::floats.contains(type.dtype) &&
                        type.shape && type.shape->size() > 2 && (*type.shape)[1].is_number();
  return is_image ? (*type.shape)[1].number() : 0;
}

}  // namespace

void mark_joins(Routine& main, std::span<const Type> types, std::span<const std::size_t> uses) {
  std::unordered_map<ValueId, tracing::Origin*> layers;
  for (Instruction& instruction : main.instructions) {
    if (writes_images(instruction)) layers.emplace(instruction.outputs[0], &instruction.origin);
    if (instruction.origin.op != "Concat" || instruction.origin.output_rank ||
        instruction.outputs[0] == omitted)
      continue;
    const ValueId result = instruction.outputs[0];
    const std::int64_t total = channels_of(types[result]);
    std::int64_t sum = 0;
    for (const ValueId id : instruction.inputs) sum += channels_of(types[id]);
    // Along any other axis, each part has all the channels.
    if (total == 0 || sum != total || instruction.inputs.size() < 2 ||
        std::ranges::any_of(instruction.inputs,
                            [&](ValueId id) { return channels_of(types[id]) == 0; }))
      continue;
    std::int64_t first = 0;
    for (const ValueId id : instruction.inputs) {
      const detail::Range channels{first, channels_of(types[id])};
      first = channels.end();
      if (uses[id] != 1 || !layers.contains(id)) continue;
      layers.at(id)->join = {result, channels, total};
      instruction.origin.join = {result, {0, total}, total};
    }
  }
}

bool complete_join(const Tensor& whole, std::span<const Value* const> parts) {
  std::vector<std::pair<Tensor, Tensor>> copies;
  std::int64_t first = 0;
  for (const Value* value : parts) {
    const Tensor& part = value->tensor();
    const Tensor place = whole.slice(1, {first, first + part.size(1)});
    first += part.size(1);
    if (place.shape() != part.shape() || place.dtype() != part.dtype()) return false;
    if (TensorAccess::storage(part) != TensorAccess::storage(whole)) {
      copies.emplace_back(part, place);
    } else if (TensorAccess::data(part) != TensorAccess::data(place) ||
               part.strides() != place.strides()) {
      return false;
    }
  }
  for (const auto& [part, place] : copies) copy(part, into(place));
  return true;
}

}  // namespace tenon::onnx
