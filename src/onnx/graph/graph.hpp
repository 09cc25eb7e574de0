// The one representation of a model's graph, from the reader to the planner.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tenon/onnx/model.hpp"
#include "tenon/tensor.hpp"

namespace tenon::onnx {

/// A position in `Graph::values`.
using ValueId = std::size_t;
/// An optional input or output that is left out, and keeps its position.
inline constexpr ValueId omitted = std::numeric_limits<ValueId>::max();

/// A tensor in a model file, whose elements are not read until they are needed.
struct StoredTensor {
  /// Not set if tenon has no such dtype.
  std::optional<DType> dtype;
  Shape shape;
  /// Read-only, and perhaps not aligned.
  std::function<Tensor()> read;
};

struct Attribute {
  /// `std::monostate` stands for the kinds that no operator here reads, such as graphs.
  using Content = std::variant<std::monostate, std::int64_t, float, std::string, StoredTensor,
                               std::vector<std::int64_t>, std::vector<float>>;

  std::string name;
  Content content;
};

struct Node {
  std::string name;
  std::string op_type;
  /// Empty for the default domain.
  std::string domain;
  /// The version of the domain that the model imports; 0 if it imports none.
  std::int64_t opset = 0;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::vector<Attribute> attributes;
};

struct GraphValue {
  ValueInfo declared;
  /// What it is, if it is declared as something that tenon lacks: "a sequence".
  std::string foreign_type = {};
  std::optional<StoredTensor> initializer = {};
};

struct Graph {
  std::vector<GraphValue> values;
  std::vector<Node> nodes;
  /// Without those that have an initializer.
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;

  const std::string& name_of(ValueId value) const { return values[value].declared.name; }
  /// Its own name, or else that of its first output.
  const std::string& name_of(const Node& node) const;
  std::vector<ValueInfo> declarations(const std::vector<ValueId>& ids) const;
  /// For messages: `node "/encoder/Add_3" (Add, opset 17)`.
  std::string describe(const Node& node) const;
};

/// "Conv", or "com.example.Blur".
std::string qualified_type(const Node& node);

const Graph& graph_of(const Model& model);

}  // namespace tenon::onnx
