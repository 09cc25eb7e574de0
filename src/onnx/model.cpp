#include "tenon/onnx/model.hpp"

#include "onnx/format/model_proto.hpp"
#include "onnx/passes/order.hpp"

namespace tenon::onnx {
namespace {

std::shared_ptr<const Graph> read_graph(const detail::SharedBytes& bytes,
                                        std::optional<std::filesystem::path> folder) {
  auto graph = std::make_shared<Graph>(parse_model_proto(bytes, std::move(folder)));
  order_nodes(*graph);
  return graph;
}

}  // namespace

Model Model::load(const std::filesystem::path& path) {
  return Model(detail::parse_file(path, [&](const detail::SharedBytes& bytes) {
    return read_graph(bytes, std::filesystem::absolute(path).parent_path());
  }));
}

Model Model::from_bytes(std::span<const std::byte> bytes) {
  const auto copy = std::make_shared<const std::string>(reinterpret_cast<const char*>(bytes.data()),
                                                        bytes.size());
  return Model(read_graph({*copy, copy}, std::nullopt));
}

std::vector<ValueInfo> Model::inputs() const {
  return graph_->declarations(graph_->inputs);
}

std::vector<ValueInfo> Model::outputs() const {
  return graph_->declarations(graph_->outputs);
}

const Graph& graph_of(const Model& model) {
  return *model.graph_;
}

}  // namespace tenon::onnx
