// The types of ONNX values.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tenon/dtype.hpp"

namespace tenon::onnx {

enum class ValueKind : std::uint8_t {
  Tensor,
  /// A tensor of strings.
  Strings,
  Sequence,
  Map,
  Optional,
  /// A type that tenon lacks: an opaque or sparse one, or a tensor of an unknown element type.
  Foreign,
};

struct Dimension {
  /// Not set if the model leaves it open.
  std::optional<std::int64_t> size = {};
  /// The model's name for an open size, such as "batch", or a formula in such names. It may be
  /// empty.
  std::string name = {};
};

/// What is declared or inferred of a value.
struct ValueInfo {
  std::string name = {};
  /// Not set if it is undeclared, or the value is not a tensor of numbers.
  std::optional<DType> dtype = {};
  /// Not set if even the rank is open.
  std::optional<std::vector<Dimension>> shape = {};
  ValueKind kind = ValueKind::Tensor;
  /// What a sequence or an optional holds; for a map, its keys and then its values.
  std::vector<ValueInfo> parts = {};
};

/// The type: "i64[batch, 16]", "sequence(string[...])".
std::string to_string(const ValueInfo& value);

}  // namespace tenon::onnx
