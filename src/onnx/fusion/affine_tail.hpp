#pragma once

#include <algorithm>

#include "onnx/passes/use_def.hpp"

namespace tenon::onnx {

/// The gain and the bias of a normalisation. Either may be `omitted`.
struct AffineTail {
  /// Adds to `parts` the Mul and the Add by a parameter that follow the last of them.
  static AffineTail after(const UseDefIndex& uses, Parts& parts) {
    const auto take = [&](std::string_view op_type) {
      const ValueId result = output_of(*parts.back());
      PlannedNode* next = uses.consumer(result);
      if (next == nullptr || !is_operator(*next, op_type)) return omitted;
      const ValueId parameter = other_input(*next, result);
      if (!uses.is_constant(parameter) && uses.rank(parameter) != 1) return omitted;
      if (std::ranges::count(parts, uses.producer(parameter)) != 0) return omitted;
      parts.push_back(next);
      return parameter;
    };
    return {take("Mul"), take("Add")};
  }

  ValueId gain = omitted;
  ValueId bias = omitted;
};

}  // namespace tenon::onnx
