#include "tenon/onnx/model.hpp"

#include "onnx/format/model_proto.hpp"
#include "onnx/passes/inline.hpp"

namespace tenon::onnx {

Model::Model(proto::Model definition) {
  detail::within(nullptr, [&] {
    definition_ = std::make_shared<const proto::Model>(std::move(definition));
    graph_ = std::make_shared<const Graph>(inline_model(*definition_));
  });
}

Model Model::load(const std::filesystem::path& path) {
  return detail::parse_file(path, detail::Format::Protobuf, [&](const detail::SharedBytes& bytes) {
    return Model(parse_model_proto(bytes, std::filesystem::absolute(path).parent_path()));
  });
}

Model Model::from_bytes(std::span<const std::byte> bytes) {
  return detail::within_memory([&] {
    const auto copy = std::make_shared<const std::string>(
        reinterpret_cast<const char*>(bytes.data()), bytes.size());
    return detail::parse_bytes(
        {*copy, copy}, detail::Format::Protobuf,
        [](const detail::SharedBytes& own) { return Model(parse_model_proto(own, std::nullopt)); });
  });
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
