// Matching the caller's values to the inputs of a model.
#pragma once

#include <vector>

#include "tenon/onnx/model.hpp"
#include "tenon/onnx/value.hpp"

namespace tenon::onnx {

/// The values in the order of `expected`. Throws for a name that is unknown, repeated or missing,
/// and for a dtype or shape other than the declared one.
std::vector<Value> match_inputs(const std::vector<ValueInfo>& expected,
                                const std::vector<NamedValue>& given);

}  // namespace tenon::onnx
