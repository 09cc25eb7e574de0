// Reusing the list of a sequence, so that a loop can grow one in linear time.
#pragma once

#include "tenon/onnx/value.hpp"

namespace tenon::onnx {

/// Whether another value holds the same list. While a node runs, that is true of every input that
/// anything reads afterwards.
bool is_shared(const Value& sequence);

/// The items: copied if the list is shared, and otherwise moved out, which leaves it empty.
std::vector<Value> take_items(const Value& sequence);

}  // namespace tenon::onnx
