// Products.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/variant.h>

#include "define.hpp"
#include "tenon/tenon.hpp"

namespace tenon::python {
namespace {

using AxisList = std::variant<int64_t, std::vector<int64_t>>;
/// Those of the left operand, and those of the right.
using AxisPairs = std::pair<AxisList, AxisList>;

Axes axes_of(const AxisList& list) {
  return std::visit([](const auto& axes) { return Axes(axes); }, list);
}

}  // namespace

void bind_algebra(nb::module_& module) {
  for (const auto& [name, function] : Named<decltype(with_output(matmul))>{
           {"matmul", matmul}, {"dot", dot}, {"outer", outer}, {"vdot", vdot}, {"kron", kron}})
    define(module, name, function, "a"_a, "b"_a);
  define(module, "cross", with_output(cross), "a"_a, "b"_a, nb::kw_only(), "axis"_a = -1);
  define(module, "vecdot", with_output(vecdot), "a"_a, "b"_a, nb::kw_only(), "axis"_a = -1);
  define(
      module, "tensordot",
      [](In a, In b, const std::variant<int64_t, AxisPairs>& axes, Out out) {
        const auto* pairs = std::get_if<AxisPairs>(&axes);
        return pairs == nullptr
                   ? tensordot(a, b, std::get<int64_t>(axes), out)
                   : tensordot(a, b, axes_of(pairs->first), axes_of(pairs->second), out);
      },
      "a"_a, "b"_a, "axes"_a = 2);
  define(
      module, "dot_general",
      [](In a, In b, const AxisPairs& summed, const AxisPairs& batch, const Scalar& alpha,
         const Scalar& beta, Out out) {
        return dot_general(a, b,
                           {axes_of(summed.first), axes_of(summed.second), axes_of(batch.first),
                            axes_of(batch.second)},
                           {.alpha = alpha, .beta = beta}, out);
      },
      "a"_a, "b"_a, "contracting"_a, "batch"_a = nb::make_tuple(nb::tuple(), nb::tuple()),
      nb::kw_only(), "alpha"_a = 1, "beta"_a = 0);
  define(
      module, "trace",
      [](In x, int64_t offset, int64_t first, int64_t second, OptionalDType dtype, Out out) {
        return trace(x, {offset, {first, second}, dtype}, out);
      },
      "x"_a, "offset"_a = 0, "axis1"_a = -2, "axis2"_a = -1, "dtype"_a = nb::none());
  module.def(
      "einsum",
      [](std::string_view subscripts, const nb::args& given, Out out) {
        const std::vector<Tensor> operands = read_tensors(given);
        return compute([&] { return einsum(subscripts, operands, {}, out); });
      },
      "subscripts"_a, "operands"_a, "out"_a = nb::none());
}

}  // namespace tenon::python
