// Keeping the row roles of nodes as passes change them.
#pragma once

#include "onnx/passes/use_def.hpp"

namespace tenon::onnx {

/// The one axis along which a Gather or Slice picks, if that and the rank are known. It counts from
/// the end, so it is negative.
std::optional<std::int64_t> picked_axis(const PlannedNode& planned, std::span<const Type> types);

/// Nothing unless the node is a Gather or Slice that reads at most that one token of a batch.
std::optional<std::int64_t> picked_token(const PlannedNode& planned, std::span<const Type> types);

/// Of a fused node with those inputs.
RowRole joined_role(const Parts& parts, const std::vector<ValueId>& inputs);

}  // namespace tenon::onnx
