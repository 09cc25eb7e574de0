#pragma once

#include "onnx/graph/graph.hpp"

namespace tenon::onnx {

/// Replaces each call of a function with its body, and each name with the value that it means in
/// its scope. The graph points into `model`; its nodes are not yet in order. Throws for a name that
/// nothing defines or that two things do, and for a function that calls itself.
Graph inline_model(const proto::Model& model);

}  // namespace tenon::onnx
