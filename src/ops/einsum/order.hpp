// Choosing the order in which the operands of an Einstein sum meet.
#pragma once

#include <span>
#include <vector>

#include "kernels/einsum/einsum.hpp"

namespace tenon::detail {

/// The product of the sizes of some labels. It saturates, so that costs can always be compared.
double volume(const kernels::Equation& equation, const IntList& labels);

std::vector<kernels::Contraction> plan_order(const kernels::Equation& equation,
                                             std::span<const Shape> shapes);

}  // namespace tenon::detail
