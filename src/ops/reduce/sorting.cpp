#include "tenon/ops/sorting.hpp"

#include <cmath>

#include "core/axes.hpp"
#include "core/fail.hpp"
#include "kernels/sort/bisection.hpp"
#include "kernels/sort/sort.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "ops/dispatch/promotion.hpp"
#include "tenon/ops/movement.hpp"

namespace tenon {
namespace {

using namespace detail;

Tensor sort_along(const Request& request, const IntList& axis, bool descending, const Output& out) {
  using enum kernels::SortDirection;
  return dispatch(request, out, [&](const Signature& signature) {
    return kernels::prepare_sort(signature.row,
                                 {signature.inputs[0], axis, descending ? Descending : Ascending},
                                 signature.output);
  });
}

Tensor sort_whole(Op op, const Tensor& x, std::int64_t axis, const SortOptions& options,
                  const Output& out) {
  const std::string_view name = to_string(op);
  const Capability& row = supported_row(name, op, x.dtype());
  const bool is_lone_element = x.rank() == 0 && (axis == 0 || axis == -1);
  const IntList along = is_lone_element ? IntList() : resolve_axes(name, axis, x.shape().size());
  return sort_along({.name = name, .row = row, .inputs = {&x, 1}, .shape = x.shape()}, along,
                    options.descending, out);
}

Tensor in_order(const Tensor& vector, const std::optional<Tensor>& sorter) {
  if (vector.rank() != 1) {
    reject("searchsorted: the sorted tensor must have one axis, but is {}", describe(vector));
  }
  if (!sorter) return vector;
  if (sorter->shape() != vector.shape()) {
    reject("searchsorted: the sorter {} does not match {}", describe(*sorter), describe(vector));
  }
  return explained([] { return "searchsorted"; }, [&] { return take(vector, *sorter, 0); });
}

}  // namespace

Tensor sort(const Tensor& x, std::int64_t axis, const SortOptions& options, const Output& out) {
  return sort_whole(Op::Sort, x, axis, options, out);
}

Tensor argsort(const Tensor& x, std::int64_t axis, const SortOptions& options, const Output& out) {
  return sort_whole(Op::Argsort, x, axis, options, out);
}

TopkResult topk(const Tensor& x, std::int64_t k, const TopkOptions& options, const Output& out) {
  if (x.rank() == 0) return topk(x.unsqueeze(0), k, options, out);
  const Capability& row = supported_row("topk", Op::Topk, x.dtype());
  const IntList along = resolve_axes("topk", options.axis, x.shape().size());
  Shape shape = x.shape();
  if (k < 0 || k > shape[along[0]]) {
    reject("topk: cannot take {} elements along axis {} of {}", k, options.axis, describe(x));
  }
  shape[along[0]] = k;
  const Tensor indices = new_result(DType::I64, shape);
  const Request request{.name = "topk",
                        .row = row,
                        .inputs = {&x, 1},
                        .shape = shape,
                        .other_results = {&indices, 1}};
  return {.values = sort_along(request, along, options.largest, out), .indices = indices};
}

Tensor searchsorted(const Tensor& sorted, const Operand& values, const SearchsortedOptions& options,
                    const Output& out) {
  constexpr std::string_view name = "searchsorted";
  const DType dtype = common_dtype(name, std::array<Operand, 2>{sorted, values});
  if (values.tensor() == nullptr && !fits(values.scalar(), dtype)) {
    // An integer outside the range of the dtype goes where an infinity would.
    return searchsorted(sorted, std::copysign(HUGE_VAL, values.scalar().to<double>()), options,
                        out);
  }
  const Capability& row = supported_row(name, Op::Searchsorted, dtype);
  const std::array inputs{in_order(sorted, options.sorter), to_tensor(name, values, dtype)};
  return dispatch({.name = name, .row = row, .inputs = inputs, .shape = inputs[1].shape()}, out,
                  [&](const Signature& signature) {
                    return kernels::prepare_bisection(
                        signature.row, {signature.inputs[0], signature.inputs[1], options.right},
                        signature.output);
                  });
}

}  // namespace tenon
