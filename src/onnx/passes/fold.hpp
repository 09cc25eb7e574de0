#pragma once

#include "onnx/plan/plan.hpp"

namespace tenon::onnx {

/// Marks the nodes whose inputs are all constant, to be run once when the session is made.
void mark_constant_nodes(Plan& plan);

}  // namespace tenon::onnx
