// Files of one value. Field numbers are those of onnx-data.proto.
#include <algorithm>
#include <array>

#include "io/file_reader.hpp"
#include "onnx/format/tensor_proto.hpp"
#include "onnx/graph/element_type.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/movement.hpp"

namespace tenon::onnx {
namespace {

using namespace detail;

/// SequenceProto and OptionalProto keep each kind of item in the field of its number plus 2.
constexpr std::uint64_t kind_field = 2;
constexpr std::array kinds_by_number{ValueKind::Foreign,  ValueKind::Tensor, ValueKind::Foreign,
                                     ValueKind::Sequence, ValueKind::Map,    ValueKind::Optional};

std::uint64_t number_of(ValueKind kind) {
  if (kind == ValueKind::Strings) return 1;
  return std::ranges::find(kinds_by_number, kind) - kinds_by_number.begin();
}

/// Single elements as one vector.
Value joined(const std::vector<Value>& items) {
  Strings strings{{std::ssize(items)}, {}};
  std::vector<Tensor> tensors;
  for (const Value& item : items) {
    if (item.shape().numel() != 1)
      fail(ErrorCode::Unsupported, "the values of a map must be single elements");
    if (items[0].kind() == ValueKind::Strings) {
      strings.values.push_back(item.strings().values[0]);
    } else {
      tensors.push_back(item.tensor().reshape({1}));
    }
  }
  if (items.empty()) return empty({0});
  return tensors.empty() ? Value(strings) : Value(concat(tensors));
}

NamedValue read_value(const SharedBytes& message, ValueKind kind, WeightFiles& files, int depth);

Value read_map(const SharedBytes& message, WeightFiles& files, int depth) {
  ElementType key_type = DType::I64;
  std::vector<std::int64_t> integers;
  std::vector<std::string> strings;
  for (const Field& field : Message(message.view)) {
    if (field.number() == 2) key_type = element_type_of(field.integer());
    if (field.number() == 3) field.append_integers(integers);
    if (field.number() == 4) strings.push_back(field.text());
  }
  const Value keys = key_type.is_string ? Value(Strings{{std::ssize(strings)}, strings})
                                        : Value(Tensor::from(integers).to(key_type.dtype));
  const SharedBytes values = message.part(find_field(message.view, 5));
  return Value::map(
      keys, joined(read_value(values, ValueKind::Sequence, files, depth + 1).value.items()));
}

NamedValue read_value(const SharedBytes& message, ValueKind kind, WeightFiles& files, int depth) {
  check_depth("values", depth);
  if (kind == ValueKind::Foreign)
    fail(ErrorCode::Unsupported, "it holds a value of a type that tenon lacks");
  if (kind == ValueKind::Tensor || kind == ValueKind::Strings) {
    const proto::Initializer tensor = parse_tensor_proto(message, files);
    return {tensor.name, tensor.constant.value()};
  }
  const std::string name(find_field(message.view, 1));
  if (kind == ValueKind::Map) return {name, read_map(message, files, depth)};
  check_room(count_fields(message.view), sizeof(Value));
  std::vector<Value> items;
  for (const Field& field : Message(message.view)) {
    if (field.number() <= kind_field || field.number() >= kind_field + kinds_by_number.size())
      continue;
    const ValueKind inner = kinds_by_number[field.number() - kind_field];
    items.push_back(read_value(message.part(field.bytes()), inner, files, depth + 1).value);
  }
  if (kind == ValueKind::Sequence) return {name, Value::sequence(std::move(items))};
  return {name, items.empty() ? Value() : items.back()};
}

MessageWriter write_value(std::string_view name, const Value& value, const ValueInfo& type);

MessageWriter write_items(std::string_view name, const std::vector<Value>& items,
                          const ValueInfo& type) {
  MessageWriter message;
  message.text(1, name);
  message.integer(kind_field, static_cast<std::int64_t>(number_of(type.kind)));
  for (const Value& item : items)
    message.message(kind_field + number_of(type.kind), write_value("", item, type));
  return message;
}

MessageWriter write_map(std::string_view name, const Value& map) {
  MessageWriter message;
  message.text(1, name);
  const Value& keys = map.keys();
  if (keys.kind() == ValueKind::Strings) {
    message.integer(2, code_of(ElementType::string()));
    for (const std::string& key : keys.strings().values) message.bytes(4, key);
  } else {
    message.integer(2, code_of(keys.tensor().dtype()));
    for (const std::int64_t key : keys.tensor().to_vector<std::int64_t>()) message.integer(3, key);
  }
  const Value& values = map.values();
  std::vector<Value> items;
  for (std::int64_t index = 0; index < values.shape()[0]; ++index) {
    items.push_back(values.kind() == ValueKind::Strings
                        ? Value(Strings{{}, {values.strings().values[index]}})
                        : Value(values.tensor()[index]));
  }
  message.message(5, write_items("", items, {}));
  return message;
}

MessageWriter write_value(std::string_view name, const Value& value, const ValueInfo& type) {
  const ValueInfo inner = type.parts.empty() ? ValueInfo() : type.parts[0];
  switch (type.kind) {
    case ValueKind::Map: return write_map(name, value);
    case ValueKind::Sequence: return write_items(name, value.items(), inner);
    case ValueKind::Optional:
      return write_items(name, value.has_value() ? std::vector{value} : std::vector<Value>(),
                         inner);
    default: return write_tensor_proto(name, value);
  }
}

}  // namespace

NamedValue load_value(const std::filesystem::path& path, ValueKind kind) {
  return parse_file(path, {}, Format::Protobuf, [&](const FileReader& contents) {
    const SharedBytes bytes = contents.bytes(0, contents.size());
    WeightFiles files(path, {WeightAccess::Lazy});
    return read_value(bytes, kind, files, 0);
  });
}

void save_value(const std::filesystem::path& path, const NamedValue& named, const ValueInfo& type) {
  write_value(named.name, named.value, type).save(path);
}

NamedValue load_tensor(const std::filesystem::path& path) {
  return load_value(path, ValueKind::Tensor);
}

void save_tensor(const std::filesystem::path& path, const NamedValue& named) {
  save_value(path, named, {});
}

}  // namespace tenon::onnx
