#include "tenon/ops/random.hpp"

#include <cmath>
#include <limits>

#include "core/axes.hpp"
#include "core/fail.hpp"
#include "kernels/access/transfer.hpp"
#include "kernels/random/draw.hpp"
#include "ops/creation/creation.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "ops/dispatch/promotion.hpp"
#include "tenon/ops/movement.hpp"

namespace tenon {

using namespace detail;

namespace {

/// The nearest value of a float dtype.
double rounded(double value, DType dtype) {
  alignas(double) std::array<std::byte, sizeof(double)> element{};
  auto* bytes = reinterpret_cast<std::byte*>(&value);
  kernels::Transfer(DType::F64, dtype)({.data = bytes}, {.data = element.data()}, 1, 1);
  kernels::Transfer(dtype, DType::F64)({.data = element.data()}, {.data = bytes}, 1, 1);
  return value;
}

/// The greatest value of the dtype that is below `high`, given that `low` is one such. Of gaps that
/// double, the first that rounding does not close leads to it.
double value_below(double low, double high, DType dtype) {
  const double least_gap = dtype == DType::F64 ? std::numeric_limits<double>::min() : 0x1p-150;
  double gap = std::max(std::ldexp(std::abs(high), -info(dtype).bits), least_gap);
  for (; high - gap > low; gap *= 2) {
    const double value = rounded(high - gap, dtype);
    if (value < high) return value;
  }
  return low;
}

}  // namespace

struct Generator::Call {
  std::string_view name;
  const Capability& row;
  const Shape& shape;
  kernels::Distribution distribution = {};
  std::span<const Tensor> inputs = {};
};

Tensor Generator::draw(const Call& call, const Output& out) {
  check_shape(call.name, call.shape);
  const kernels::Draw drawn{.row = table_row(call.row.op, arithmetic_dtype(call.row.dtype)),
                            .distribution = call.distribution,
                            .state = {.key = seed_, .position = position_, .stream = stream_}};
  Tensor result =
      dispatch({.name = call.name, .row = call.row, .inputs = call.inputs, .shape = call.shape},
               out, [&](const Signature& signature) {
                 return kernels::prepare_draw(drawn, signature.inputs, signature.output);
               });
  position_ += drawn.blocks(call.shape.numel());
  return result;
}

Tensor Generator::uniform(const Shape& shape, const UniformOptions& options, const Output& out) {
  const DType dtype = created_dtype(options.dtype, DType::F32, out);
  const Capability& row = supported_row("uniform", Op::RandomUniform, dtype);
  const double low = rounded(options.low, dtype);
  const double high = rounded(options.high, dtype);
  if (!std::isfinite(rounded(high - low, kernels::widened(arithmetic_dtype(dtype))))) {
    reject("uniform: the range from {} to {} is not finite in {}", options.low, options.high,
           dtype);
  }
  if (low >= high) {
    reject("uniform: the range from {} to {} is empty in {}", options.low, options.high, dtype);
  }
  const kernels::Distribution distribution{
      .offset = low, .scale = high - low, .greatest = value_below(low, high, dtype)};
  return draw({"uniform", row, shape, distribution}, out);
}

Tensor Generator::normal(const Shape& shape, const NormalOptions& options, const Output& out) {
  const Capability& row =
      supported_row("normal", Op::RandomNormal, created_dtype(options.dtype, DType::F32, out));
  if (!std::isfinite(options.mean)) reject("normal: the mean {} is not finite", options.mean);
  if (!std::isfinite(options.stddev) || options.stddev < 0) {
    reject("normal: the standard deviation {} is negative or not finite", options.stddev);
  }
  return draw({"normal", row, shape, {.offset = options.mean, .scale = options.stddev}}, out);
}

Tensor Generator::integers(const Scalar& low, const Scalar& high, const Shape& shape,
                           const IntegersOptions& options, const Output& out) {
  const Capability& row =
      supported_row("integers", Op::RandomInteger, created_dtype(options.dtype, DType::I64, out));
  const std::optional<Whole> least = whole_value(low);
  const std::optional<Whole> bound = whole_value(high);
  if (!least || !bound) {
    reject("integers: the bounds must be integers, not {} and {}", low.dtype(), high.dtype());
  }
  const Whole greatest = options.endpoint ? *bound : *bound - 1;
  if (greatest < *least) reject("integers: the range from {} to {} is empty", *least, *bound);
  check_fits("integers", {*least, greatest}, row.dtype);
  const kernels::Distribution distribution{.least = static_cast<std::uint64_t>(*least),
                                           .span = static_cast<std::uint64_t>(greatest - *least)};
  return draw({"integers", row, shape, distribution}, out);
}

Tensor Generator::bernoulli(const Operand& probability, const Shape& shape,
                            std::optional<DType> dtype, const Output& out) {
  const Capability& row =
      supported_row("bernoulli", Op::RandomBernoulli, created_dtype(dtype, DType::Bool, out));
  const Tensor given = to_tensor("bernoulli", probability, probability.scalar().dtype());
  if (is_complex(given.dtype())) {
    reject("bernoulli: probabilities must be real, not {}", given.dtype());
  }
  check_broadcasts_to("bernoulli", "the probabilities", given, shape);
  return draw({.name = "bernoulli", .row = row, .shape = shape, .inputs = {&given, 1}}, out);
}

Tensor Generator::bernoulli(const Tensor& probabilities, std::optional<DType> dtype,
                            const Output& out) {
  return bernoulli(probabilities, probabilities.shape(), dtype, out);
}

Tensor Generator::permutation(std::int64_t count, std::optional<DType> dtype, const Output& out) {
  const Capability& row =
      supported_row("permutation", Op::RandomPermutation, created_dtype(dtype, DType::I64, out));
  if (count > 0) check_fits("permutation", {count - 1}, row.dtype);
  return draw({"permutation", row, {count}}, out);
}

Tensor Generator::permutation(const Tensor& x, std::int64_t axis, const Output& out) {
  const std::size_t along = resolve_axis("permutation", axis, x.shape().size());
  Generator advanced = *this;
  const Tensor order = advanced.permutation(x.shape()[along]);
  Tensor result =
      explained([] { return "permutation"; }, [&] { return take(x, order, axis, out); });
  *this = advanced;
  return result;
}

}  // namespace tenon
