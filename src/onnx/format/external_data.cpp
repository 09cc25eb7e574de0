#include "onnx/format/external_data.hpp"

#include <charconv>

namespace tenon::onnx {
namespace {

using detail::malformed;

std::uint64_t parse_count(std::string_view key, std::string_view text) {
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || end != text.end()) {
    malformed("the external {} {} is not a count of bytes", key, detail::quoted(text));
  }
  return count;
}

}  // namespace

void ExternalReference::set(std::string_view key, std::string_view value) {
  if (key == "offset") offset = parse_count(key, value);
  if (key == "length") length = parse_count(key, value);
  if (key != "location") return;
  // The check is on the text alone, since a hub cache makes every file a link to somewhere else.
  const std::filesystem::path path = std::filesystem::path(value).lexically_normal();
  if (path.empty() || path.is_absolute() || *path.begin() == ".." ||
      value.find('\0') != std::string_view::npos) {
    malformed("the external data {} is not inside the model's folder", detail::quoted(value));
  }
  location = path.native();
}

detail::SharedBytes ExternalData::read(const ExternalReference& reference, std::size_t size) {
  if (!folder_) {
    detail::reject("its data is in the file {}: load the model from a path, not from bytes",
                   detail::quoted(reference.location));
  }
  const std::scoped_lock lock(mutex_);
  detail::SharedBytes& file = files_[reference.location];
  if (!file.owner) file = detail::map_file(*folder_ / reference.location);
  const std::uint64_t length = reference.length.value_or(size);
  if (reference.offset > file.view.size() || length > file.view.size() - reference.offset) {
    malformed("{} is cut off: it has {} bytes, and {} are needed from offset {}",
              detail::quoted(reference.location), file.view.size(), length, reference.offset);
  }
  return file.part(file.view.substr(reference.offset, length));
}

}  // namespace tenon::onnx
