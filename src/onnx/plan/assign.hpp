#pragma once

#include "onnx/plan/plan.hpp"

namespace tenon::onnx {

/// Gives the node to the first backend of the options whose table has its rows and which does not
/// decline it, and notes the reasons of those before. That backend's fallback copy, or the lack of
/// one, replaces the node's own.
void assign_backend(PlannedNode& planned, std::span<const Type> types,
                    const SessionOptions& options, NodeReport& report);

}  // namespace tenon::onnx
