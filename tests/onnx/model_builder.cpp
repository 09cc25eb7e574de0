#include "model_builder.hpp"

namespace tenon::test {

ModelBuilder& ModelBuilder::input(const std::string& name, DType dtype) {
  graph_.inputs.push_back({name, dtype});
  return *this;
}

ModelBuilder& ModelBuilder::constant(const std::string& name, const Tensor& tensor) {
  graph_.initializers.push_back({name, tensor});
  return *this;
}

ModelBuilder& ModelBuilder::node(const std::string& op, const std::vector<std::string>& inputs,
                                 const std::string& output) {
  graph_.nodes.push_back({op, inputs, {output}});
  return *this;
}

ModelBuilder& ModelBuilder::branch(const std::string& condition, onnx::proto::Node then,
                                   onnx::proto::Node otherwise, const std::string& output) {
  const auto body = [&](onnx::proto::Node node, const std::string& name) {
    node.outputs = {output + "/" + name};
    return onnx::proto::Attribute{
        name, onnx::proto::Graph{.outputs = {{.name = node.outputs[0]}}, .nodes = {node}}};
  };
  graph_.nodes.push_back(
      {"If",
       {condition},
       {output},
       {body(std::move(then), "then_branch"), body(std::move(otherwise), "else_branch")}});
  return *this;
}

ModelBuilder& ModelBuilder::output(const std::string& name) {
  graph_.outputs.push_back({name});
  return *this;
}

onnx::Model ModelBuilder::build() const {
  return onnx::Model({.graph = graph_});
}

}  // namespace tenon::test
