// The second half of making a session.
#pragma once

#include <memory>

#include "onnx/graph/model_access.hpp"
#include "onnx/session/program.hpp"

namespace tenon::onnx {

struct MaterialiseOptions {
  bool packs = true;
  /// A program that runs inside another keeps its strings in that one's pool.
  StringPool* strings = nullptr;
  /// Each of these is emptied once it has been read, so that it dies when it has been packed.
  ConstantSet expendable = {};
};

/// Reads and folds the constants, packs the weights, and settles when each value is released.
std::unique_ptr<const Program> materialise(const Graph& graph, Plan plan,
                                           MaterialiseOptions options);

}  // namespace tenon::onnx
