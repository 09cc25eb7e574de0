#pragma once

#include "onnx/runtime/plan.hpp"

namespace tenon::onnx {

/// Plans each node in turn, carrying types and shapes forward, and writes the report. It goes on
/// past what is unsupported, so that every blocker is found at once.
Plan infer(const Graph& graph, Fallback fallback, const std::vector<ValueId>& overridden);

}  // namespace tenon::onnx
