// ONNX's numbers for element types.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tenon/dtype.hpp"

namespace tenon::onnx {

std::optional<DType> dtype_from_code(std::int64_t code);

/// Throws for a dtype that ONNX lacks.
std::int64_t code_of(DType dtype);

/// Names a type that has no dtype: "a tensor of strings".
std::string foreign_tensor_type(std::int64_t code);

}  // namespace tenon::onnx
