// Quantiles, counts, weighted means, covariances and distances.
#include <nanobind/stl/pair.h>

#include "define.hpp"
#include "results.hpp"

namespace tenon::python {
namespace {

void bind_quantiles(nb::module_& module) {
  using Quantile = Tensor (*)(In, const Operand&, const Axes&, const QuantileOptions&, Out);
  for (const auto& [name, function] :
       Named<Quantile>{{"quantile", quantile}, {"nanquantile", nanquantile}}) {
    define(
        module, name,
        [call = function](In x, InOrNumber q, const Axes& axes, std::string_view method,
                          bool keepdims, Out out) {
          return call(x, q, axes,
                      {keepdims,
                       choose<QuantileMethod>(
                           "method", method, {"linear", "lower", "higher", "nearest", "midpoint"})},
                      out);
        },
        "x"_a, "q"_a, "axis"_a = nb::none(), nb::kw_only(), "method"_a = "linear",
        "keepdims"_a = false);
  }
  for (const auto& [name, function] :
       Named<decltype(with_output(median))>{{"median", median}, {"nanmedian", nanmedian}}) {
    define(
        module, name,
        [call = function](In x, const Axes& axes, bool keepdims, Out out) {
          return call(x, axes, {keepdims}, out);
        },
        "x"_a, "axis"_a = nb::none(), nb::kw_only(), "keepdims"_a = false);
  }
}

HistogramResult numpy_histogram(In x, In bins, std::optional<std::pair<double, double>> range,
                                bool density, OptionalIn weights, Out out) {
  HistogramOptions options{.range = range, .weights = weights, .density = density};
  if (bins.rank() == 0 && is_integer(bins.dtype())) {
    options.bins = bins.item<int64_t>();
  } else {
    options.edges = bins;
  }
  return histogram(x, options, out);
}

void bind_moments(nb::module_& module) {
  define(
      module, "average",
      [](In x, const Axes& axes, OptionalIn weights, bool keepdims, Out out) {
        return average(x, axes, {weights, keepdims}, out);
      },
      "x"_a, "axis"_a = nb::none(), "weights"_a = nb::none(), nb::kw_only(), "keepdims"_a = false);
  define(
      module, "cov",
      [](In x, OptionalIn y, bool rowvar, bool bias, std::optional<double> ddof, Out out) {
        return cov(x, {y, rowvar, ddof.value_or(bias ? 0 : 1)}, out);
      },
      "x"_a, "y"_a = nb::none(), "rowvar"_a = true, "bias"_a = false, "ddof"_a = nb::none());
  define(
      module, "corrcoef",
      [](In x, OptionalIn y, bool rowvar, Out out) { return corrcoef(x, {y, rowvar}, out); }, "x"_a,
      "y"_a = nb::none(), "rowvar"_a = true);
}

}  // namespace

void bind_statistics(nb::module_& module) {
  bind_quantiles(module);
  bind_moments(module);
  define(module, "histogram", numpy_histogram, "x"_a, "bins"_a = HistogramOptions().bins,
         "range"_a = nb::none(), "density"_a = false, "weights"_a = nb::none());
  define(
      module, "bincount",
      [](In x, OptionalIn weights, int64_t minlength, Out out) {
        return bincount(x, {weights, minlength}, out);
      },
      "x"_a, "weights"_a = nb::none(), "minlength"_a = 0);
  define(
      module, "cdist", [](In a, In b, double order, Out out) { return cdist(a, b, {order}, out); },
      "a"_a, "b"_a, "p"_a = 2.0);
}

}  // namespace tenon::python
