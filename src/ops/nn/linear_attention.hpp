// Linear attention through a whole sequence in one step, for the executor.
#pragma once

#include <array>
#include <optional>

#include "tenon/tensor.hpp"

namespace tenon::detail {

/// As `kernels::LinearAttentionLayouts` has them, with a token at least.
struct LinearAttentionOperands {
  Tensor query;
  Tensor key;
  Tensor value;
  Tensor past;
  Tensor decay;
  std::optional<Tensor> rate;
};

/// The answers, with their heads merged, and the states in `computed`, which is f32 or f64.
std::array<Tensor, 2> linear_attention(const LinearAttentionOperands& operands, DType computed,
                                       double scale);

}  // namespace tenon::detail
