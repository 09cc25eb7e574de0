#include "onnx/graph/element_type.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "tenon/onnx/proto.hpp"

namespace tenon::onnx {
namespace {

using enum DType;

constexpr std::int64_t string_code = 8;

/// By `TensorProto.DataType`.
constexpr auto dtypes_by_code = std::to_array<std::optional<DType>>(
    {std::nullopt, F32, U8,  I8,     U16,    I16,  I32,  I64,      std::nullopt, Bool,
     F16,          F64, U32, U64,    C64,    C128, BF16, F8E4M3FN, F8E4M3FNUZ,   F8E5M2,
     F8E5M2FNUZ,   U4,  I4,  F4E2M1, F8E8M0, U2,   I2,   F6E2M3,   F6E3M2});

/// Nothing for a number that tenon does not know.
std::optional<ElementType> find_element_type(std::int64_t code) {
  if (code == string_code) return ElementType::string();
  if (code <= 0 || code >= std::ssize(dtypes_by_code)) return std::nullopt;
  return dtypes_by_code[code];
}

}  // namespace

ElementType element_type_of(std::int64_t code) {
  if (const std::optional<ElementType> element = find_element_type(code)) return *element;
  detail::fail(ErrorCode::Unsupported, "element type {} is not supported", code);
}

DType dtype_of_code(std::int64_t code) {
  if (code == string_code) detail::malformed("the element type cannot be string");
  return element_type_of(code).dtype;
}

std::int64_t code_of(ElementType element) {
  if (element.is_string) return string_code;
  const auto* found = std::find(dtypes_by_code.begin(), dtypes_by_code.end(), element.dtype);
  if (found == dtypes_by_code.end())
    detail::fail(ErrorCode::Unsupported, "ONNX has no {}", element.dtype);
  return found - dtypes_by_code.begin();
}

std::int64_t proto::data_type_of(DType dtype) {
  return code_of(dtype);
}

DType proto::dtype_of_data_type(std::int64_t data_type) {
  return dtype_of_code(data_type);
}

void set_element_type(ValueInfo& info, std::int64_t code) {
  const std::optional<ElementType> element = find_element_type(code);
  if (!element && code != 0) info.kind = ValueKind::Foreign;
  if (element && element->is_string) info.kind = ValueKind::Strings;
  if (element && !element->is_string) info.dtype = element->dtype;
}

}  // namespace tenon::onnx
