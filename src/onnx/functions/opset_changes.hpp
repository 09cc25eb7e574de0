// Whether a node can move from one opset to another as it is written.
#pragma once

#include "tenon/onnx/proto.hpp"

namespace tenon::onnx {

/// Only the standard domains are known well enough to allow another version at all.
bool means_the_same(const proto::Node& node, std::int64_t written_for, std::int64_t moved_to);

}  // namespace tenon::onnx
