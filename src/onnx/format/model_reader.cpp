// Field numbers are those of onnx.proto.
#include <algorithm>
#include <cstring>

#include "core/parallel/stop.hpp"
#include "onnx/format/model_proto.hpp"
#include "onnx/format/tensor_proto.hpp"
#include "onnx/graph/element_type.hpp"
#include "onnx/graph/graph.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;
using detail::SharedBytes;
using Content = proto::Attribute::Content;

/// Roughly what a field of a graph or a node takes once it is read. In the file, two bytes will do.
constexpr std::size_t field_bytes = 128;

Dimension parse_dimension(std::string_view message) {
  Dimension dimension;
  for (const Field& field : Message(message)) {
    // Some exporters write -1 for an open size.
    if (field.number() == 1 && field.integer() >= 0) dimension.size = field.integer();
    if (field.number() == 2) dimension.name = field.text();
  }
  return dimension;
}

ValueInfo parse_tensor_type(std::string_view message) {
  ValueInfo info;
  for (const Field& field : Message(message)) {
    if (field.number() == 1) set_element_type(info, field.integer());
    if (field.number() != 2) continue;
    detail::check_rank(count_fields(field.bytes(), 1));
    info.shape.emplace();
    for (const Field& dimension : Message(field.bytes())) {
      if (dimension.number() == 1) info.shape->push_back(parse_dimension(dimension.bytes()));
    }
  }
  return info;
}

ValueInfo parse_type(std::string_view message, int depth = 0) {
  detail::check_depth("types", depth);
  for (const Field& field : Message(message)) {
    const auto inner = [&](std::uint64_t number) {
      return parse_type(find_field(field.bytes(), number), depth + 1);
    };
    switch (field.number()) {
      case 1: return parse_tensor_type(field.bytes());
      case 4: return {.kind = ValueKind::Sequence, .parts = {inner(1)}};
      case 9: return {.kind = ValueKind::Optional, .parts = {inner(1)}};
      case 5: {
        ValueInfo keys;
        for (const Field& part : Message(field.bytes())) {
          if (part.number() == 1) set_element_type(keys, part.integer());
        }
        return {.kind = ValueKind::Map, .parts = {keys, inner(2)}};
      }
      case 7:
      case 8: return {.kind = ValueKind::Foreign};
      default: break;
    }
  }
  return {};
}

ValueInfo parse_value_info(std::string_view message) {
  const std::string_view name = find_field(message, 1);
  ValueInfo info = detail::explained([&] { return "value " + detail::quoted(name); },
                                     [&] { return parse_type(find_field(message, 2)); });
  info.name = name;
  return info;
}

void parse_opset(std::string_view message, proto::Opsets& opsets) {
  for (const Field& field : Message(message)) {
    if (field.number() == 2)
      opsets[std::string(canonical_domain(find_field(message, 1)))] = field.integer();
  }
}

template <class T>
std::vector<T>& list_in(Content& content) {
  if (!std::holds_alternative<std::vector<T>>(content)) content.emplace<std::vector<T>>();
  return std::get<std::vector<T>>(content);
}

void append_floats(std::vector<float>& floats, std::string_view bytes) {
  if (bytes.empty()) return;
  floats.resize(floats.size() + (bytes.size() / sizeof(float)));
  std::memcpy(&floats[floats.size() - (bytes.size() / sizeof(float))], bytes.data(), bytes.size());
}

/// A writer may leave out a value that is zero or empty; then only the type says what it is.
Content empty_content(std::int64_t type) {
  const std::array<Content, attribute_types.size()> examples{std::monostate(),
                                                             std::int64_t{0},
                                                             0.0F,
                                                             std::string(),
                                                             proto::Constant(Tensor()),
                                                             proto::Subgraph(proto::Graph()),
                                                             ValueInfo(),
                                                             std::vector<std::int64_t>(),
                                                             std::vector<float>(),
                                                             std::vector<std::string>(),
                                                             std::vector<proto::Constant>(),
                                                             std::vector<proto::Subgraph>(),
                                                             std::vector<ValueInfo>()};
  return examples[(std::ranges::find(attribute_types, type) - attribute_types.begin()) %
                  examples.size()];
}

class ModelReader {
 public:
  ModelReader(SharedBytes bytes, WeightFiles& files) : bytes_(std::move(bytes)), files_(files) {}

  proto::Model read() {
    proto::Model model{.opsets = {}, .producer = {}, .ir_version = 0};
    std::optional<std::string_view> graph;
    charge_.add(count_fields(bytes_.view, 25) * sizeof(proto::Function));
    for (const Field& field : Message(bytes_.view)) {
      switch (field.number()) {
        case 1: model.ir_version = field.integer(); break;
        case 2: model.producer = field.text(); break;
        case 4: model.domain = field.text(); break;
        case 5: model.version = field.integer(); break;
        case 6: model.description = field.text(); break;
        case 7: graph = field.bytes(); break;
        case 8: parse_opset(field.bytes(), model.opsets); break;
        case 14:
          model.metadata[std::string(find_field(field.bytes(), 1))] = find_field(field.bytes(), 2);
          break;
        case 25: model.functions.push_back(read_function(field.bytes())); break;
        default: model.other_fields += field.encoded(); break;
      }
    }
    if (!graph) malformed("it is not an ONNX model: it has no graph");
    // Opsets came with version 3 of the format.
    if (model.opsets.empty() && (model.ir_version == 1 || model.ir_version == 2))
      model.opsets[""] = 1;
    if (model.opsets.empty()) malformed("the model imports no opset; the file may be cut off");
    model.graph = read_graph(*graph, 0);
    return model;
  }

 private:
  void make_room(std::string_view message) { charge_.add(count_fields(message) * field_bytes); }

  /// Of a graph or a function, whose nodes are in that field.
  std::size_t count_nodes(std::string_view message, std::uint64_t number) {
    const std::size_t count = count_fields(message, number);
    nodes_ += count;
    if (nodes_ > detail::limits().nodes)
      detail::fail(ErrorCode::LimitExceeded, "it has over {} nodes", detail::limits().nodes);
    make_room(message);
    return count;
  }

  proto::Initializer tensor(const Field& field) const {
    return parse_tensor_proto(bytes_.part(field.bytes()), files_);
  }
  proto::Initializer sparse(const Field& field) const {
    return parse_sparse_tensor_proto(bytes_.part(field.bytes()), files_);
  }

  proto::Graph read_graph(std::string_view message, int depth) {
    detail::check_depth("graphs", depth);
    proto::Graph graph{.name = {}};
    graph.nodes.reserve(count_nodes(message, 1));
    for (const Field& field : Message(message)) {
      switch (field.number()) {
        case 1: graph.nodes.push_back(read_node(field.bytes(), depth)); break;
        case 2: graph.name = field.text(); break;
        case 5: graph.initializers.push_back(tensor(field)); break;
        case 10: graph.description = field.text(); break;
        case 11: graph.inputs.push_back(parse_value_info(field.bytes())); break;
        case 12: graph.outputs.push_back(parse_value_info(field.bytes())); break;
        case 13: graph.value_info.push_back(parse_value_info(field.bytes())); break;
        case 15: graph.initializers.push_back(sparse(field)); break;
        default: graph.other_fields += field.encoded(); break;
      }
    }
    return graph;
  }

  proto::Function read_function(std::string_view message) {
    proto::Function function;
    function.nodes.reserve(count_nodes(message, 7));
    for (const Field& field : Message(message)) {
      switch (field.number()) {
        case 1: function.name = field.text(); break;
        case 4: function.inputs.push_back(field.text()); break;
        case 5: function.outputs.push_back(field.text()); break;
        case 6: function.attributes.push_back({field.text()}); break;
        case 7: function.nodes.push_back(read_node(field.bytes(), 0)); break;
        case 9: parse_opset(field.bytes(), function.opsets); break;
        case 10: function.domain = field.text(); break;
        case 11: function.attributes.push_back(read_attribute(field.bytes(), 0)); break;
        case 12: function.value_info.push_back(parse_value_info(field.bytes())); break;
        case 13: function.overload = field.text(); break;
        default: function.other_fields += field.encoded(); break;
      }
    }
    return function;
  }

  proto::Node read_node(std::string_view message, int depth) {
    detail::check_stop();
    make_room(message);
    proto::Node node;
    for (const Field& field : Message(message)) {
      switch (field.number()) {
        case 1: node.inputs.push_back(field.text()); break;
        case 2: node.outputs.push_back(field.text()); break;
        case 3: node.name = field.text(); break;
        case 4: node.op_type = field.text(); break;
        case 5: node.attributes.push_back(read_attribute(field.bytes(), depth)); break;
        case 7: node.domain = field.text(); break;
        case 8: node.overload = field.text(); break;
        default: node.other_fields += field.encoded(); break;
      }
    }
    return node;
  }

  proto::Attribute read_attribute(std::string_view message, int depth) {
    proto::Attribute attribute;
    Content& content = attribute.content;
    std::int64_t type = 0;
    for (const Field& field : Message(message)) {
      // Lists of tensors, graphs and types.
      if (const std::uint64_t list = field.number();
          list == 10 || list == 11 || list == 15 || list == 23)
        charge_.add(field_bytes);
      switch (field.number()) {
        case 1: attribute.name = field.text(); break;
        case 2: content = field.real(); break;
        case 3: content = field.integer(); break;
        case 4: content = field.text(); break;
        case 5: content = tensor(field).constant; break;
        case 6: content = proto::Subgraph(read_graph(field.bytes(), depth + 1)); break;
        case 7: append_floats(list_in<float>(content), field.fixed_bytes(sizeof(float))); break;
        case 8: field.append_integers(list_in<std::int64_t>(content)); break;
        case 9: list_in<std::string>(content).push_back(field.text()); break;
        case 10: list_in<proto::Constant>(content).push_back(tensor(field).constant); break;
        case 11:
          list_in<proto::Subgraph>(content).emplace_back(read_graph(field.bytes(), depth + 1));
          break;
        case 14: content = parse_type(field.bytes()); break;
        case 15: list_in<ValueInfo>(content).push_back(parse_type(field.bytes())); break;
        case 20: type = field.integer(); break;
        case 21: attribute.reference = field.text(); break;
        case 22: content = sparse(field).constant; break;
        case 23: list_in<proto::Constant>(content).push_back(sparse(field).constant); break;
        default: break;
      }
    }
    if (std::holds_alternative<std::monostate>(content)) content = empty_content(type);
    return attribute;
  }

  SharedBytes bytes_;
  WeightFiles& files_;
  std::size_t nodes_ = 0;
  detail::Charge charge_;
};

}  // namespace

proto::Model parse_model_proto(const SharedBytes& bytes, WeightFiles& files) {
  if (bytes.view.empty()) malformed("it is empty");
  return ModelReader(bytes, files).read();
}

proto::Model parse_model_proto(const detail::SharedBytes& bytes) {
  WeightFiles none;
  return parse_model_proto(bytes, none);
}

}  // namespace tenon::onnx
