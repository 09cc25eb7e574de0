// Attention as a graph spells it out, and how that runs in one pass.
#pragma once

#include <variant>

#include "onnx/fusion/group.hpp"

namespace tenon::onnx {

struct FusedAttention {
  struct Scale {
    ValueId factor;
    bool divides;
  };
  struct Bias {
    ValueId term;
  };
  /// A Where that puts `fill` in the place of some scores.
  struct SelectMask {
    ValueId condition;
    bool hides_if_true;
    double fill;
  };
  /// What happens to the scores between the two products, besides the softmax. A member reshapes.
  using Stage = std::variant<Scale, Bias, SelectMask, Member>;

  /// Nothing for shapes or scales that one pass does not serve.
  std::optional<Tensor> operator()(const Operands& operands) const;

  ValueId query = omitted;
  /// With the features before the keys.
  ValueId keys = omitted;
  ValueId values = omitted;
  std::vector<Stage> stages;
  /// Whether weights that are NaN become 0.
  bool zeroes_nan = false;
  /// Whether the weights under the select_mask become 0.
  bool zeroes_masked = false;
};

}  // namespace tenon::onnx
