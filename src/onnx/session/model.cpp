#include "tenon/onnx/model.hpp"

#include "io/file_reader.hpp"
#include "onnx/format/model_proto.hpp"
#include "onnx/format/weight_files.hpp"
#include "onnx/functions/functions.hpp"

namespace tenon::onnx {

using detail::FileReader;

Model::Model(proto::Model definition) {
  detail::within(nullptr, [&] {
    definition_ = std::make_shared<proto::Model>(std::move(definition));
    graph_ = std::make_shared<const Graph>(inline_model(*definition_));
  });
}

Model::Model(proto::Model definition, const std::shared_ptr<WeightFiles>& files,
             WeightAccess access)
    : Model(std::move(definition)) {
  paths_ = std::make_shared<const std::vector<std::filesystem::path>>(files->paths());
  if (access == WeightAccess::Copy) files->read_all();
  if (access == WeightAccess::Lazy) files_ = files;
}

Model Model::load(const std::filesystem::path& path, const LoadOptions& options) {
  const auto parse = [&](const FileReader& contents) {
    std::optional<ModelSkeleton> skeleton;
    if (contents.file()) skeleton.emplace(contents.file());
    const detail::SharedBytes bytes =
        skeleton ? skeleton->bytes() : contents.bytes(0, contents.size());
    const auto files = std::make_shared<WeightFiles>(path, options, std::move(skeleton));
    return Model(parse_model_proto(bytes, *files), files, options.weights);
  };
  return detail::parse_file(path, {.mmap = options.weights == WeightAccess::Map},
                            detail::Format::Protobuf, parse);
}

std::vector<std::filesystem::path> Model::files() const {
  return paths_ ? *paths_ : std::vector<std::filesystem::path>();
}

Model Model::from_bytes(std::span<const std::byte> bytes, const LoadOptions& options) {
  return detail::within_memory([&] {
    const auto copy = std::make_shared<const std::string>(
        reinterpret_cast<const char*>(bytes.data()), bytes.size());
    const detail::SharedBytes own{*copy, copy};
    const auto files = std::make_shared<WeightFiles>(options);
    return detail::parse_contents(
        FileReader(own), detail::Format::Protobuf, [&](const FileReader& /*contents*/) {
          return Model(parse_model_proto(own, *files), files, options.weights);
        });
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

Model ModelAccess::with_outputs(Model model, const std::vector<ValueId>& outputs) {
  const auto graph = std::make_shared<Graph>(*model.graph_);
  graph->main.outputs.insert(graph->main.outputs.end(), outputs.begin(), outputs.end());
  model.graph_ = graph;
  return model;
}

void ModelAccess::detach_from_files(const Model& model) {
  if (model.files_) model.files_->read_all();
}

ConstantSet ModelAccess::private_constants(const Model& model) {
  ConstantSet constants;
  if (model.definition_.use_count() != 1) return constants;
  proto::Graph& graph = model.definition_->graph;
  for (proto::Initializer& initializer : graph.initializers)
    constants.insert(&initializer.constant);
  for (proto::Node& node : graph.nodes) {
    for (proto::Attribute& attribute : node.attributes) {
      if (auto* literal = std::get_if<proto::Constant>(&attribute.content))
        constants.insert(literal);
    }
  }
  return constants;
}

}  // namespace tenon::onnx
