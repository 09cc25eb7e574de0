#include "differential/bridge.hpp"
#include "tenon/ops/indexing.hpp"
#include "tenon/ops/rearrange.hpp"

namespace tenon::test {
namespace {

using std::int64_t;
using Axis = std::optional<int64_t>;

/// `mode` is the number of a `PadMode`.
Tensor padded(const Tensor& x, const std::vector<IntList>& pairs, int mode,
              const std::optional<Tensor>& value) {
  std::vector<PadWidth> widths;
  widths.reserve(pairs.size());
  for (const IntList& pair : pairs) widths.push_back({pair[0], pair[1]});
  PadOptions options{.mode = static_cast<PadMode>(mode)};
  if (value) options.value = *value;
  return pad(x, widths, options);
}

/// `reduction` is the number of a `ScatterReduction`.
Tensor scattered(const Tensor& x, const Tensor& indices, const Tensor& updates, int reduction) {
  return scatter_nd(x, indices, updates, {static_cast<ScatterReduction>(reduction)});
}

const Bindings movement_bindings({
    {"argwhere", argwhere},
    {"array_split", array_split},
    {"compress", compress},
    {"concat", concat},
    {"concatenate", concatenate},
    {"copy", copy},
    {"diag", diag},
    {"gather_nd", +[](const Tensor& x, const Tensor& indices) { return gather_nd(x, indices); }},
    {"hstack", hstack},
    {"masked_assign", masked_assign},
    {"masked_fill", masked_fill},
    {"masked_select", masked_select},
    {"nonzero", nonzero},
    {"pad", padded},
    {"put_along_axis", +[](const Tensor& x, const Tensor& indices, const Operand& values,
                           int64_t axis) { return put_along_axis(x, indices, values, axis); }},
    {"repeat",
     +[](const Tensor& x, const Operand& counts, Axis axis) {
       return counts.tensor() != nullptr ? repeat(x, *counts.tensor(), axis)
                                         : repeat(x, counts.scalar().to<int64_t>(), axis);
     }},
    {"roll", +[](const Tensor& x, const IntList& shifts,
                 const Axes& axes) { return roll(x, shifts, axes); }},
    {"scatter_nd", scattered},
    {"split", +[](const Tensor& x, int64_t count, int64_t axis) { return split(x, count, axis); }},
    {"split_at",
     +[](const Tensor& x, const IntList& cuts, int64_t axis) { return split(x, cuts, axis); }},
    {"stack", stack},
    {"take", +[](const Tensor& x, const Tensor& indices,
                 Axis axis) { return axis ? take(x, indices, *axis) : take(x, indices); }},
    {"take_along_axis", take_along_axis},
    {"tile", tile},
    {"tril", tril},
    {"triu", triu},
    {"vstack", vstack},
});

}  // namespace
}  // namespace tenon::test
