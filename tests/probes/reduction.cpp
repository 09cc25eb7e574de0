// Probes of reductions and scans.
#include "tenon/ops/reduction.hpp"

#include <algorithm>
#include <cmath>

#include "reference/reduction.hpp"
#include "support/probe.hpp"
#include "tenon/capability.hpp"
#include "tenon/ops/scan.hpp"

namespace tenon::test {
namespace {

struct Reduction {
  Op op;
  std::string name;
  Tensor (*function)(const Tensor&, const Axes&, const ReduceOptions&, const Output&);
  /// For lanes of that length.
  Accuracy (*accuracy)(Real length) = [](Real) { return Accuracy{}; };
  Domain domain = {.has_extremes = true};
};

/// Integers are summed and multiplied in 64 bits.
reference::Source terms_of(const Array& x, Op op) {
  const bool totals = op == Op::ReduceSum || op == Op::ReduceProd || op == Op::CumulativeSum ||
                      op == Op::CumulativeProd;
  return totals && is_integer(x.dtype) ? x.source().to(capability(op, x.dtype).output) : x.source();
}

Array reduced(const reference::Reduction& reduction, const Array& x, const Index& axes,
              bool keepdims) {
  Shape shape;
  for (int64_t axis = 0; axis < std::ssize(x.shape); ++axis) {
    const bool is_kept = std::ranges::count(axes, axis) == 0;
    if (is_kept || keepdims) shape.push_back(is_kept ? x.shape[axis] : 1);
  }
  return Array::computed(x.dtype, shape, [&](Sink out) {
    reference::reduce(reduction, terms_of(x, reduction.op), axes, out);
  });
}

/// Real factors of about 1, and complex ones of about that magnitude.
Array factors(DType dtype, const Shape& shape, Random& random) {
  if (!is_float(real_dtype(dtype))) return random.array(dtype, shape, {.has_zero = false});
  Array array = random.array(dtype, shape, {.low = -0.05, .high = 0.05});
  for (Number& value : array.values) value = converted(value + 1.0L, DType::C128, dtype);
  return array;
}

Probe probe(const Reduction& reduction) {
  const auto make = [=](DType dtype, Random& random) -> Trial {
    const Shape shape = random.shape();
    const Index axes = random.axes(std::ssize(shape));
    const ReduceOptions options{.keepdims = random.coin()};
    return {{reduction.op == Op::ReduceProd ? factors(dtype, shape, random)
                                            : random.array(dtype, shape, reduction.domain)},
            [=](const Tensors& x, const Output& out) {
              return reduction.function(x[0], axes, options, out);
            },
            [=](const Arrays& x) -> Expected {
              const Array exact = reduced({reduction.op}, x[0], axes, options.keepdims);
              return {exact,
                      reduction.accuracy(static_cast<Real>(shape.numel()) / exact.values.size())};
            }};
  };
  return {reduction.op, reduction.name, make};
}

/// A reduction whose options, besides `keepdims`, are already chosen.
struct Statistic {
  std::function<Tensor(const Tensor&, const Axes&, bool keepdims, const Output&)> call;
  reference::Reduction fold;
  Accuracy accuracy = {};
};

Trial statistic_trial(const Statistic& statistic, const Array& input, Random& random) {
  const Index axes = random.axes(std::ssize(input.shape));
  const bool keepdims = random.coin();
  return {{input},
          [=](const Tensors& x, const Output& out) {
            return statistic.call(x[0], axes, keepdims, out);
          },
          [=](const Arrays& x) -> Expected {
            return {reduced(statistic.fold, x[0], axes, keepdims), statistic.accuracy};
          }};
}

using TruthFunction = Tensor (*)(const Tensor&, const Axes&, const TruthOptions&, const Output&);

/// The elements are nearly all zero, nearly all not, or mixed, so that lanes give both answers.
Probe truth_probe(Op op, const std::string& name, TruthFunction function) {
  const auto make = [=](DType dtype, Random& random) {
    Array input = random.array(dtype, random.shape(), {.has_extremes = true, .has_zero = false});
    const int64_t zeros_in_32 = std::array{1, 16, 31}[random.integer(0, 2)];
    for (Number& value : input.values) {
      if (random.integer(0, 31) < zeros_in_32) value = converted(0, DType::I8, dtype);
    }
    const auto call = [=](const Tensor& x, const Axes& axes, bool keepdims, const Output& out) {
      return function(x, axes, {.keepdims = keepdims}, out);
    };
    return statistic_trial({call, {op}}, input, random);
  };
  return {op, name, make};
}

template <bool takes_root>
Trial variance_trial(DType dtype, Random& random) {
  const double correction = random.coin() ? 0.5 : 0;
  const auto call = [=](const Tensor& x, const Axes& axes, bool keepdims, const Output& out) {
    const VarianceOptions options{.correction = correction, .keepdims = keepdims};
    return takes_root ? stddev(x, axes, options, out) : var(x, axes, options, out);
  };
  const reference::Reduction fold{
      .op = Op::ReduceVar, .correction = correction, .takes_root = takes_root};
  return statistic_trial({call, fold, {16}}, random.array(dtype, random.shape()), random);
}

Probe norm_probe(const std::string& name, double order) {
  const auto make = [=](DType dtype, Random& random) {
    const auto call = [=](const Tensor& x, const Axes& axes, bool keepdims, const Output& out) {
      return vector_norm(x, axes, {.order = order, .keepdims = keepdims}, out);
    };
    const reference::Reduction fold{.op = Op::ReduceNorm, .order = order};
    return statistic_trial({call, fold, {16}}, random.array(dtype, random.shape()), random);
  };
  return {Op::ReduceNorm, name, make};
}

Array running_totals(const Array& x, int64_t axis, const ScanOptions& options, Op op) {
  Shape shape = x.shape;
  shape[axis] += options.include_initial ? 1 : 0;
  const reference::Scan scan{op, static_cast<std::size_t>(axis), options.include_initial,
                             options.exclusive, options.reverse};
  return Array::computed(x.dtype, shape,
                         [&](Sink out) { reference::scan(scan, terms_of(x, op), out); });
}

template <Op op>
Trial scan_trial(DType dtype, Random& random) {
  constexpr bool is_sum = op == Op::CumulativeSum;
  const Shape shape = random.shape();
  const bool is_flat = random.integer(0, 3) == 0;
  const int64_t axis = is_flat ? 0 : random.integer(0, std::ssize(shape) - 1);
  const int64_t start = random.integer(0, 3);
  const ScanOptions options{
      .include_initial = start == 1, .exclusive = start == 2, .reverse = random.coin()};
  // Rounding errors grow with the length only in f64, which narrower floats are totalled in.
  const auto length = static_cast<Real>(is_flat ? shape.numel() : shape[axis]);
  const Real ulps = real_dtype(dtype) == DType::F64 ? 2 * length : 1;
  const Domain terms{.has_extremes = !is_float(dtype)};
  return {{is_sum ? random.array(dtype, shape, terms) : factors(dtype, shape, random)},
          [=](const Tensors& x, const Output& out) {
            const Axes axes = is_flat ? Axes() : Axes(axis);
            return is_sum ? cumulative_sum(x[0], axes, options, out)
                          : cumulative_prod(x[0], axes, options, out);
          },
          [=](const Arrays& x) -> Expected {
            const Array input{dtype, is_flat ? Shape{shape.numel()} : shape, x[0].values};
            return {running_totals(input, axis, options, op), {ulps, is_sum ? 4 : 0}};
          }};
}

Trial log_scan_trial(DType dtype, Random& random) {
  const Shape shape = random.shape();
  const int64_t axis = random.integer(0, std::ssize(shape) - 1);
  const int64_t start = random.integer(0, 3);
  const ScanOptions options{
      .include_initial = start == 1, .exclusive = start == 2, .reverse = random.coin()};
  const bool gives_f64 = capability(Op::CumulativeLogsumexp, dtype).output == DType::F64;
  const Real ulps = gives_f64 ? 2 * static_cast<Real>(shape[axis]) : 1;
  return {
      {random.array(dtype, shape, {.has_extremes = is_float(dtype) && random.coin()})},
      [=](const Tensors& x, const Output& out) { return logcumsumexp(x[0], axis, options, out); },
      [=](const Arrays& x) -> Expected {
        return {running_totals(x[0], axis, options, Op::CumulativeLogsumexp), {ulps, 4}};
      }};
}

const ProbeList reduction_probes({
    probe({Op::ReduceSum, "sum", sum, [](Real length) { return Accuracy{4, 4 * length}; }}),
    probe({Op::ReduceProd, "prod", prod, [](Real length) { return Accuracy{2 * length}; }}),
    probe({Op::ReduceMean, "mean", mean, [](Real) { return Accuracy{4, 4}; }, {}}),
    probe({Op::ReduceMax, "max", max}),
    probe({Op::ReduceMin, "min", min}),
    probe({Op::Argmax, "argmax", argmax}),
    probe({Op::Argmin, "argmin", argmin}),
    probe({Op::ReduceLogsumexp, "logsumexp", logsumexp, [](Real) { return Accuracy{8, 4}; }, {}}),
    truth_probe(Op::ReduceAny, "any", any),
    truth_probe(Op::ReduceAll, "all", all),
    truth_probe(Op::Nonzero, "count_nonzero", count_nonzero),
    {Op::ReduceVar, "var", variance_trial<false>},
    {Op::ReduceVar, "stddev", variance_trial<true>},
    norm_probe("norm_0", 0),
    norm_probe("norm_1", 1),
    norm_probe("norm_2", 2),
    norm_probe("norm_3", 3),
    norm_probe("norm_negative", -1.5),
    norm_probe("norm_greatest", HUGE_VAL),
    norm_probe("norm_least", -HUGE_VAL),
    {Op::CumulativeSum, "cumulative_sum", scan_trial<Op::CumulativeSum>},
    {Op::CumulativeProd, "cumulative_prod", scan_trial<Op::CumulativeProd>},
    {Op::CumulativeLogsumexp, "logcumsumexp", log_scan_trial},
});

}  // namespace
}  // namespace tenon::test
