// A mixture of experts, for the executor.
#pragma once

#include "kernels/experts/mixture.hpp"
#include "tenon/tensor.hpp"

namespace tenon::detail {

/// One layer of all the experts.
struct ExpertLayer {
  /// Contiguous, and with the experts along their first axis: the weights, or their codes, scales
  /// and any zero points.
  std::vector<Tensor> parts = {};
  kernels::ExpertMatrices::Format format = {};
  /// If it is set, it stands for those two.
  std::shared_ptr<const kernels::ExpertMatrices> packed = {};
  /// [experts, columns]
  std::optional<Tensor> bias = {};
};

/// Null for a format that is read where it lies. The parts need not be aligned.
std::shared_ptr<const kernels::ExpertMatrices> pack_experts(const ExpertLayer& layer, bool has_bias,
                                                            bool rounds_left);

/// Both tensors are [tokens, chosen].
struct Routing {
  std::int64_t expert_count;
  /// i64, in range, and distinct within a row.
  Tensor experts;
  /// f32
  Tensor weights;
};

/// For f32 [tokens, features]. The shapes of the layers must fit, and none may be empty.
Tensor mix_experts(const Tensor& x, const Routing& routing,
                   const std::array<ExpertLayer, 2>& layers,
                   const kernels::ExpertActivation& activation);

}  // namespace tenon::detail
