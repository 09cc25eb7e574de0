#include "onnx/partition/label.hpp"

#include <fmt/ranges.h>

#include <iterator>
#include <sstream>

#include "core/fail.hpp"

namespace tenon::onnx {
namespace {

constexpr std::string_view format_version = "1";

std::string key_for(std::string_view field) {
  return fmt::format("tenon.partition.{}", field);
}

const std::string& text_of(const proto::Model& model, std::string_view field) {
  const auto found = model.metadata.find(key_for(field));
  if (found == model.metadata.end())
    detail::malformed("it is not a part of a model: it lacks {}", key_for(field));
  return found->second;
}

std::vector<std::size_t> numbers_of(const proto::Model& model, std::string_view field) {
  std::istringstream text(text_of(model, field));
  std::vector<std::size_t> numbers{std::istream_iterator<std::size_t>(text), {}};
  if (!text.eof()) detail::malformed("its {} must hold numbers", key_for(field));
  return numbers;
}

std::size_t number_of(const proto::Model& model, std::string_view field) {
  const std::vector<std::size_t> numbers = numbers_of(model, field);
  if (numbers.size() != 1) detail::malformed("its {} must be one number", key_for(field));
  return numbers[0];
}

}  // namespace

PartLabel PartLabel::of(const proto::Model& model) {
  if (const std::string& version = text_of(model, "version"); version != format_version) {
    detail::fail(ErrorCode::Unsupported,
                 "it is a part of version {}, and this tenon reads version {}",
                 detail::quoted(version), format_version);
  }
  PartLabel label{text_of(model, "id"), number_of(model, "part"), number_of(model, "parts"),
                  numbers_of(model, "outputs")};
  if (label.outputs.size() > model.graph.outputs.size())
    detail::malformed("its {} lists more outputs than it has", key_for("outputs"));
  return label;
}

void PartLabel::attach_to(proto::Model& model) const {
  model.metadata[key_for("version")] = format_version;
  model.metadata[key_for("id")] = id;
  model.metadata[key_for("part")] = std::to_string(part);
  model.metadata[key_for("parts")] = std::to_string(parts);
  model.metadata[key_for("outputs")] = fmt::to_string(fmt::join(outputs, " "));
}

std::filesystem::path part_path(const std::filesystem::path& folder, std::size_t part) {
  return folder / fmt::format("part_{}.onnx", part);
}

}  // namespace tenon::onnx
