// The Tokenizer of com.microsoft, apart from the library that matches its patterns.
#pragma once

#include "onnx/operators/framework/node_plan.hpp"

namespace tenon::onnx {

/// The leftmost and then longest match that starts at `from` or later, as a part of `text`.
using PatternSearch =
    std::function<std::optional<std::string_view>(std::string_view text, std::size_t from)>;

OpKernel plan_tokenizer(NodePlan& node, PatternSearch (*compile)(const std::string& pattern));

}  // namespace tenon::onnx
