// A model's file without the data of its large tensors.
#pragma once

#include <memory>
#include <optional>
#include <set>

#include "io/file.hpp"

namespace tenon::onnx {

/// Its bytes have the offsets of the file, so the parser takes them for the whole. Where the raw
/// data of a large tensor would be is a gap, which takes no memory.
class ModelSkeleton {
 public:
  /// Throws if the messages on the way to a tensor are malformed.
  explicit ModelSkeleton(std::shared_ptr<const detail::InputFile> file);

  const std::shared_ptr<const detail::InputFile>& file() const { return file_; }
  const detail::SharedBytes& bytes() const { return bytes_; }
  /// If that part of the bytes is a gap, its offset in the file.
  std::optional<std::size_t> gap_at(std::string_view part) const;

 private:
  std::shared_ptr<const detail::InputFile> file_;
  detail::SharedBytes bytes_;
  std::set<const char*> gaps_;
};

}  // namespace tenon::onnx
