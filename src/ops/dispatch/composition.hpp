// Functions that are made of other tensor functions, and keep to a row of the table all the same.
#pragma once

#include "core/axes.hpp"
#include "ops/dispatch/dispatch.hpp"

namespace tenon::detail {

/// Gets the inputs in arithmetic dtypes, and writes `result`, which overlaps none of them.
using Composition = FunctionRef<void(std::span<const Tensor> inputs, const Tensor& result)>;

/// As `dispatch`, for a row that does not accumulate natively.
Tensor compose(const Request& request, const Output& out, Composition composition);

/// `x` if its dtype is arithmetic, and otherwise a counted copy whose dtype is.
Tensor in_arithmetic(const Tensor& x);

/// Runs `body` as `compile` would, if that pays for operands of so many elements.
void fused(std::int64_t elements, FunctionRef<void()> body);

/// `compose`, with the composition fused.
Tensor compose_fused(const Request& request, const Output& out, Composition composition);

/// The dtype in which a row computes, before it rounds once.
constexpr DType working_dtype(const Capability& row) {
  return kernels::widened(arithmetic_dtype(row.output));
}

/// The axes that a composition reduces.
struct ReducedAxes {
  ReducedAxes(std::string_view caller, const Tensor& x, const Axes& given, bool keepdims);

  /// A view of the result that has those axes, with size 1.
  Tensor kept_in(const Tensor& result) const {
    return result.unsqueeze(keeps_dims ? IntList() : axes);
  }

  IntList axes;
  bool keeps_dims;
  /// Of the result.
  Shape shape;
};

}  // namespace tenon::detail
