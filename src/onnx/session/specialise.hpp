// Fixing what a model leaves to its caller.
#pragma once

#include "tenon/onnx/session.hpp"

namespace tenon::onnx {

/// The model with the `dimensions` and `constants` of the options written into it.
Model specialised(Model model, const SessionOptions& options);

}  // namespace tenon::onnx
