// The one representation that passes work on: most functions are inlined, and names are numbers.
#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <ranges>
#include <set>

#include "tenon/onnx/model.hpp"

namespace tenon::onnx {

/// A position in `Graph::values`. Subgraphs share that list, and read outer values directly.
using ValueId = std::size_t;

/// An optional input or output that is left out, and keeps its position.
inline constexpr ValueId omitted = std::numeric_limits<ValueId>::max();

/// A view of those that are not omitted.
inline auto without_omitted(const std::vector<ValueId>& ids) {
  return std::views::filter(ids, [](ValueId id) { return id != omitted; });
}

class Functions;
struct Node;

/// The main graph, or a subgraph.
struct Subgraph {
  /// Of the attribute that holds it.
  std::string name;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  /// Each comes after those that it reads from.
  std::vector<Node> nodes;
};

struct Node {
  std::string name;
  std::string op_type;
  /// Empty for the default domain.
  std::string domain;
  /// The version of the domain that the model or function imports; 0 if it imports none.
  std::int64_t opset = 0;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  /// They point into the model's definition, at their values: no reference is left.
  std::vector<std::pair<std::string_view, const proto::Attribute::Content*>> attributes;
  std::vector<Subgraph> bodies;
  /// The values from outside that its bodies read.
  std::vector<ValueId> captures;
  /// Set if it calls a function whose body the calls share.
  const proto::Function* function = nullptr;
};

struct GraphValue {
  ValueInfo declared;
  const proto::Constant* initializer = nullptr;
};

struct Graph {
  std::vector<GraphValue> values;
  /// Its inputs are those without an initializer.
  Subgraph main;
  /// The inputs with an initializer.
  std::vector<ValueId> optional_inputs;
  std::shared_ptr<const Functions> functions;
  /// Those that its nodes call.
  std::set<const proto::Function*> shared_functions;

  const std::string& name_of(ValueId value) const { return values[value].declared.name; }
  /// Its own name, or else that of its first output.
  const std::string& name_of(const Node& node) const;
  std::vector<ValueInfo> declarations(const std::vector<ValueId>& ids) const;
  /// For messages: `node "/encoder/Add_3" (Add, opset 17)`.
  std::string describe(const Node& node) const;
};

/// "Conv", or "com.example.Blur".
std::string qualified_type(const Node& node);

/// A copy for a pass to change. The subgraphs are planned already, and would be costly to copy.
Node without_bodies(const Node& node);

/// The tensor of a Constant node, if it has it in that form.
const proto::Constant* literal_of(const Node& node);

/// The domain of `Send` and `Recv`.
inline constexpr std::string_view wire_domain = "tenon.wire";

/// Whether ONNX itself defines the operators of that domain.
inline bool is_standard(std::string_view domain) {
  return domain.empty() || domain == "ai.onnx" || domain.starts_with("ai.onnx.");
}

/// Empty for both names of the default domain.
inline std::string_view canonical_domain(std::string_view domain) {
  return domain == "ai.onnx" ? "" : domain;
}

using ConstantSet = std::set<proto::Constant*, std::less<>>;

/// What the library, but not its users, may do with a Model.
struct ModelAccess {
  static const Graph& graph(const Model& model) { return *model.graph_; }
  /// The model with further outputs, which its definition does not list.
  static Model with_outputs(Model model, const std::vector<ValueId>& outputs);
  /// Reads any lazy weights, so that the model and its copies no longer need their files.
  static void detach_from_files(const Model& model);
  /// The constants that nothing sees but this copy of the model, so that its owner may empty them.
  /// Those of subgraphs and functions are never among them, since they may be shared.
  static ConstantSet private_constants(const Model& model);
};

inline const Graph& graph_of(const Model& model) {
  return ModelAccess::graph(model);
}

namespace proto {
/// A tensor may lie unaligned in its file. Then only kernels that move bytes may read it.
Value unaligned_value(const Constant& constant);
}  // namespace proto

}  // namespace tenon::onnx
