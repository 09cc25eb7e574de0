// Reductions for the executor.
#pragma once

#include "tenon/capabilities/op.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon::detail {

/// A sum, product, mean, maximum or minimum, in which reducing no elements gives the identity.
Tensor fold(Op op, const Tensor& x, const Axes& axes, const ReduceOptions& options);

}  // namespace tenon::detail
