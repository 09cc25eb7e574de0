#include "onnx/graph/graph.hpp"

#include <fmt/ranges.h>

#include "core/fail.hpp"

namespace tenon::onnx {

const std::string& Graph::name_of(const Node& node) const {
  const bool has_output = !node.outputs.empty() && node.outputs[0] != omitted;
  return node.name.empty() && has_output ? name_of(node.outputs[0]) : node.name;
}

std::vector<ValueInfo> Graph::declarations(const std::vector<ValueId>& ids) const {
  std::vector<ValueInfo> declared;
  declared.reserve(ids.size());
  for (const ValueId id : ids) declared.push_back(values[id].declared);
  return declared;
}

std::string Graph::describe(const Node& node) const {
  return fmt::format("node {} ({}, opset {})", detail::quoted(name_of(node)),
                     detail::escaped(qualified_type(node)), node.opset);
}

std::string qualified_type(const Node& node) {
  return node.domain.empty() ? node.op_type : node.domain + "." + node.op_type;
}

std::string to_string(const ValueInfo& value) {
  const std::string_view dtype = value.dtype ? to_string(*value.dtype) : "?";
  if (!value.shape) return fmt::format("{}[...]", dtype);
  std::vector<std::string> sizes;
  for (const Dimension& dimension : *value.shape) {
    const std::string name = dimension.name.empty() ? "?" : detail::escaped(dimension.name);
    sizes.push_back(dimension.size ? std::to_string(*dimension.size) : name);
  }
  return fmt::format("{}[{}]", dtype, fmt::join(sizes, ", "));
}

}  // namespace tenon::onnx
