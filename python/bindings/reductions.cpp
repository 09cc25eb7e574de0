// Reductions, running totals and sorting.
#include <nanobind/stl/variant.h>

#include "define.hpp"
#include "results.hpp"

namespace tenon::python {
namespace {

template <class Options>
using Reduction = Tensor (*)(In, const Axes&, const Options&, Out);

Tensor numpy_norm(In x, const std::optional<std::variant<double, std::string>>& order,
                  const Axes& axes, bool keepdims, Out out) {
  if (!order) return norm(x, axes, {.keepdims = keepdims}, out);
  if (const auto* number = std::get_if<double>(&*order))
    return norm(x, axes, {*number, keepdims}, out);
  const bool is_nuclear = choose<bool>("ord", std::get<std::string>(*order), {"fro", "nuc"});
  if (axes.is_all() ? x.rank() != 2 : axes.list().size() != 2)
    throw Error(ErrorCode::InvalidArgument, "norm: fro and nuc need two axes");
  if (!is_nuclear) return norm(x, axes, {.keepdims = keepdims}, out);
  const IntList pair = axes.is_all() ? IntList{0, 1} : axes.list();
  const Tensor values = svdvals(moveaxis(x, pair, {-2, -1}));
  const Tensor total = sum(values, -1);
  return copy(keepdims ? total.unsqueeze(pair) : total, out);
}

void bind_totals(nb::module_& module) {
  for (const auto& [name, function] : Named<Reduction<ReduceOptions>>{{"sum", sum},
                                                                      {"prod", prod},
                                                                      {"mean", mean},
                                                                      {"max", max},
                                                                      {"min", min},
                                                                      {"argmax", argmax},
                                                                      {"argmin", argmin},
                                                                      {"logsumexp", logsumexp},
                                                                      {"nansum", nansum},
                                                                      {"nanprod", nanprod},
                                                                      {"nanmean", nanmean},
                                                                      {"nanmax", nanmax},
                                                                      {"nanmin", nanmin},
                                                                      {"nanargmax", nanargmax},
                                                                      {"nanargmin", nanargmin}}) {
    define(
        module, name,
        [call = function](In x, const Axes& axes, bool keepdims, OptionalDType dtype, Out out) {
          return call(x, axes, {keepdims, dtype}, out);
        },
        "x"_a, "axis"_a = nb::none(), nb::kw_only(), "keepdims"_a = false, "dtype"_a = nb::none());
  }
  for (const auto& [name, function] : Named<Reduction<TruthOptions>>{
           {"any", any}, {"all", all}, {"count_nonzero", count_nonzero}}) {
    define(
        module, name,
        [call = function](In x, const Axes& axes, bool keepdims, Out out) {
          return call(x, axes, {keepdims}, out);
        },
        "x"_a, "axis"_a = nb::none(), nb::kw_only(), "keepdims"_a = false);
  }
  for (const auto& [name, function] : Named<Reduction<VarianceOptions>>{
           {"var", var}, {"std", stddev}, {"nanvar", nanvar}, {"nanstd", nanstd}}) {
    define(
        module, name,
        [call = function](In x, const Axes& axes, double correction, double ddof, bool keepdims,
                          OptionalDType dtype, Out out) {
          if (correction != 0 && ddof != 0)
            throw Error(ErrorCode::InvalidArgument, "give correction or ddof, not both");
          return call(x, axes, {correction + ddof, keepdims, dtype}, out);
        },
        "x"_a, "axis"_a = nb::none(), nb::kw_only(), "correction"_a = 0.0, "ddof"_a = 0.0,
        "keepdims"_a = false, "dtype"_a = nb::none());
  }
  define(
      module, "vector_norm",
      [](In x, const Axes& axes, double order, bool keepdims, Out out) {
        return vector_norm(x, axes, {order, keepdims}, out);
      },
      "x"_a, nb::kw_only(), "axis"_a = nb::none(), "ord"_a = 2.0, "keepdims"_a = false);
  define(module, "norm", numpy_norm, "x"_a, "ord"_a = nb::none(), "axis"_a = nb::none(),
         "keepdims"_a = false);
  for (const auto& [name, function] :
       Named<Reduction<ScanOptions>>{{"cumulative_sum", cumulative_sum},
                                     {"cumulative_prod", cumulative_prod},
                                     {"cumsum", cumsum},
                                     {"cumprod", cumprod},
                                     {"logcumsumexp", logcumsumexp}}) {
    define(
        module, name,
        [call = function](In x, const Axes& axis, OptionalDType dtype, bool include_initial,
                          bool exclusive, bool reverse, Out out) {
          return call(x, axis, {dtype, include_initial, exclusive, reverse}, out);
        },
        "x"_a, "axis"_a = nb::none(), nb::kw_only(), "dtype"_a = nb::none(),
        "include_initial"_a = false, "exclusive"_a = false, "reverse"_a = false);
  }
}

void bind_sorting(nb::module_& module) {
  using Sort = Tensor (*)(In, int64_t, const SortOptions&, Out);
  for (const auto& [name, function] : Named<Sort>{{"sort", sort}, {"argsort", argsort}}) {
    define(
        module, name,
        [call = function](In x, int64_t axis, bool descending, std::optional<bool> /*stable*/,
                          Out out) { return call(x, axis, {descending}, out); },
        "x"_a, "axis"_a = -1, nb::kw_only(), "descending"_a = false, "stable"_a.none() = true);
  }
  define(
      module, "topk",
      [](In x, int64_t k, int64_t axis, bool largest, Out out) {
        return topk(x, k, {axis, largest}, out);
      },
      "x"_a, "k"_a, "axis"_a = -1, nb::kw_only(), "largest"_a = true);
  define(
      module, "searchsorted",
      [](In sorted, InOrNumber values, std::string_view side, OptionalIn sorter, Out out) {
        return searchsorted(sorted, values, {choose<bool>("side", side, {"left", "right"}), sorter},
                            out);
      },
      "sorted"_a, "values"_a, "side"_a = "left", "sorter"_a = nb::none());
  define(
      module, "partition",
      [](In x, const IntList& kth, int64_t axis, Out out) { return partition(x, kth, axis, out); },
      "x"_a, "kth"_a, "axis"_a = -1);
  define(module, "lexsort", with_output(lexsort), "keys"_a, "axis"_a = -1);
  define(
      module, "isin",
      [](InOrNumber x, InOrNumber members, bool invert, Out out) {
        return isin(x, members, {invert}, out);
      },
      "x"_a, "members"_a, nb::kw_only(), "invert"_a = false);
  define(
      module, "digitize",
      [](In x, In bins, bool right, Out out) { return digitize(x, bins, {right}, out); }, "x"_a,
      "bins"_a, "right"_a = false);
}

template <class Function>
void define_unique(nb::module_& module, const char* name, Function function) {
  define(
      module, name,
      [function](In x, std::optional<int64_t> axis, bool sorted, std::optional<bool> equal_nan,
                 Out out) { return function(x, UniqueOptions{axis, sorted, equal_nan}, out); },
      "x"_a, nb::kw_only(), "axis"_a = nb::none(), "sorted"_a = true, "equal_nan"_a = nb::none());
}

void bind_unique(nb::module_& module) {
  define_unique(module, "unique", with_output(unique));
  define_unique(module, "unique_values", with_output(unique_values));
  define_unique(module, "unique_counts", with_output(unique_counts));
  define_unique(module, "unique_inverse", with_output(unique_inverse));
  define_unique(module, "unique_all", with_output(unique_all));
}

}  // namespace

void bind_reductions(nb::module_& module) {
  bind_totals(module);
  bind_sorting(module);
  bind_unique(module);
}

}  // namespace tenon::python
