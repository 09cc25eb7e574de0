// A parsed ONNX model.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tenon/dtype.hpp"

namespace tenon::onnx {

struct Dimension {
  /// Not set if the model leaves it open.
  std::optional<std::int64_t> size = {};
  /// The model's name for an open size, such as "batch". It may be empty.
  std::string name = {};
};

/// What a model declares of an input or output.
struct ValueInfo {
  std::string name = {};
  /// Not set if it is undeclared, or the value is not a tensor of one of tenon's dtypes.
  std::optional<DType> dtype = {};
  /// Not set if even the rank is open.
  std::optional<std::vector<Dimension>> shape = {};
};

/// The dtype and shape: "i64[batch, 16]".
std::string to_string(const ValueInfo& value);

struct Graph;

/// Immutable, and cheap to copy.
class Model {
 public:
  /// Maps the file, which must not change while the model or a session made from it lives.
  static Model load(const std::filesystem::path& path);
  /// Copies the bytes of a model that has no external data.
  static Model from_bytes(std::span<const std::byte> bytes);

  /// The inputs that a run must give: those without an initializer, in graph order.
  std::vector<ValueInfo> inputs() const;
  std::vector<ValueInfo> outputs() const;

 private:
  friend const Graph& graph_of(const Model& model);

  explicit Model(std::shared_ptr<const Graph> graph) : graph_(std::move(graph)) {}

  std::shared_ptr<const Graph> graph_;
};

}  // namespace tenon::onnx
