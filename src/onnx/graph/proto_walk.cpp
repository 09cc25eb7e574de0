#include "onnx/graph/proto_walk.hpp"

namespace tenon::onnx {
namespace {

void for_each_inner_node(const std::vector<proto::Attribute>& attributes, NodeVisitor visit) {
  for_each_graph(attributes, [&](const proto::Graph& graph) {
    for (const proto::Node& node : graph.nodes) for_each_node(node, visit);
  });
}

}  // namespace

void for_each_graph(const std::vector<proto::Attribute>& attributes, GraphVisitor visit) {
  for (const proto::Attribute& attribute : attributes) {
    if (const auto* one = std::get_if<proto::Subgraph>(&attribute.content)) visit(one->graph());
    if (const auto* list = std::get_if<std::vector<proto::Subgraph>>(&attribute.content)) {
      for (const proto::Subgraph& each : *list) visit(each.graph());
    }
  }
}

void for_each_node(const proto::Node& node, NodeVisitor visit) {
  visit(node);
  for_each_inner_node(node.attributes, visit);
}

void for_each_node(const proto::Function& function, NodeVisitor visit) {
  for (const proto::Node& node : function.nodes) for_each_node(node, visit);
  for_each_inner_node(function.attributes, visit);
}

void NameSource::avoid(const proto::Graph& graph) {
  for (const auto* values : {&graph.inputs, &graph.outputs, &graph.value_info}) {
    for (const ValueInfo& value : *values) avoid(value.name);
  }
  for (const proto::Initializer& initializer : graph.initializers) avoid(initializer.name);
  avoid(graph.nodes);
}

void NameSource::avoid(const proto::Function& function) {
  for (const std::string& name : function.inputs) avoid(name);
  avoid(function.nodes);
}

void NameSource::avoid(const std::vector<proto::Node>& nodes) {
  for (const proto::Node& node : nodes) {
    for (const std::string& name : node.outputs) avoid(name);
    for_each_graph(node.attributes, [&](const proto::Graph& graph) { avoid(graph); });
  }
}

std::string NameSource::fresh(const std::string& wish) {
  std::string name = wish;
  while (!copies_.emplace(name, 0).second) name = wish + "_" + std::to_string(++copies_[wish]);
  return name;
}

}  // namespace tenon::onnx
