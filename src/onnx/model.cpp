#include "tenon/onnx/model.hpp"

#include "onnx/format/model_proto.hpp"
#include "onnx/passes/inline.hpp"

namespace tenon::onnx {

Model::Model(proto::Model definition)
    : definition_(std::make_shared<const proto::Model>(std::move(definition))),
      graph_(std::make_shared<const Graph>(inline_model(*definition_))) {}

Model Model::load(const std::filesystem::path& path) {
  return detail::parse_file(path, [&](const detail::SharedBytes& bytes) {
    return Model(parse_model_proto(bytes, std::filesystem::absolute(path).parent_path()));
  });
}

Model Model::from_bytes(std::span<const std::byte> bytes) {
  const auto copy = std::make_shared<const std::string>(reinterpret_cast<const char*>(bytes.data()),
                                                        bytes.size());
  return Model(parse_model_proto({*copy, copy}, std::nullopt));
}

void Model::save(const std::filesystem::path& path, const SaveOptions& options) const {
  save_model_proto(*definition_, path, options);
}

std::vector<ValueInfo> Model::inputs() const {
  return graph_->declarations(graph_->main.inputs);
}
std::vector<ValueInfo> Model::optional_inputs() const {
  return graph_->declarations(graph_->optional_inputs);
}
std::vector<ValueInfo> Model::outputs() const {
  return graph_->declarations(graph_->main.outputs);
}

const Graph& graph_of(const Model& model) {
  return *model.graph_;
}

}  // namespace tenon::onnx
