// The set, or the bin, that an element is in.
#include "core/fail.hpp"
#include "kernels/sort/sort.hpp"
#include "ops/dispatch/composition.hpp"
#include "ops/dispatch/promotion.hpp"
#include "tenon/ops/elementwise.hpp"
#include "tenon/ops/reduction.hpp"
#include "tenon/ops/sorting.hpp"

namespace tenon {

using namespace detail;

Tensor isin(const Operand& x, const Operand& members, const IsinOptions& options,
            const Output& out) {
  DType dtype = common_dtype("isin", std::array{x, members});
  // An integer outside the range of the dtype equals none of its values, and nor does a half.
  const auto tensor = [&](const Operand& operand) {
    if (operand.tensor() != nullptr || fits(operand.scalar(), dtype))
      return to_tensor("isin", operand, dtype);
    dtype = DType::F32;
    return scalar_tensor(0.5, dtype);
  };
  const std::array inputs{tensor(x), tensor(members)};
  return dispatch({"isin", supported_row("isin", Op::Isin, dtype), inputs, inputs[0].shape()}, out,
                  [&](const Signature& signature) {
                    return kernels::prepare_membership(signature.row, signature.inputs,
                                                       options.invert, signature.output);
                  });
}

Tensor digitize(const Tensor& x, const Tensor& edges, const DigitizeOptions& options,
                const Output& out) {
  const Capability& row = supported_row("digitize", Op::Searchsorted,
                                        common_dtype("digitize", x.dtype(), edges.dtype()));
  if (edges.rank() != 1) reject("digitize: the edges {} are not a vector", describe(edges));
  const auto search = [&](std::span<const Tensor> inputs, const Tensor& bins) {
    const Tensor lower = inputs[1].slice(0, {.stop = -1});
    const Tensor upper = inputs[1].slice(0, {.start = 1});
    const bool ascends = all(less_equal(lower, upper)).item<bool>();
    if (!ascends && !all(less_equal(upper, lower)).item<bool>())
      reject("the edges neither ascend nor descend");
    searchsorted(ascends ? inputs[1] : inputs[1].flip(), inputs[0], {.right = !options.right},
                 into(bins));
    if (!ascends) sub(edges.numel(), bins, into(bins));
  };
  return compose({"digitize", row, std::array{x, edges}, x.shape()}, out, search);
}

}  // namespace tenon
