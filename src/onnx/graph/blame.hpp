// Naming the node or value at fault.
#pragma once

#include "core/fail.hpp"

namespace tenon::onnx {

/// For messages: `node "/encoder/Add_3" (Add, opset 17)`.
inline std::string describe_node(std::string_view name, std::string_view type, std::int64_t opset) {
  return fmt::format("node {} ({}, opset {})", detail::quoted(name), detail::escaped(type), opset);
}

using detail::within_memory;

/// `detail::explained`, for work whose size a model chooses.
template <class Context, class Action>
decltype(auto) blaming(const Context& context, const Action& action) {
  return detail::explained(context, [&]() -> decltype(auto) { return within_memory(action); });
}

}  // namespace tenon::onnx
