// The attributes that each operator has, by opset.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string_view>

namespace tenon::onnx {

/// Each of these operators has each of these attributes. Names are separated by spaces.
struct AttributeRow {
  /// What becomes of an attribute after its last opset.
  enum class Then : std::uint8_t { Gone, Input };

  /// In place of the attributes, for an operator whose schema allows any.
  static constexpr std::string_view unchecked = "*";

  std::string_view operators;
  std::string_view attributes;
  std::int64_t first_opset = 1;
  std::int64_t last_opset = std::numeric_limits<std::int64_t>::max();
  Then then = Then::Gone;
};

struct AttributeTable {
  std::string_view domain;
  std::span<const AttributeRow> rows;
};

/// An operator that is in no row has no attributes.
std::span<const AttributeTable> attribute_tables();

}  // namespace tenon::onnx
