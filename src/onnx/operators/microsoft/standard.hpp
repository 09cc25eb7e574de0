// The operators of the default domain, for those of com.microsoft that extend them.
#pragma once

#include "onnx/operators/operator.hpp"

namespace tenon::onnx {

/// Plans the node as that operator of the default domain, which must not depend on the opset.
Kernel plan_as(std::string_view op_type, NodePlan& node);

}  // namespace tenon::onnx
