// Scalar references for reductions.
#include "tenon/ops/reduction.hpp"

#include <cmath>
#include <numeric>

#include "support/lanes.hpp"
#include "support/probe.hpp"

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

const ProbeList list({
    probe({Op::ReduceSum, "sum", sum, total, [](Real length) { return Accuracy{4, 4 * length}; }}),
    probe({Op::ReduceProd, "prod", prod, product,
           [](Real length) { return Accuracy{2 * length}; }}),
    probe({Op::ReduceMean, "mean", mean, average, [](Real) { return Accuracy{4, 4}; }, {}}),
    probe({Op::ReduceMax, "max", max, extreme<1>}),
    probe({Op::ReduceMin, "min", min, extreme<-1>}),
    probe({Op::Argmax, "argmax", argmax, position_of_extreme<1>}),
    probe({Op::Argmin, "argmin", argmin, position_of_extreme<-1>}),
});

}  // namespace
}  // namespace tenon::test
