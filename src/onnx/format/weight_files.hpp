// Reading the tensors that the parser leaves in their files: the large ones of the model's own
// file, and all external data.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "core/tensor/unread_tensor.hpp"
#include "onnx/format/model_skeleton.hpp"
#include "tenon/onnx/model.hpp"

namespace tenon::onnx {

struct ExternalReference {
  std::string location;
  std::uint64_t offset = 0;
  std::optional<std::uint64_t> length;

  /// Takes one entry of `TensorProto.external_data`.
  void set(std::string_view key, std::string_view value);
};

class WeightFiles {
 public:
  struct Read {
    /// The tensor may not be aligned.
    std::function<Value()> whole;
    /// If set, it gives nothing once the tensor is in memory.
    std::function<std::optional<detail::UnreadTensor>()> in_parts = {};

    Value operator()() const { return whole(); }
  };

  /// For a message that came from memory.
  explicit WeightFiles(const LoadOptions& options = {});
  /// `path` is the file of the message. With a skeleton, the message lies in that.
  WeightFiles(const std::filesystem::path& path, const LoadOptions& options,
              std::optional<ModelSkeleton> skeleton = {});

  /// For the raw data of a tensor, which fills the layout. Empty if that data is in memory.
  Read embedded(const detail::SharedBytes& raw, const detail::Layout& layout);
  /// A file that is missing or unfit is an error only once the tensor is asked for.
  Read external(const ExternalReference& reference, const detail::Layout& layout);

  /// The file of the message, and the external ones that were found.
  std::vector<std::filesystem::path> paths() const;
  /// Reads every tensor that can still be asked for, after which none depends on a file.
  void read_all() const;

 private:
  class StoredTensor;
  struct ExternalFile;
  using Opener = std::function<std::shared_ptr<const detail::InputFile>()>;

  Read stored(Opener open, std::size_t offset, const detail::Layout& layout);
  std::shared_ptr<const ExternalFile> external_file(const ExternalReference& reference);

  std::optional<std::filesystem::path> path_;
  /// Empty if there is none.
  std::filesystem::path data_folder_;
  WeightAccess access_;
  std::optional<ModelSkeleton> skeleton_;
  std::map<std::string, std::shared_ptr<const ExternalFile>> external_files_;
  std::vector<std::weak_ptr<StoredTensor>> tensors_;
};

/// Nothing unless the constant is a tensor that is still in its file.
std::optional<detail::UnreadTensor> unread_tensor(const proto::Constant& constant);

/// Throws unless the layout takes just that many bytes.
void check_size(std::size_t size, const detail::Layout& layout);

}  // namespace tenon::onnx
