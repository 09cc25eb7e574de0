// Histograms and counts of integers.
#include "kernels/binning/binning.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "core/integer_math.hpp"
#include "ops/dispatch/composition.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/operators.hpp"
#include "tenon/ops/ranges.hpp"
#include "tenon/ops/reduction.hpp"
#include "tenon/ops/signals.hpp"
#include "tenon/ops/statistics.hpp"

namespace tenon {
namespace {

using namespace detail;

std::vector<Tensor> with_weights(std::string_view name, const Tensor& x,
                                 const std::optional<Tensor>& weights) {
  if (!weights) return {in_arithmetic(x)};
  if (weights->shape() != x.shape() || is_complex(weights->dtype()))
    reject("{}: the weights {} must be real, with the shape of {}", name, describe(*weights),
           describe(x));
  return {in_arithmetic(x), *weights};
}

Capability counting_row(Op op, std::span<const Tensor> inputs) {
  return with_output(table_row(op, inputs[0].dtype()),
                     inputs.size() == 1 ? DType::I64 : DType::F64);
}

/// The value of a float dtype that is written as that number is, unless it has none.
double as_element(double number, DType dtype) {
  const auto element = full({}, number, is_float(dtype) ? dtype : DType::F64).item<double>();
  return std::isfinite(element) ? element : number;
}

/// They are f32 beside narrow floats, where that tells them apart.
Tensor equal_edges(const Tensor& x, const HistogramOptions& options) {
  if (options.bins < 1) reject("there must be a bin, not {}", options.bins);
  auto [low, high] = options.range.value_or(std::pair(0.0, 1.0));
  if (!options.range && x.numel() != 0) {
    low = min(x).item<double>();
    high = max(x).item<double>();
  }
  if (!std::isfinite(low) || !std::isfinite(high) || low > high)
    reject("the range from {} to {} is not finite, or descends; give a range", low, high);
  low = as_element(low, x.dtype());
  high = as_element(high, x.dtype());
  const double margin = low == high ? 0.5 : 0;
  const Tensor exact = linspace(low - margin, high + margin, checked_add(options.bins, 1));
  for (const DType dtype :
       {is_float(x.dtype()) ? kernels::widened(x.dtype()) : DType::F64, DType::F64}) {
    Tensor edges = exact.to(dtype);
    if (all(edges(Slice{.start = 1}) > edges(Slice{.stop = -1})).item<bool>() &&
        std::isfinite(edges[0].item<double>()) && std::isfinite(edges[-1].item<double>()))
      return edges;
  }
  reject("the range from {} to {} is too narrow for {} bins", low, high, options.bins);
}

std::vector<double> checked_edges(const Tensor& edges) {
  if (edges.rank() != 1 || edges.numel() < 2 || is_complex(edges.dtype()))
    reject("histogram: the edges must be a real vector of 2 or more, not {}", describe(edges));
  std::vector<double> values = edges.to_vector<double>();
  const auto descends = [](double edge, double next) { return !(edge <= next); };
  if (const auto found = std::ranges::adjacent_find(values, descends); found != values.end())
    reject("histogram: the edges must ascend, but {} follows {}", found[1], found[0]);
  return values;
}

}  // namespace

HistogramResult histogram(const Tensor& x, const HistogramOptions& options, const Output& out) {
  constexpr std::string_view name = "histogram";
  const Capability& row = supported_row(name, Op::Histogram, x.dtype());
  const std::vector<Tensor> inputs = with_weights(name, x, options.weights);
  const Tensor edges = options.edges ? *options.edges
                                     : explained([&] { return name; },
                                                 [&] { return equal_edges(inputs[0], options); });
  const std::vector<double> values = checked_edges(edges);
  const Tensor counts =
      dispatch({name, counting_row(row.op, inputs), inputs, {values.size() - 1}},
               options.density ? Output() : out, [&](const Signature& signature) {
                 return kernels::prepare_histogram(signature.inputs, values, signature.output);
               });
  if (!options.density) return {counts, edges};
  return {divide(counts / diff(Tensor::from(values)), sum(counts), out), edges};
}

Tensor bincount(const Tensor& x, const BincountOptions& options, const Output& out) {
  constexpr std::string_view name = "bincount";
  const Capability& row = supported_row(name, Op::Bincount, x.dtype());
  const std::vector<Tensor> inputs = with_weights(name, x, options.weights);
  if (options.minlength < 0) reject("bincount: minlength is {}", options.minlength);
  std::int64_t bins = options.minlength;
  if (x.numel() != 0) {
    const Tensor least = min(inputs[0]);
    const Tensor greatest = max(inputs[0]);
    if (least.item<double>() < 0) reject("bincount: the element {} is negative", least);
    if (greatest.item<double>() > 0x1p60)
      fail(ErrorCode::OutOfMemory, "bincount: the element {} needs too many bins", greatest);
    bins = std::max(bins, greatest.item<std::int64_t>() + 1);
  }
  return dispatch({name, counting_row(row.op, inputs), inputs, {bins}}, out,
                  [&](const Signature& signature) {
                    return kernels::prepare_bincount(signature.inputs, signature.output);
                  });
}

}  // namespace tenon
