#include "onnx/graph/type.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace tenon::onnx {

ElementType ElementType::string() {
  ElementType element = DType::I64;
  element.is_string = true;
  return element;
}

std::string_view to_string(const ElementType& element) {
  return element.is_string ? "string" : to_string(element.dtype);
}

Type Type::tensor(ElementType element, std::optional<Sizes> shape) {
  return {.kind = element.is_string ? ValueKind::Strings : ValueKind::Tensor,
          .dtype = element.dtype,
          .shape = std::move(shape)};
}

Type Type::sequence(Type item) {
  item.values.reset();
  item.constant.reset();
  return {.kind = ValueKind::Sequence, .parts = {std::move(item)}};
}

Type Type::optional(Type content) {
  return {.kind = ValueKind::Optional, .parts = {std::move(content)}};
}

Type Type::map(ElementType keys, ElementType values) {
  return {.kind = ValueKind::Map, .parts = {tensor(keys), tensor(values)}};
}

std::optional<Type> Type::of(const ValueInfo& declared) {
  Type type{.kind = declared.kind, .dtype = declared.dtype.value_or(DType::I64)};
  if (type.kind == ValueKind::Foreign || (type.kind == ValueKind::Tensor && !declared.dtype))
    return std::nullopt;
  if (type.is_tensor()) {
    if (declared.shape) type.shape.emplace(declared.shape->begin(), declared.shape->end());
    return type;
  }
  if (declared.parts.size() != (type.kind == ValueKind::Map ? 2 : 1)) return std::nullopt;
  for (const ValueInfo& part : declared.parts) {
    std::optional<Type> inner = of(part);
    if (inner && type.kind != ValueKind::Optional) inner = inner->loosened();
    if (!inner || (type.kind == ValueKind::Map && !inner->is_tensor())) return std::nullopt;
    type.parts.push_back(std::move(*inner));
  }
  return type;
}

Type Type::of(const Tensor& constant) {
  Type type = tensor(constant.dtype(), Sizes(constant.shape().begin(), constant.shape().end()));
  type.constant = constant;
  if (is_integer(constant.dtype()) || is_bool(constant.dtype())) {
    const std::vector<std::int64_t> elements = constant.to_vector<std::int64_t>();
    type.values.emplace(elements.begin(), elements.end());
  }
  return type;
}

ElementType Type::element() const {
  if (!is_tensor()) return parts.back().element();
  return kind == ValueKind::Strings ? ElementType::string() : dtype;
}

Type Type::loosened() const {
  Type type{.kind = kind, .dtype = dtype};
  for (const Type& part : parts) type.parts.push_back(part.loosened());
  return type;
}

ValueInfo Type::info() const {
  ValueInfo info{.kind = kind};
  if (kind == ValueKind::Tensor) info.dtype = dtype;
  if (shape) {
    info.shape.emplace();
    for (const Size& size : *shape) info.shape->push_back(size.dimension());
  }
  for (const Type& part : parts) info.parts.push_back(part.info());
  return info;
}

bool holds_strings(const Type& type) {
  return type.kind == ValueKind::Strings || std::ranges::any_of(type.parts, holds_strings);
}

bool are_alike(const Type& first, const Type& second) {
  const Type& one = first.unwrapped();
  const Type& other = second.unwrapped();
  return one.kind == other.kind && (one.kind != ValueKind::Tensor || one.dtype == other.dtype) &&
         std::ranges::equal(one.parts, other.parts, are_alike);
}

Type either(const Type& first, const Type& second) {
  if (!are_alike(first, second)) {
    detail::malformed("{} and {} must have one type", to_string(first.info()),
                      to_string(second.info()));
  }
  if (first.kind == ValueKind::Optional || second.kind == ValueKind::Optional) {
    return Type::optional(either(first.unwrapped(), second.unwrapped()));
  }
  Type type{.kind = first.kind, .dtype = first.dtype};
  for (std::size_t part = 0; part < first.parts.size(); ++part)
    type.parts.push_back(either(first.parts[part], second.parts[part]));
  if (first.shape && second.shape && first.shape->size() == second.shape->size()) {
    type.shape = first.shape;
    for (std::size_t axis = 0; axis < type.shape->size(); ++axis) {
      Size& size = (*type.shape)[axis];
      const Size& other = (*second.shape)[axis];
      if (size != other) size = size.guess() == other.guess() ? size.doubted() : Size();
    }
  }
  return type;
}

}  // namespace tenon::onnx
