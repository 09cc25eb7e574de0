// An ONNX model whose graph is well formed.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "tenon/onnx/proto.hpp"

namespace tenon::onnx {

struct Graph;

struct SaveOptions {
  /// Puts large tensors in a second file beside the model, as is always done past 2 GB.
  bool external_data = false;
};

/// Immutable, and cheap to copy.
class Model {
 public:
  /// Maps the file, which must not change while the model or a session made from it lives.
  static Model load(const std::filesystem::path& path);
  /// Copies the bytes of a model that has no external data.
  static Model from_bytes(std::span<const std::byte> bytes);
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

  /// Replaces any earlier file atomically.
  void save(const std::filesystem::path& path, const SaveOptions& options = {}) const;

 private:
  friend const Graph& graph_of(const Model& model);

  std::shared_ptr<const proto::Model> definition_;
  std::shared_ptr<const Graph> graph_;
};

}  // namespace tenon::onnx
