// Refusing an attribute that the operator lacks, which would otherwise be ignored.
#pragma once

#include "onnx/graph/graph.hpp"

namespace tenon::onnx {

/// Whether a node of that built-in operator may have the attribute in that opset.
bool allows_attribute(std::string_view domain, std::string_view op_type, std::int64_t opset,
                      std::string_view name);

/// For a node of a built-in operator. Throws `ErrorCode::InvalidFile`, with what may be meant.
void check_attribute_names(const Node& node);

}  // namespace tenon::onnx
