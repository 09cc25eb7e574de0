// Fixing what a model leaves to its caller.
#include <unordered_set>

#include "core/fail.hpp"
#include "onnx/session/feed.hpp"
#include "onnx/session/value_names.hpp"

namespace tenon::onnx {
namespace {

using detail::reject;

/// Returns whether any size had that name.
bool fix_size(std::vector<ValueInfo>& values, const std::string& name, std::int64_t size) {
  bool is_found = false;
  for (ValueInfo& value : values) {
    is_found |= fix_size(value.parts, name, size);
    if (!value.shape) continue;
    for (Dimension& dimension : *value.shape) {
      if (dimension.size || dimension.name != name) continue;
      dimension = {.size = size};
      is_found = true;
    }
  }
  return is_found;
}

void fix_dimension(proto::Graph& graph, const std::string& name, std::int64_t size) {
  if (size < 0) reject("dimension {}: a size cannot be {}", detail::quoted(name), size);
  if (name.empty() || !fix_size(graph.inputs, name, size))
    reject("dimension {}: no input has an open size of that name", detail::quoted(name));
  fix_size(graph.outputs, name, size);
  fix_size(graph.value_info, name, size);
}

proto::Constant constant_of(const NamedValue& named) {
  if (named.value.kind() == ValueKind::Strings) return named.value.strings();
  if (named.value.kind() == ValueKind::Tensor) return named.value.tensor().clone();
  reject("input {}: only a tensor can be made constant, not {}", detail::quoted(named.name),
         to_string(info_of(named.value)));
}

void fix_inputs(proto::Graph& graph, const std::vector<NamedValue>& constants) {
  const std::vector<const Value*> given = find_inputs(graph.inputs, constants);
  for (std::size_t index = 0; index < given.size(); ++index) {
    const ValueInfo& input = graph.inputs[index];
    if (given[index] != nullptr && input.kind == ValueKind::Optional)
      reject("input {}: an optional cannot be made constant", detail::quoted(input.name));
  }
  std::unordered_set<std::string_view> names;
  for (const NamedValue& named : constants) names.insert(named.name);
  const auto is_fixed = [&](const auto& value) { return names.contains(value.name); };
  std::erase_if(graph.inputs, is_fixed);
  std::erase_if(graph.initializers, is_fixed);
  for (const NamedValue& named : constants)
    graph.initializers.push_back({named.name, constant_of(named)});
}

Model with_fixed_inputs(Model model, const SessionOptions& options) {
  if (options.dimensions.empty() && options.constants.empty()) return model;
  proto::Model definition = model.definition();
  for (const auto& [name, size] : options.dimensions) fix_dimension(definition.graph, name, size);
  fix_inputs(definition.graph, options.constants);
  return Model(std::move(definition));
}

}  // namespace

Model specialised(Model model, const SessionOptions& options) {
  model = with_fixed_inputs(std::move(model), options);
  if (options.values.empty()) return model;
  const std::vector<ValueId> outputs = further_outputs(graph_of(model), options.values);
  return ModelAccess::with_outputs(std::move(model), outputs);
}

}  // namespace tenon::onnx
