#pragma once

#include "onnx/partition/outline.hpp"

namespace tenon::onnx {

/// Nodes that pass values to each other without a wire go together. Such a group's part is the
/// greatest number of wires on a path to it.
Assignment assign_by_wires(const Outline& outline);

}  // namespace tenon::onnx
