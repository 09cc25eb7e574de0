// The small tensors whose elements planning knows, since shapes depend on them.
#pragma once

#include "onnx/plan/plan.hpp"

namespace tenon::onnx {

/// With its elements, if it is small and can be read. Nothing for a foreign type.
std::optional<Type> type_of_constant(const proto::Constant& constant);

/// Gives the node's outputs their elements: by running it, if its inputs are small constants and
/// its outputs are small, or else from what its rules said.
void work_out_constants(PlannedNode& planned, std::span<const Type> types);

}  // namespace tenon::onnx
