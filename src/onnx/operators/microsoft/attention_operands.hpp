// What the attention operators of com.microsoft have in common.
#pragma once

#include "onnx/operators/attention/heads.hpp"
#include "onnx/operators/framework/layer_operands.hpp"
#include "onnx/operators/framework/operator.hpp"

namespace tenon::onnx {

inline constexpr Takes attention_floats{DTypeSet{DType::F16, DType::BF16, DType::F32}};

inline std::int64_t required_heads(const NodePlan& node, std::string_view name) {
  const auto count = node.required<std::int64_t>(name);
  if (count <= 0 || count > std::numeric_limits<std::int32_t>::max())
    detail::malformed("{} cannot be {}", name, count);
  return count;
}

/// A scale of 0 means the usual one.
inline std::optional<double> given_scale(const NodePlan& node) {
  const float scale = node.real("scale", 0);
  return scale != 0 ? std::optional<double>(scale) : std::nullopt;
}

inline void expect_integer_inputs(const NodePlan& node, std::initializer_list<std::size_t> inputs) {
  for (const std::size_t input : inputs) {
    if (!node.has_input(input)) continue;
    if (node.dtype(input) != DType::I32 && node.dtype(input) != DType::I64)
      detail::malformed("its input {} must hold i32 or i64, not {}", input, node.dtype(input));
  }
}

inline void refuse_if(bool is_asked_for, std::string_view feature) {
  if (is_asked_for) detail::fail(ErrorCode::Unsupported, "{} is not supported", feature);
}

}  // namespace tenon::onnx
