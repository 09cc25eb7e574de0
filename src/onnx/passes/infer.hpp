#pragma once

#include "onnx/runtime/plan.hpp"

namespace tenon::onnx {

/// Plans each node in turn, carrying dtypes forward, and writes the report. It goes on past what is
/// unsupported, so that every blocker is found at once.
Plan infer(const Graph& graph, Fallback fallback);

}  // namespace tenon::onnx
