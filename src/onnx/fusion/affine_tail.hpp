#pragma once

#include <algorithm>

#include "onnx/passes/use_def.hpp"

namespace tenon::onnx {

/// The gain and the bias of a normalisation. Either may be `omitted`.
struct AffineTail {
  /// Adds to `parts` the Mul and the Add by a parameter that follow the last of them.
  static AffineTail after(const Wiring& wiring, Parts& parts) {
    const auto take = [&](std::string_view op_type) {
      const ValueId result = output_of(*parts.back());
      PlannedNode* next = wiring.reader(result);
      if (next == nullptr || !is_operator(*next, op_type)) return omitted;
      const ValueId parameter = other_input(*next, result);
      if (!wiring.is_constant(parameter) && wiring.rank(parameter) != 1) return omitted;
      if (std::ranges::count(parts, wiring.maker(parameter)) != 0) return omitted;
      parts.push_back(next);
      return parameter;
    };
    return {take("Mul"), take("Add")};
  }

  ValueId gain = omitted;
  ValueId bias = omitted;
};

}  // namespace tenon::onnx
