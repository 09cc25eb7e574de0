// Field numbers are those of onnx.proto; each case names its field.
#include "onnx/format/model_proto.hpp"

#include <cstring>
#include <map>
#include <unordered_map>

#include "onnx/format/tensor_proto.hpp"
#include "onnx/format/wire.hpp"
#include "onnx/graph/element_type.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;
using detail::SharedBytes;

std::string domain_name(std::string_view domain) {
  return std::string(domain == "ai.onnx" ? "" : domain);
}

Dimension parse_dimension(std::string_view message) {
  Dimension dimension;
  for (const Field& field : Message(message)) {
    // Some exporters write -1 for an open size.
    if (field.number() == 1 && field.integer() >= 0) dimension.size = field.integer();  // dim_value
    if (field.number() == 2) dimension.name = field.text();                             // dim_param
  }
  return dimension;
}

void set_element_type(GraphValue& value, std::int64_t code) {
  value.declared.dtype = dtype_from_code(code);
  if (!value.declared.dtype && code != 0) value.foreign_type = foreign_tensor_type(code);
}

void parse_tensor_type(std::string_view message, GraphValue& value) {
  for (const Field& field : Message(message)) {
    if (field.number() == 1) set_element_type(value, field.integer());  // elem_type
    if (field.number() != 2) continue;                                  // shape
    std::vector<Dimension>& shape = value.declared.shape.emplace();
    for (const Field& dimension : Message(field.bytes())) {
      if (dimension.number() == 1) shape.push_back(parse_dimension(dimension.bytes()));
    }
  }
}

void parse_type(std::string_view message, GraphValue& value) {
  for (const Field& field : Message(message)) {
    switch (field.number()) {
      case 1: parse_tensor_type(field.bytes(), value); break;
      case 4: value.foreign_type = "a sequence"; break;
      case 5: value.foreign_type = "a map"; break;
      case 7: value.foreign_type = "an opaque value"; break;
      case 8: value.foreign_type = "a sparse tensor"; break;
      case 9: value.foreign_type = "an optional"; break;
      default: break;
    }
  }
}

class ModelReader {
 public:
  ModelReader(SharedBytes bytes, std::optional<std::filesystem::path> folder)
      : bytes_(std::move(bytes)), external_(std::make_shared<ExternalData>(std::move(folder))) {}

  Graph read() {
    std::optional<std::string_view> graph;
    for (const Field& field : Message(bytes_.view)) {
      if (field.number() == 7) graph = field.bytes();      // graph
      if (field.number() == 8) read_opset(field.bytes());  // opset_import
    }
    if (!graph) malformed("it is not an ONNX model: it has no graph");
    if (opsets_.empty()) malformed("the model imports no opset; the file may be cut off");
    read_graph(*graph);
    std::erase_if(graph_.inputs,
                  [&](ValueId id) { return graph_.values[id].initializer.has_value(); });
    return std::move(graph_);
  }

 private:
  ValueId value_named(std::string_view name) {
    const auto [entry, is_new] = ids_.try_emplace(name, graph_.values.size());
    if (is_new) graph_.values.push_back({.declared = {.name = std::string(name)}});
    return entry->second;
  }

  ValueId optional_value(std::string_view name) {
    return name.empty() ? omitted : value_named(name);
  }

  /// The last occurrence of a string or message field.
  static std::string_view find_field(std::string_view message, std::uint64_t number) {
    std::string_view found;
    for (const Field& field : Message(message)) {
      if (field.number() == number) found = field.bytes();
    }
    return found;
  }

  void read_opset(std::string_view message) {
    for (const Field& field : Message(message)) {
      if (field.number() == 2) opsets_[domain_name(find_field(message, 1))] = field.integer();
    }
  }

  void read_graph(std::string_view message) {
    for (const Field& field : Message(message)) {
      switch (field.number()) {
        case 1: graph_.nodes.push_back(read_node(field.bytes())); break;
        case 5: read_initializer(field.bytes()); break;
        case 11: graph_.inputs.push_back(read_value_info(field.bytes())); break;
        case 12: graph_.outputs.push_back(read_value_info(field.bytes())); break;
        case 13: read_value_info(field.bytes()); break;
        case 15: read_sparse_initializer(field.bytes()); break;
        default: break;
      }
    }
  }

  /// A value that is declared twice, as an input that is also an output, keeps the first type.
  ValueId read_value_info(std::string_view message) {
    const ValueId id = value_named(find_field(message, 1));  // name
    GraphValue& value = graph_.values[id];
    if (!value.declared.dtype) parse_type(find_field(message, 2), value);  // type
    return id;
  }

  GraphValue& initialized_value(std::string_view tensor_message) {
    GraphValue& value = graph_.values[value_named(find_field(tensor_message, 8))];  // name
    if (value.initializer)
      malformed("two initializers are named {}", detail::quoted(value.declared.name));
    return value;
  }

  void read_initializer(std::string_view message) {
    TensorProto proto = parse_tensor_proto(bytes_.part(message), external_);
    GraphValue& value = initialized_value(message);
    set_element_type(value, proto.element_type);
    value.declared.shape.emplace();
    for (const std::int64_t size : proto.tensor.shape)
      value.declared.shape->push_back({.size = size});
    value.initializer = std::move(proto.tensor);
  }

  void read_sparse_initializer(std::string_view message) {
    GraphValue& value = initialized_value(find_field(message, 1));  // values
    value.initializer.emplace();
    value.foreign_type = "a sparse tensor";
  }

  Node read_node(std::string_view message) {
    Node node;
    for (const Field& field : Message(message)) {
      switch (field.number()) {
        case 1: node.inputs.push_back(optional_value(field.bytes())); break;
        case 2: node.outputs.push_back(optional_value(field.bytes())); break;
        case 3: node.name = field.text(); break;
        case 4: node.op_type = field.text(); break;
        case 5: node.attributes.push_back(read_attribute(field.bytes())); break;
        case 7: node.domain = domain_name(field.bytes()); break;
        default: break;
      }
    }
    const auto opset = opsets_.find(node.domain);
    if (opset != opsets_.end()) node.opset = opset->second;
    return node;
  }

  /// A writer may leave out a value that is zero or empty; then only the type says what it is.
  static Attribute::Content empty_content(std::int64_t type) {
    switch (type) {
      case 1: return 0.0F;
      case 2: return std::int64_t{0};
      case 3: return std::string();
      case 6: return std::vector<float>();
      case 7: return std::vector<std::int64_t>();
      default: return {};
    }
  }

  Attribute read_attribute(std::string_view message) {
    Attribute attribute;
    std::int64_t type = 0;
    std::string float_bytes;
    std::vector<std::int64_t> integers;
    for (const Field& field : Message(message)) {
      switch (field.number()) {
        case 1: attribute.name = field.text(); break;
        case 2: attribute.content = field.real(); break;
        case 3: attribute.content = field.integer(); break;
        case 4: attribute.content = field.text(); break;
        case 5:
          attribute.content = parse_tensor_proto(bytes_.part(field.bytes()), external_).tensor;
          break;
        case 7: float_bytes += field.fixed_bytes(sizeof(float)); break;
        case 8: field.append_integers(integers); break;
        case 20: type = field.integer(); break;
        default: break;
      }
    }
    if (!float_bytes.empty()) {
      auto& floats =
          attribute.content.emplace<std::vector<float>>(float_bytes.size() / sizeof(float));
      std::memcpy(floats.data(), float_bytes.data(), float_bytes.size());
    } else if (!integers.empty()) {
      attribute.content = std::move(integers);
    } else if (std::holds_alternative<std::monostate>(attribute.content)) {
      attribute.content = empty_content(type);
    }
    return attribute;
  }

  SharedBytes bytes_;
  std::shared_ptr<ExternalData> external_;
  std::map<std::string, std::int64_t> opsets_;
  std::unordered_map<std::string_view, ValueId> ids_;
  Graph graph_;
};

}  // namespace

Graph parse_model_proto(const SharedBytes& bytes, std::optional<std::filesystem::path> folder) {
  if (bytes.view.empty()) malformed("it is empty");
  if (bytes.view.starts_with("version https://git-lfs")) {
    malformed("it is a Git LFS pointer, not the model itself: fetch that with git lfs pull");
  }
  return ModelReader(bytes, std::move(folder)).read();
}

}  // namespace tenon::onnx
