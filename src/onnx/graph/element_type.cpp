#include "onnx/graph/element_type.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"

namespace tenon::onnx {
namespace {

using enum DType;

constexpr std::int64_t string_code = 8;

/// By `TensorProto.DataType`.
constexpr auto dtypes_by_code = std::to_array<std::optional<DType>>(
    {std::nullopt, F32,    U8,         I8,  U16, I16,    I32,    I64,  std::nullopt,
     Bool,         F16,    F64,        U32, U64, C64,    C128,   BF16, F8E4M3FN,
     F8E4M3FNUZ,   F8E5M2, F8E5M2FNUZ, U4,  I4,  F4E2M1, F8E8M0, U2,   I2});

}  // namespace

std::optional<DType> dtype_from_code(std::int64_t code) {
  return code >= 0 && code < std::ssize(dtypes_by_code) ? dtypes_by_code[code] : std::nullopt;
}

std::int64_t code_of(DType dtype) {
  const auto* found = std::find(dtypes_by_code.begin(), dtypes_by_code.end(), dtype);
  if (found == dtypes_by_code.end()) detail::fail(ErrorCode::Unsupported, "ONNX has no {}", dtype);
  return found - dtypes_by_code.begin();
}

std::string foreign_tensor_type(std::int64_t code) {
  return code == string_code ? "a tensor of strings"
                             : fmt::format("a tensor of element type {}", code);
}

}  // namespace tenon::onnx
