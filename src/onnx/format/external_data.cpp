#include "onnx/format/external_data.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "core/memory/allocator.hpp"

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
  const std::filesystem::path path = std::filesystem::path(value).lexically_normal();
  if (path.empty() || path.is_absolute() || *path.begin() == ".." ||
      value.find('\0') != std::string_view::npos) {
    malformed("the external data {} is not inside the model's folder", detail::quoted(value));
  }
  location = path.native();
}

std::filesystem::path locate(const ExternalReference& reference,
                             const std::filesystem::path& model) {
  const auto resolved = [](const std::filesystem::path& path) {
    std::error_code failure;
    std::filesystem::path real = std::filesystem::canonical(path, failure);
    if (failure) {
      detail::fail(ErrorCode::Io, "cannot open {}: {}", detail::quoted_path(path),
                   failure.message());
    }
    return real;
  };
  std::filesystem::path real = resolved(model.parent_path() / reference.location);
  const auto lies_under = [&](const std::filesystem::path& folder) {
    return std::ranges::mismatch(folder, real).in1 == folder.end();
  };
  if (!lies_under(resolved(model.parent_path())) && !lies_under(resolved(model).parent_path())) {
    malformed("the external data {} is a link that leads out of the model's folder; copy it there",
              detail::quoted(reference.location));
  }
  return real;
}

ExternalDataWriter::ExternalDataWriter(const std::filesystem::path& model)
    : path_(model.native() + ".data") {
  std::error_code ignored;
  for (int copy = 2; std::filesystem::exists(path_, ignored); ++copy)
    path_ = fmt::format("{}.{}.data", model.native(), copy);
}

std::map<std::string, std::string> ExternalDataWriter::add(detail::SharedBytes bytes) {
  static constexpr std::array<char, detail::buffer_alignment> zeros{};
  const std::size_t offset = detail::aligned_size(size_);
  pieces_.push_back({{zeros.data(), offset - size_}, nullptr});
  size_ = offset + bytes.view.size();
  pieces_.push_back(std::move(bytes));
  return {{"location", path_.filename()},
          {"offset", std::to_string(offset)},
          {"length", std::to_string(size_ - offset)}};
}

void ExternalDataWriter::save() const {
  std::vector<std::string_view> views;
  for (const detail::SharedBytes& piece : pieces_) views.push_back(piece.view);
  if (!views.empty()) detail::write_file(path_, views);
}

}  // namespace tenon::onnx
