// The files beside a model that hold its large tensors.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/file.hpp"

namespace tenon::onnx {

struct ExternalReference {
  std::string location;
  std::uint64_t offset = 0;
  std::optional<std::uint64_t> length;

  /// Takes one entry of `TensorProto.external_data`.
  void set(std::string_view key, std::string_view value);
};

/// The real path of a file of external data. With all links resolved, it must lie under the folder
/// of the model, or under that of the file which the model is a link to, as in a hub's cache.
std::filesystem::path locate(const ExternalReference& reference,
                             const std::filesystem::path& model);

/// Gathers the large tensors of a model that is being saved.
class ExternalDataWriter {
 public:
  static constexpr std::size_t least_bytes = 1024;

  /// Takes a name beside `model` that no file has yet, so that the model which is being replaced
  /// stays whole until its own file is.
  explicit ExternalDataWriter(const std::filesystem::path& model);

  /// The entries of `TensorProto.external_data` that lead to the bytes.
  std::map<std::string, std::string> add(detail::SharedBytes bytes);
  void save() const;

 private:
  std::filesystem::path path_;
  std::vector<detail::SharedBytes> pieces_;
  std::size_t size_ = 0;
};

}  // namespace tenon::onnx
