// A model as its file has it: plain structs to inspect, build and edit. `Model` checks and runs
// them.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "tenon/onnx/value.hpp"

namespace tenon::onnx::proto {

/// A tensor of numbers or strings that is part of a model. One from a file is read when asked for.
class Constant {
 public:
  Constant(const Tensor& tensor);
  Constant(Strings strings);
  /// `read` gives a value of that type whenever it is called.
  Constant(ValueInfo info, std::function<Value()> read)
      : info_(std::move(info)), read_(std::move(read)) {}

  const ValueInfo& info() const { return info_; }
  /// A tensor is read-only.
  Value value() const;

 private:
  friend const std::function<Value()>& reader_of(const Constant& constant) {
    return constant.read_;
  }

  ValueInfo info_;
  std::function<Value()> read_;
};

struct Graph;

/// A graph inside an attribute. To edit it, copy it out and assign it back.
class Subgraph {
 public:
  Subgraph(Graph graph);

  const Graph& graph() const { return *graph_; }

 private:
  std::shared_ptr<const Graph> graph_;
};

struct Attribute {
  using Content =
      std::variant<std::monostate, std::int64_t, float, std::string, Constant, Subgraph, ValueInfo,
                   std::vector<std::int64_t>, std::vector<float>, std::vector<std::string>,
                   std::vector<Constant>, std::vector<Subgraph>, std::vector<ValueInfo>>;

  std::string name;
  Content content = {};
  /// Inside a function, the attribute of the call that it stands for. Then `content` is only an
  /// example of its type.
  std::string reference = {};
};

// In the structs below, `other_fields` holds the encoded fields that tenon has no use for, such as
// documentation, so that saving keeps them.

struct Node {
  std::string op_type;
  /// An empty name leaves out an optional input or output.
  std::vector<std::string> inputs = {};
  std::vector<std::string> outputs = {};
  std::vector<Attribute> attributes = {};
  std::string name = {};
  /// Empty, or "ai.onnx", for the default domain.
  std::string domain = {};
  std::string overload = {};
  std::string other_fields = {};
};

struct Initializer {
  std::string name;
  Constant constant;
};

struct Graph {
  std::vector<ValueInfo> inputs = {};
  /// An output needs only its name.
  std::vector<ValueInfo> outputs = {};
  /// In any order.
  std::vector<Node> nodes = {};
  std::vector<Initializer> initializers = {};
  /// Declarations of the other values.
  std::vector<ValueInfo> value_info = {};
  std::string name = "graph";
  std::string other_fields = {};
  std::string description = {};
};

/// The version of each domain.
using Opsets = std::map<std::string, std::int64_t>;

/// A node calls it by its domain, name and overload.
struct Function {
  std::string domain;
  std::string name;
  std::vector<std::string> inputs = {};
  std::vector<std::string> outputs = {};
  std::vector<Node> nodes = {};
  /// Those with no default have no content.
  std::vector<Attribute> attributes = {};
  /// For a domain that is not here, the model's version holds.
  Opsets opsets = {};
  std::string overload = {};
  std::string other_fields = {};
  /// Declarations of its values.
  std::vector<ValueInfo> value_info = {};
};

struct Model {
  Graph graph = {};
  Opsets opsets = {{"", 21}};
  std::vector<Function> functions = {};
  std::map<std::string, std::string> metadata = {};
  std::string producer = "tenon";
  std::int64_t ir_version = 10;
  std::string other_fields = {};
  std::string description = {};
  /// The namespace and the version that its author gave it.
  std::string domain = {};
  std::int64_t version = 0;
};

/// The number of a dtype in TensorProto, and the reverse. Both throw if there is none.
std::int64_t data_type_of(DType dtype);
DType dtype_of_data_type(std::int64_t data_type);

}  // namespace tenon::onnx::proto
