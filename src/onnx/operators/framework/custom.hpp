// The operators that users have registered.
#pragma once

#include "onnx/operators/framework/node_plan.hpp"
#include "tenon/onnx/custom_operator.hpp"

namespace tenon::onnx {

/// They live as long as the process.
std::vector<const CustomOperator*> custom_operators();
/// Null if there is none.
const CustomOperator* find_custom_operator(std::string_view domain, std::string_view op_type);

OpKernel plan_custom(const CustomOperator& definition, const Node& node, NodePlan& plan);

}  // namespace tenon::onnx
