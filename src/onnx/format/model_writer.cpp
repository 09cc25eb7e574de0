// Field numbers are those of onnx.proto.
#include "onnx/format/model_proto.hpp"
#include "onnx/format/tensor_proto.hpp"
#include "onnx/graph/element_type.hpp"
#include "onnx/graph/graph.hpp"

namespace tenon::onnx {
namespace {

/// What protobuf libraries can read.
constexpr std::size_t largest_message = (std::size_t{1} << 31) - 1;

MessageWriter holding(std::uint64_t number, MessageWriter inner) {
  MessageWriter message;
  message.message(number, std::move(inner));
  return message;
}

MessageWriter write_element_type(const ValueInfo& info) {
  MessageWriter message;
  if (info.kind == ValueKind::Strings) message.integer(1, code_of(ElementType::string()));
  if (info.dtype) message.integer(1, code_of(*info.dtype));
  return message;
}

MessageWriter write_shape(const std::vector<Dimension>& shape) {
  MessageWriter message;
  for (const Dimension& dimension : shape) {
    MessageWriter entry;
    dimension.size ? entry.integer(1, *dimension.size) : entry.text(2, dimension.name);
    message.message(1, std::move(entry));
  }
  return message;
}

MessageWriter write_type(const ValueInfo& info) {
  const auto part = [&](std::size_t index) {
    return index < info.parts.size() ? info.parts[index] : ValueInfo();
  };
  switch (info.kind) {
    case ValueKind::Sequence: return holding(4, holding(1, write_type(part(0))));
    case ValueKind::Optional: return holding(9, holding(1, write_type(part(0))));
    case ValueKind::Map: {
      MessageWriter map = write_element_type(part(0));
      map.message(2, write_type(part(1)));
      return holding(5, std::move(map));
    }
    case ValueKind::Foreign:
      detail::fail(ErrorCode::Unsupported, "the value {} has a type that tenon lacks",
                   detail::quoted(info.name));
    default: break;
  }
  MessageWriter tensor = write_element_type(info);
  if (info.shape) tensor.message(2, write_shape(*info.shape));
  return tensor.size() == 0 ? tensor : holding(1, std::move(tensor));
}

void write_declarations(MessageWriter& message, std::uint64_t number,
                        const std::vector<ValueInfo>& values) {
  for (const ValueInfo& info : values) {
    MessageWriter entry;
    entry.bytes(1, info.name);
    MessageWriter type = write_type(info);
    if (type.size() != 0) entry.message(2, std::move(type));
    message.message(number, std::move(entry));
  }
}

void write_opsets(MessageWriter& message, std::uint64_t number, const proto::Opsets& opsets) {
  for (const auto& [domain, version] : opsets) {
    MessageWriter entry;
    entry.bytes(1, domain);
    entry.integer(2, version);
    message.message(number, std::move(entry));
  }
}

class ModelWriter {
 public:
  explicit ModelWriter(ExternalDataWriter* external) : external_(external) {}

  MessageWriter write(const proto::Model& model) const {
    MessageWriter message;
    message.integer(1, model.ir_version);
    message.text(2, model.producer);
    message.text(4, model.domain);
    if (model.version != 0) message.integer(5, model.version);
    message.text(6, model.description);
    message.message(7, write(model.graph));
    write_opsets(message, 8, model.opsets);
    for (const auto& [key, value] : model.metadata) {
      MessageWriter entry;
      entry.bytes(1, key);
      entry.bytes(2, value);
      message.message(14, std::move(entry));
    }
    for (const proto::Function& function : model.functions) message.message(25, write(function));
    message.encoded(model.other_fields);
    return message;
  }

 private:
  MessageWriter write(std::string_view name, const proto::Constant& constant) const {
    return write_tensor_proto(name, proto::unaligned_value(constant), external_);
  }

  MessageWriter write(const proto::Graph& graph) const {
    MessageWriter message;
    for (const proto::Node& node : graph.nodes) message.message(1, write(node));
    message.text(2, graph.name);
    for (const auto& [name, constant] : graph.initializers)
      message.message(5, write(name, constant));
    message.text(10, graph.description);
    write_declarations(message, 11, graph.inputs);
    write_declarations(message, 12, graph.outputs);
    write_declarations(message, 13, graph.value_info);
    message.encoded(graph.other_fields);
    return message;
  }

  MessageWriter write(const proto::Function& function) const {
    MessageWriter message;
    message.text(1, function.name);
    for (const std::string& name : function.inputs) message.bytes(4, name);
    for (const std::string& name : function.outputs) message.bytes(5, name);
    for (const proto::Attribute& attribute : function.attributes) {
      const bool has_default = !std::holds_alternative<std::monostate>(attribute.content);
      has_default ? message.message(11, write(attribute)) : message.bytes(6, attribute.name);
    }
    for (const proto::Node& node : function.nodes) message.message(7, write(node));
    write_opsets(message, 9, function.opsets);
    message.text(10, function.domain);
    write_declarations(message, 12, function.value_info);
    message.text(13, function.overload);
    message.encoded(function.other_fields);
    return message;
  }

  MessageWriter write(const proto::Node& node) const {
    MessageWriter message;
    for (const std::string& name : node.inputs) message.bytes(1, name);
    for (const std::string& name : node.outputs) message.bytes(2, name);
    message.text(3, node.name);
    message.text(4, node.op_type);
    for (const proto::Attribute& attribute : node.attributes) message.message(5, write(attribute));
    message.text(7, node.domain);
    message.text(8, node.overload);
    message.encoded(node.other_fields);
    return message;
  }

  MessageWriter write(const proto::Attribute& attribute) const {
    MessageWriter message;
    message.text(1, attribute.name);
    if (attribute.reference.empty())
      std::visit([&](const auto& content) { put(message, content, false); }, attribute.content);
    message.integer(20, attribute_types[attribute.content.index()]);
    message.text(21, attribute.reference);
    return message;
  }

  /// Each kind of content has one field for a single value, and another for a list.
  template <class T>
  void put(MessageWriter& message, const T& value, bool is_listed) const {
    if constexpr (std::is_same_v<T, float>) {
      message.real(is_listed ? 7 : 2, value);
    } else if constexpr (std::is_same_v<T, std::int64_t>) {
      message.integer(is_listed ? 8 : 3, value);
    } else if constexpr (std::is_same_v<T, std::string>) {
      message.bytes(is_listed ? 9 : 4, value);
    } else if constexpr (std::is_same_v<T, proto::Constant>) {
      message.message(is_listed ? 10 : 5, write(value.info().name, value));
    } else if constexpr (std::is_same_v<T, proto::Subgraph>) {
      message.message(is_listed ? 11 : 6, write(value.graph()));
    } else if constexpr (std::is_same_v<T, ValueInfo>) {
      message.message(is_listed ? 15 : 14, write_type(value));
    } else if constexpr (!std::is_same_v<T, std::monostate>) {
      for (const auto& item : value) put(message, item, true);
    }
  }

  ExternalDataWriter* external_;
};

}  // namespace

std::string encoded(const proto::Model& model) {
  return ModelWriter(nullptr).write(model).joined();
}

std::uint64_t hash_of(const proto::Model& model) {
  return ModelWriter(nullptr).write(model).hash();
}

void save_model_proto(const proto::Model& model, const std::filesystem::path& path,
                      const SaveOptions& options) {
  detail::check_replaceable(path);
  if (!options.external_data) {
    const MessageWriter whole = ModelWriter(nullptr).write(model);
    if (whole.size() <= largest_message) return whole.save(path);
  }
  ExternalDataWriter external(path);
  const MessageWriter rest = ModelWriter(&external).write(model);
  if (rest.size() > largest_message) {
    detail::fail(ErrorCode::LimitExceeded,
                 "even without its large tensors, the model is over 2 GB");
  }
  external.save();
  rest.save(path);
}

}  // namespace tenon::onnx
