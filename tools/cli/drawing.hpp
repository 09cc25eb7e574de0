// tenon check --dot
#pragma once

#include <string>

#include "tenon/onnx/check.hpp"

namespace tenon::cli {

/// The graph as the file has it, in the language of Graphviz, without its weights. A call of a
/// function has the colour of the worst node inside.
std::string drawing(const onnx::Model& model, const onnx::Report& report);

}  // namespace tenon::cli
