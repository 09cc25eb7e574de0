// Linear attention: each head folds its tokens into a matrix, by the gated delta rule or a part of
// it.
#pragma once

#include <optional>

#include "core/execution/step.hpp"
#include "core/layout.hpp"
#include "kernels/block.hpp"

namespace tenon::kernels {

/// The inputs of the step, in order. All but the past are [batch, heads, tokens, features], and
/// neighbouring states share a head of the key or query where those have fewer. The outputs are
/// contiguous: [batch, tokens, heads * features], and the states in the dtype that it computes in.
struct LinearAttentionLayouts {
  Layout query;
  Layout key;
  Layout value;
  /// [batch, states, key features, value features], and not empty.
  Layout past;
  /// Logarithms, with one feature or those of the key.
  Layout decay;
  /// With one feature. Without it, values are added as they are.
  std::optional<Layout> rate;
};

StepPointer prepare_linear_attention(const LinearAttentionLayouts& layouts, const Layout& output,
                                     DType computed, double scale);

/// Some tokens of one head, a row for each, in f32 or f64.
struct DeltaRuleTile {
  Block state;
  int64_t depth;
  int64_t width;
  int64_t tokens;
  ConstBlock keys;
  ConstBlock values;
  /// Factors. Its column pitch may be 0.
  ConstBlock decays;
  /// Null `data` for none.
  ConstBlock rates;
  /// Each of the `group` heads has `tokens` rows in these two.
  int64_t group;
  ConstBlock queries;
  Block answers;
  double scale;
};

using DeltaRuleKernel = void (*)(const DeltaRuleTile&);

DeltaRuleKernel delta_rule_kernel(DType dtype);

}  // namespace tenon::kernels
