// Replacing calls of a model's functions with their bodies.
#pragma once

#include <cstddef>

#include "tenon/onnx/proto.hpp"

namespace tenon::onnx {

/// Inlines and removes each function that holds a wire, in itself or in what it calls; that is
/// standard ONNX throughout; or that has one call site. Callees go first, so the count that it
/// returns is of the calls as they are written. It throws, and changes nothing, for recursion, for
/// growth past the limit, and for an operator that means another thing in its caller's opset.
std::size_t inline_functions(proto::Model& model);

}  // namespace tenon::onnx
