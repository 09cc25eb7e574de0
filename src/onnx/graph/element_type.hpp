// ONNX's numbers for element types.
#pragma once

#include "onnx/graph/type.hpp"

namespace tenon::onnx {

/// Throws `ErrorCode::Unsupported` for a number that tenon does not know.
ElementType element_type_of(std::int64_t code);
/// The same, where strings are not allowed.
DType dtype_of_code(std::int64_t code);

/// Throws for a dtype that ONNX lacks.
std::int64_t code_of(ElementType element);

/// Sets the kind and dtype of a tensor.
void set_element_type(ValueInfo& info, std::int64_t code);

}  // namespace tenon::onnx
