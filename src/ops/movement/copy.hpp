// The Convert rows of the table, for the functions that make tensors.
#pragma once

#include <string_view>

#include "tenon/operand.hpp"

namespace tenon::detail {

struct CopyTarget {
  DType dtype;
  Shape shape;
  /// Of its axes in memory; by default row-major.
  IntList order = {};
};

/// Converts `source`, which must broadcast to the target. `caller` begins any message.
Tensor copy_as(std::string_view caller, Tensor source, const CopyTarget& target, const Output& out);

}  // namespace tenon::detail
