// Reductions for the executor, and what they share with running totals.
#pragma once

#include "reference/source.hpp"
#include "tenon/capabilities/row.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon::detail {

/// The row for reducing `x` in the dtype that was `asked` for, if any. Its output is that dtype,
/// even for integers, whose totals otherwise have 64 bits.
Capability reduction_row(std::string_view caller, Op op, const Tensor& x,
                         std::optional<DType> asked);

/// The elements as the references must see them to compute that row.
reference::Source terms_for(const Capability& row, const reference::Source& x);

/// A sum, product, mean, maximum or minimum, in which reducing no elements gives the identity.
Tensor fold(Op op, const Tensor& x, const Axes& axes, const ReduceOptions& options);

}  // namespace tenon::detail
