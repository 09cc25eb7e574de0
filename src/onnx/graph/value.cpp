#include "tenon/onnx/value.hpp"

#include <fmt/ranges.h>

#include "core/fail.hpp"
#include "core/tensor/tensor_access.hpp"
#include "io/file.hpp"
#include "onnx/graph/sequence_items.hpp"
#include "tenon/onnx/proto.hpp"

namespace tenon::onnx {

using detail::reject;

Value::Value(Strings strings) : kind_(ValueKind::Strings) {
  if (strings.shape.numel() != std::ssize(strings.values)) {
    reject("the shape {} has {} elements, but {} strings were given", strings.shape,
           strings.shape.numel(), strings.values.size());
  }
  strings_ = std::make_shared<const Strings>(std::move(strings));
}

Value Value::sequence(std::vector<Value> items) {
  Value value;
  value.kind_ = ValueKind::Sequence;
  value.parts_ = std::make_shared<const SequenceItems>(std::move(items));
  return value;
}

Value Value::map(Value keys, Value values) {
  if (keys.shape().size() != 1 || keys.shape() != values.shape()) {
    reject("a map needs vectors of one length, not the shapes {} and {}", keys.shape(),
           values.shape());
  }
  Value value = sequence({std::move(keys), std::move(values)});
  value.kind_ = ValueKind::Map;
  return value;
}

Value Value::table(Value keys, const Tensor& values) {
  if (values.dtype() != DType::F32 || values.rank() != 2 || keys.shape() != Shape{values.size(1)}) {
    reject("a table needs a vector of keys and an f32 column for each, not the shape {} and {}",
           keys.shape(), detail::describe(values));
  }
  Value value;
  value.kind_ = ValueKind::Sequence;
  value.parts_ = std::make_shared<const SequenceItems>(MapTable{std::move(keys), values});
  return value;
}

bool Value::is_table() const {
  return parts_ && parts_->table();
}

void Value::expect(ValueKind kind) const {
  constexpr std::array names{"a tensor of numbers", "a tensor of strings", "a sequence", "a map",
                             "an empty optional"};
  if (kind_ == kind) return;
  reject("the value is {}, not {}", names[static_cast<std::size_t>(kind_)],
         names[static_cast<std::size_t>(kind)]);
}

const Tensor& Value::tensor() const {
  expect(ValueKind::Tensor);
  return tensor_;
}

const Strings& Value::strings() const {
  expect(ValueKind::Strings);
  return *strings_;
}

const Shape& Value::shape() const {
  return kind_ == ValueKind::Strings ? strings_->shape : tensor().shape();
}

const std::vector<Value>& Value::items() const {
  return SequenceItems::of(*this).list();
}

const Value& Value::keys() const {
  if (is_table()) return parts_->table().value().keys;
  expect(ValueKind::Map);
  return (*parts_)[0];
}

const Value& Value::values() const {
  if (is_table()) return parts_->table().value().values;
  expect(ValueKind::Map);
  return (*parts_)[1];
}

ValueInfo info_of(const Value& value) {
  ValueInfo info{.kind = value.kind()};
  if (info.kind == ValueKind::Tensor) info.dtype = value.tensor().dtype();
  if (info.kind == ValueKind::Tensor || info.kind == ValueKind::Strings) {
    info.shape.emplace();
    for (const std::int64_t size : value.shape()) info.shape->push_back({.size = size});
  }
  if (info.kind == ValueKind::Map) info.parts = {info_of(value.keys()), info_of(value.values())};
  if (info.kind == ValueKind::Sequence && !value.items().empty())
    info.parts = {info_of(value.items()[0])};
  return info;
}

std::string to_string(const ValueInfo& value) {
  std::vector<std::string> parts;
  for (ValueInfo part : value.parts) {
    if (value.kind == ValueKind::Map) part.shape.emplace();
    parts.push_back(to_string(part));
  }
  switch (value.kind) {
    case ValueKind::Sequence: return fmt::format("sequence({})", fmt::join(parts, ", "));
    case ValueKind::Map: return fmt::format("map({})", fmt::join(parts, ", "));
    case ValueKind::Optional: return fmt::format("optional({})", fmt::join(parts, ", "));
    case ValueKind::Foreign: return "an unknown type";
    default: break;
  }
  std::string_view element = value.dtype ? to_string(*value.dtype) : "?";
  if (value.kind == ValueKind::Strings) element = "string";
  if (!value.shape) return fmt::format("{}[...]", element);
  for (const Dimension& dimension : *value.shape) {
    const std::string name = dimension.name.empty() ? "?" : detail::escaped(dimension.name);
    parts.push_back(dimension.size ? std::to_string(*dimension.size) : name);
  }
  return fmt::format("{}[{}]", element, fmt::join(parts, ", "));
}

namespace proto {

Constant::Constant(const Tensor& tensor)
    : Constant(info_of(tensor), [tensor] { return Value(tensor); }) {}

Constant::Constant(Strings strings) {
  const Value value(std::move(strings));
  *this = Constant(info_of(value), [value] { return Value(value); });
}

Value unaligned_value(const Constant& constant) {
  Value value = reader_of(constant)();
  if (value.kind() != ValueKind::Tensor) return value;
  return detail::TensorAccess::read_only(value.tensor());
}

Value Constant::value() const {
  Value value = unaligned_value(*this);
  if (value.kind() != ValueKind::Tensor) return value;
  return detail::aligned(value.tensor());
}

Subgraph::Subgraph(Graph graph) : graph_(std::make_shared<const Graph>(std::move(graph))) {}

}  // namespace proto
}  // namespace tenon::onnx
