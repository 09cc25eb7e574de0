// The second half of making a session.
#pragma once

#include <memory>

#include "onnx/runtime/program.hpp"

namespace tenon::onnx {

/// Reads and folds the constants, packs the weights, and settles when each value is released. A
/// program that runs inside another keeps its strings in that one's pool.
std::unique_ptr<const Program> materialise(const Graph& graph, Plan plan,
                                           const SessionOptions& options,
                                           StringPool* strings = nullptr);

}  // namespace tenon::onnx
