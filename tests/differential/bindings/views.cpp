#include "tenon/ops/views.hpp"

#include "differential/bridge.hpp"

namespace tenon::test {
namespace {

using Bounds = std::vector<std::optional<std::int64_t>>;

/// An entry is [] for an ellipsis, [None] for a new axis, [position] or [start, stop, step].
Tensor subscripted(const Tensor& x, const std::vector<Bounds>& entries) {
  std::vector<Subscript> subscript;
  for (const Bounds& entry : entries) {
    if (entry.size() == 3) {
      subscript.emplace_back(Slice{entry[0], entry[1], entry[2].value_or(1)});
    } else if (entry.empty()) {
      subscript.emplace_back(ellipsis);
    } else {
      subscript.push_back(entry[0] ? Subscript(*entry[0]) : newaxis);
    }
  }
  return x.index(subscript);
}

const Bindings views_bindings({
    {"astype", astype},
    {"broadcast_arrays", broadcast_arrays},
    {"broadcast_to", broadcast_to},
    {"diagonal", diagonal},
    {"expand_dims", expand_dims},
    {"flip", flip},
    {"imag", imag},
    {"index", subscripted},
    {"matrix_transpose", matrix_transpose},
    {"meshgrid", +[](const std::vector<Tensor>& vectors,
                     bool cartesian) { return meshgrid(vectors, {cartesian}); }},
    {"moveaxis", moveaxis},
    {"permute_dims", permute_dims},
    {"ravel", ravel},
    {"real", real},
    {"reshape", reshape},
    {"sliding_window_view", sliding_window_view},
    {"squeeze", squeeze},
    {"swapaxes", swapaxes},
    {"transpose", transpose},
    {"unstack", unstack},
    {"view", +[](const Tensor& x, DType dtype) { return x.view(dtype); }},
    {"round_trip", +[](const Tensor& x, DType through) { return x.to(through).to(x.dtype()); }},
});

}  // namespace
}  // namespace tenon::test
