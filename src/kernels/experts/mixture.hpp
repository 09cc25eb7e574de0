// A mixture of experts (MoE) in one step: tokens are sorted by expert, and each expert multiplies
// only its own.
#pragma once

#include "kernels/experts/expert_matrices.hpp"

namespace tenon::kernels {

/// With `gate` and `up` clamped by the limit: `gate * sigmoid(alpha * gate) * (up + beta)`.
struct SwiGlu {
  /// Whether the columns of the two alternate. Otherwise all of the gate's come first.
  bool is_interleaved;
  float alpha;
  float beta;
  float limit;
};

/// What lies between the two layers of an expert. Nothing is the identity, and an `Op` is unary.
using ExpertActivation = std::variant<std::monostate, Op, ActivationKind, SwiGlu>;

/// All operands are contiguous. The inputs of the step are the tokens, as f32 rows; the distinct
/// experts of each, as i64 [tokens, chosen]; their f32 weights, likewise; and then the inputs of
/// the two layers. Its output is the weighted sum for each token, in f32.
struct Mixture {
  std::shared_ptr<const ExpertMatrices> first;
  std::shared_ptr<const ExpertMatrices> second;
  ExpertActivation activation;
  int64_t tokens;
  int64_t experts;
  int64_t chosen;
};

StepPointer prepare_mixture(Mixture mixture);

}  // namespace tenon::kernels
