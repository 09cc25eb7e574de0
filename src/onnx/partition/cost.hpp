#pragma once

#include "onnx/partition/outline.hpp"

namespace tenon::onnx {

/// The multiplications and additions of a product. Other nodes count a few for each element.
double operations_of(const Outline& outline, const proto::Node& node);

}  // namespace tenon::onnx
