// For the executor.
#pragma once

#include "tenon/tensor.hpp"

namespace tenon::detail {

/// Euclidean `cdist`, before its roots are taken.
Tensor squared_distances(const Tensor& a, const Tensor& b);

}  // namespace tenon::detail
