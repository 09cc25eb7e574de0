// Scalar references for reductions and scans.
#include "tenon/ops/reduction.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/lanes.hpp"
#include "support/probe.hpp"
#include "tenon/ops/scan.hpp"

namespace tenon::test {
namespace {

struct Reduction {
  Op op;
  std::string name;
  Tensor (*function)(const Tensor&, const Axes&, const ReduceOptions&, const Output&);
  Number (*fold)(const Lane&, DType);
  /// For lanes of that length.
  Accuracy (*accuracy)(Real length) = [](Real) { return Accuracy{}; };
  Domain domain = {.has_extremes = true};
};

Number total(const Lane& lane, DType dtype) {
  if (!is_integer(dtype)) return std::accumulate(lane.begin(), lane.end(), Number(0));
  Integer sum = 0;
  for (const Number value : lane) sum += static_cast<Integer>(value.real());
  return wrapped(sum, dtype);
}

Number product(const Lane& lane, DType dtype) {
  if (!is_integer(dtype))
    return std::accumulate(lane.begin(), lane.end(), Number(1), std::multiplies());
  std::uint64_t bits = 1;
  for (const Number value : lane)
    bits *= static_cast<std::uint64_t>(static_cast<Integer>(value.real()));
  return wrapped(bits, dtype);
}

Number average(const Lane& lane, DType /*dtype*/) {
  return total(lane, DType::F64) / static_cast<Real>(lane.size());
}

template <int sign>
Number position_of_extreme(const Lane& lane, DType /*dtype*/) {
  std::size_t best = 0;
  for (std::size_t index = 0; index < lane.size() && !std::isnan(lane[best].real()); ++index) {
    if (!(sign * lane[index].real() <= sign * lane[best].real())) best = index;
  }
  return static_cast<Real>(best);
}

template <int sign>
Number extreme(const Lane& lane, DType dtype) {
  return lane[static_cast<std::size_t>(position_of_extreme<sign>(lane, dtype).real())];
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
    const Index axes = some_axes(std::ssize(shape), random);
    const ReduceOptions options{.keepdims = random.coin()};
    return {{reduction.op == Op::ReduceProd ? factors(dtype, shape, random)
                                            : random.array(dtype, shape, reduction.domain)},
            [=](const Tensors& x, const Output& out) {
              return reduction.function(x[0], axes, options, out);
            },
            [=](const Arrays& x) -> Expected {
              const Array exact = Lanes(x[0], axes).reduce(options.keepdims, [&](const Lane& lane) {
                return reduction.fold(lane, dtype);
              });
              return {exact,
                      reduction.accuracy(static_cast<Real>(shape.numel()) / exact.values.size())};
            },
            // A long lane leaves one value for each chunk.
            static_cast<std::size_t>(shape.numel() / 8)};
  };
  return {reduction.op, reduction.name, make};
}

Number log_of_summed_powers(const Lane& lane, DType /*dtype*/) {
  Real sum = 0;
  for (const Number value : lane) sum += std::exp(value.real());
  return std::log(sum);
}

Real nonzeros(const Lane& lane) {
  return static_cast<Real>(std::ssize(lane) - std::ranges::count(lane, Number(0)));
}

Real variance(const Lane& lane, Real correction) {
  const Number mean = average(lane, DType::F64);
  Real squares = 0;
  for (const Number value : lane) squares += std::norm(value - mean);
  return squares / (static_cast<Real>(lane.size()) - correction);
}

Real norm_of(const Lane& lane, Real order) {
  std::vector<Real> magnitudes;
  for (const Number value : lane) magnitudes.push_back(std::abs(value));
  if (order == 0) return nonzeros(lane);
  if (std::isinf(order))
    return order > 0 ? std::ranges::max(magnitudes) : std::ranges::min(magnitudes);
  Real sum = 0;
  for (const Real magnitude : magnitudes) sum += std::pow(magnitude, order);
  return std::pow(sum, 1 / order);
}

/// A reduction whose options, besides `keepdims`, are already chosen.
struct Statistic {
  std::function<Tensor(const Tensor&, const Axes&, bool keepdims, const Output&)> call;
  std::function<Number(const Lane&)> fold;
  Accuracy accuracy = {};
};

Trial statistic_trial(const Statistic& statistic, const Array& input, Random& random) {
  const Index axes = some_axes(std::ssize(input.shape), random);
  const bool keepdims = random.coin();
  return {{input},
          [=](const Tensors& x, const Output& out) {
            return statistic.call(x[0], axes, keepdims, out);
          },
          [=](const Arrays& x) -> Expected {
            return {Lanes(x[0], axes).reduce(keepdims, statistic.fold), statistic.accuracy};
          },
          input.values.size() / 8};
}

using TruthFunction = Tensor (*)(const Tensor&, const Axes&, const TruthOptions&, const Output&);

/// The elements are nearly all zero, nearly all not, or mixed, so that lanes give both answers.
Probe truth_probe(Op op, const std::string& name, TruthFunction function,
                  Number (*fold)(const Lane&)) {
  const auto make = [=](DType dtype, Random& random) {
    Array input = random.array(dtype, random.shape(), {.has_extremes = true, .has_zero = false});
    const int64_t zeros_in_32 = std::array{1, 16, 31}[random.integer(0, 2)];
    for (Number& value : input.values) {
      if (random.integer(0, 31) < zeros_in_32) value = converted(0, DType::I8, dtype);
    }
    const auto call = [=](const Tensor& x, const Axes& axes, bool keepdims, const Output& out) {
      return function(x, axes, {.keepdims = keepdims}, out);
    };
    return statistic_trial({call, fold}, input, random);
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
  const auto fold = [=](const Lane& lane) {
    return takes_root ? std::sqrt(variance(lane, correction)) : variance(lane, correction);
  };
  return statistic_trial({call, fold, {16}}, random.array(dtype, random.shape()), random);
}

Probe norm_probe(const std::string& name, double order) {
  const auto make = [=](DType dtype, Random& random) {
    const auto call = [=](const Tensor& x, const Axes& axes, bool keepdims, const Output& out) {
      return vector_norm(x, axes, {.order = order, .keepdims = keepdims}, out);
    };
    const auto fold = [=](const Lane& lane) { return norm_of(lane, order); };
    return statistic_trial({call, fold, {16}}, random.array(dtype, random.shape()), random);
  };
  return {Op::ReduceNorm, name, make};
}

Array running_totals(const Array& x, int64_t axis, const ScanOptions& options, Op op) {
  const bool is_sum = op == Op::CumulativeSum;
  Shape shape = x.shape;
  shape[axis] += options.include_initial ? 1 : 0;
  // With `include_initial`, the scan ends on a spare element that is left out of every result.
  const Array padded = Array::generate(x.dtype, shape, [&](Index at) {
    at[axis] -= options.include_initial && options.reverse ? 1 : 0;
    return at[axis] < 0 || at[axis] == x.shape[axis] ? Number(0) : x.at(at);
  });
  return Lanes(padded, {axis}).map([&](Lane lane) {
    if (options.reverse) std::ranges::reverse(lane);
    Number running = is_sum ? 0 : 1;
    for (Number& value : lane) {
      const Number before = running;
      running = (is_sum ? total : product)({running, value}, x.dtype);
      value = options.exclusive || options.include_initial ? before : running;
    }
    if (options.reverse) std::ranges::reverse(lane);
    return lane;
  });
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

const ProbeList list({
    probe({Op::ReduceSum, "sum", sum, total, [](Real length) { return Accuracy{4, 4 * length}; }}),
    probe({Op::ReduceProd, "prod", prod, product,
           [](Real length) { return Accuracy{2 * length}; }}),
    probe({Op::ReduceMean, "mean", mean, average, [](Real) { return Accuracy{4, 4}; }, {}}),
    probe({Op::ReduceMax, "max", max, extreme<1>}),
    probe({Op::ReduceMin, "min", min, extreme<-1>}),
    probe({Op::Argmax, "argmax", argmax, position_of_extreme<1>}),
    probe({Op::Argmin, "argmin", argmin, position_of_extreme<-1>}),
    probe({Op::ReduceLogsumexp,
           "logsumexp",
           logsumexp,
           log_of_summed_powers,
           [](Real) { return Accuracy{8, 4}; },
           {}}),
    truth_probe(Op::ReduceAny, "any", any,
                [](const Lane& lane) { return Number(nonzeros(lane) > 0 ? 1 : 0); }),
    truth_probe(Op::ReduceAll, "all", all,
                [](const Lane& lane) { return Number(nonzeros(lane) == lane.size() ? 1 : 0); }),
    truth_probe(Op::Nonzero, "count_nonzero", count_nonzero,
                [](const Lane& lane) { return Number(nonzeros(lane)); }),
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
});

}  // namespace
}  // namespace tenon::test
