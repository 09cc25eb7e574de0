#pragma once

#include "onnx/plan/plan.hpp"

namespace tenon::onnx {

/// Replaces groups of nodes with one each, where nothing else uses the values between them. It
/// comes after `mark_constant_nodes`.
void fuse_nodes(const Graph& graph, Plan& plan);

}  // namespace tenon::onnx
