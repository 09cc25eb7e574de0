// An ONNX model whose graph is well formed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "tenon/onnx/proto.hpp"

namespace tenon::onnx {

struct Graph;
class WeightFiles;

/// How a model holds the large tensors of its files.
enum class WeightAccess : std::uint8_t {
  /// They are read at once, and what then happens to the files changes nothing.
  Copy,
  /// Each is read when it is asked for, which is an error if its file has changed. A session reads
  /// all that it needs as it is made, and `check` reads none.
  Lazy,
  /// The files are mapped, and must not change while the model or a session made from it lives.
  Map,
};

struct LoadOptions {
  WeightAccess weights = WeightAccess::Copy;
  /// Where external data lies, if not beside the model.
  std::filesystem::path data_folder = {};
};

struct SaveOptions {
  /// Puts large tensors in a second file beside the model, as is always done past 2 GB.
  bool external_data = false;
};

/// Immutable, and cheap to copy.
class Model {
 public:
  /// External data must lie under the folder of `path`, or of the file that it is a link to.
  static Model load(const std::filesystem::path& path, const LoadOptions& options = {});
  /// Copies the bytes. External data needs a `data_folder`.
  static Model from_bytes(std::span<const std::byte> bytes, const LoadOptions& options = {});
  /// Throws for a value that nothing produces or that two things do, for a cycle, and for a
  /// function that calls itself.
  explicit Model(proto::Model definition);

  /// The inputs that a run must give: those without an initializer, in graph order.
  std::vector<ValueInfo> inputs() const;
  /// The inputs that a run may give in place of their initializers.
  std::vector<ValueInfo> optional_inputs() const;
  std::vector<ValueInfo> outputs() const;

  /// To edit the model, copy this, change it and make a new Model. Weights are shared, not copied.
  const proto::Model& definition() const { return *definition_; }

  /// Those that it was loaded from, with external data, as absolute paths.
  std::vector<std::filesystem::path> files() const;

  /// Replaces any earlier file atomically.
  void save(const std::filesystem::path& path, const SaveOptions& options = {}) const;

 private:
  friend struct ModelAccess;

  Model(proto::Model definition, const std::shared_ptr<WeightFiles>& files, WeightAccess access);

  std::shared_ptr<proto::Model> definition_;
  std::shared_ptr<const Graph> graph_;
  std::shared_ptr<const std::vector<std::filesystem::path>> paths_;
  /// Null unless its weights are lazy.
  std::shared_ptr<WeightFiles> files_;
};

}  // namespace tenon::onnx
