// Which ONNX operators run, and on what.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "tenon/capabilities/rule.hpp"

namespace tenon::onnx {

struct OperatorInfo {
  /// Empty for the default domain.
  std::string_view domain;
  std::string_view op_type;
  /// The versions of the domain in which it runs.
  std::int64_t first_opset;
  std::int64_t last_opset;
  /// The elements of the values that it works on. Other inputs, such as indices, are as specified.
  DTypeSet dtypes;
  bool takes_strings;
};

/// By domain, and then by name.
std::vector<OperatorInfo> operators();

/// Nothing if it does not run. "" and "ai.onnx" are one domain.
std::optional<OperatorInfo> operator_info(std::string_view op_type, std::string_view domain = "");

}  // namespace tenon::onnx
