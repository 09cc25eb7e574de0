// Reductions for the executor and for compiled functions.
#pragma once

#include "ops/elementwise/expression.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon::detail {

/// A sum, product, mean, maximum or minimum, in which reducing no elements gives the identity.
Tensor fold(Op op, const Tensor& x, const Axes& axes, const ReduceOptions& options);

/// A sum, product, maximum or minimum in a float dtype, in which the identity stands for NaN.
Tensor fold_numbers(std::string_view name, Op op, const Tensor& x, const Axes& axes,
                    const ReduceOptions& options, const Output& out);

/// What a reduction reads.
struct ReducedTerms {
  const Expression& formula;
  /// That of the tensor which the formula stands for.
  const Layout& layout;
};

/// A reduction that has been checked, which computes its terms as it goes. Returns `result`.
Tensor reduce_into(const Capability& row, const Fusable& call, const ReducedTerms& terms,
                   const Tensor& result);

}  // namespace tenon::detail
