#include "tenon/ops/sorting.hpp"

#include "differential/bridge.hpp"
#include "tenon/threads.hpp"

namespace tenon::test {
namespace {

using Axis = std::optional<std::int64_t>;
using Tensors = std::vector<Tensor>;

/// `sort` and `argsort` of the last axis, on that many threads.
Tensors sort_on_threads(const Tensor& x, int count) {
  const int before = threads();
  set_threads(count);
  Tensors results{sort(x), argsort(x)};
  set_threads(before);
  return results;
}

const Bindings sorting_bindings({
    {"sort", +[](const Tensor& x, std::int64_t axis,
                 bool descending) { return sort(x, axis, {descending}); }},
    {"argsort", +[](const Tensor& x, std::int64_t axis,
                    bool descending) { return argsort(x, axis, {descending}); }},
    {"sort_on_threads", sort_on_threads},
    {"topk",
     +[](const Tensor& x, std::int64_t k, std::int64_t axis, bool largest) {
       const auto [values, indices] = topk(x, k, {axis, largest});
       return Tensors{values, indices};
     }},
    {"unique", +[](const Tensor& x, Axis axis) { return unique(x, {axis}); }},
    {"unique_values", +[](const Tensor& x) { return unique_values(x); }},
    {"unique_counts",
     +[](const Tensor& x) {
       const auto [values, counts] = unique_counts(x);
       return Tensors{values, counts};
     }},
    {"unique_inverse",
     +[](const Tensor& x) {
       const auto [values, inverse] = unique_inverse(x);
       return Tensors{values, inverse};
     }},
    {"unique_all",
     +[](const Tensor& x, Axis axis, bool sorted) {
       const auto [values, indices, inverse, counts] = unique_all(x, {axis, sorted});
       return Tensors{values, indices, inverse, counts};
     }},
    {"searchsorted",
     +[](const Tensor& sorted, const Operand& values, bool right,
         const std::optional<Tensor>& sorter) {
       return searchsorted(sorted, values, {right, sorter});
     }},
});

}  // namespace
}  // namespace tenon::test
