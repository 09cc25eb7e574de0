#include "onnx/graph/graph.hpp"

#include "onnx/graph/blame.hpp"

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
  return describe_node(name_of(node), qualified_type(node), node.opset);
}

std::string qualified_type(const Node& node) {
  return node.domain.empty() ? node.op_type : node.domain + "." + node.op_type;
}

Node without_bodies(const Node& node) {
  return {node.name,    node.op_type,    node.domain, node.opset,   node.inputs,
          node.outputs, node.attributes, {},          node.captures};
}

const proto::Constant* literal_of(const Node& node) {
  if (node.op_type != "Constant" || !node.domain.empty() || node.attributes.size() != 1)
    return nullptr;
  const auto& [name, content] = node.attributes[0];
  return name == "value" ? std::get_if<proto::Constant>(content) : nullptr;
}

}  // namespace tenon::onnx
