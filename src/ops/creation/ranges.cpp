#include "tenon/ops/ranges.hpp"

#include <cmath>
#include <limits>

#include "core/fail.hpp"
#include "kernels/creation/creation.hpp"
#include "ops/creation/creation.hpp"
#include "ops/dispatch/composition.hpp"
#include "ops/dispatch/promotion.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/movement.hpp"

namespace tenon {
namespace {

using namespace detail;
using kernels::RealRamp;
using kernels::WholeRamp;

constexpr std::int64_t greatest_i64 = std::numeric_limits<std::int64_t>::max();

template <class Ramp>
Tensor make_ramp(const Capability& row, std::int64_t count, const Ramp& ramp, const Output& out) {
  const std::string_view name = to_string(row.op);
  check_shape(name, {count});
  return dispatch({.name = name, .row = row, .inputs = {}, .shape = {count}}, out,
                  [&](const Signature& signature) {
                    return kernels::prepare_ramp(signature.row, ramp, signature.output);
                  });
}

bool is_finite(std::complex<double> value) {
  return std::isfinite(value.real()) && std::isfinite(value.imag());
}

std::complex<double> finite_value(const Capability& row, const Scalar& number) {
  const auto value = number.to<std::complex<double>>();
  if (is_complex(number.dtype()) && !is_complex(row.dtype)) {
    reject("{}: {} cannot hold a complex number", to_string(row.op), row.dtype);
  }
  if (!is_finite(value)) {
    reject("{}: the number {} is not finite", to_string(row.op),
           std::isfinite(value.real()) ? value.imag() : value.real());
  }
  return value;
}

/// `Number` is `Whole` or `double`.
template <class Number>
struct Progression {
  Number start;
  Number stop;
  Number step;

  std::int64_t count() const {
    if (step == 0) reject("arange: the step is 0");
    if (step > 0 ? stop <= start : stop >= start) return 0;
    Number steps = (stop - start) / step;
    if constexpr (std::is_same_v<Number, double>) {
      steps = std::max(std::ceil(steps), 1.0);
    } else {
      steps += (stop - start) % step != 0 ? 1 : 0;
    }
    if (steps >= static_cast<Number>(greatest_i64)) {
      fail(ErrorCode::LimitExceeded, "arange: there are too many steps of {} from {} to {}", step,
           start, stop);
    }
    return static_cast<std::int64_t>(steps);
  }
};

Tensor whole_arange(const Progression<Whole>& numbers, std::optional<DType> asked,
                    const Output& out) {
  const std::int64_t count = numbers.count();
  const Whole last = numbers.start + ((count - 1) * numbers.step);
  const bool needs_u64 = count > 0 && std::max(numbers.start, last) > greatest_i64;
  const DType dtype = created_dtype(asked, needs_u64 ? DType::U64 : DType::I64, out);
  const Capability& row = supported_row("arange", Op::Arange, dtype);
  if (!is_integer(dtype)) {
    const RealRamp ramp{static_cast<double>(numbers.start), static_cast<double>(numbers.step)};
    return make_ramp(row, count, ramp, out);
  }
  if (count > 0) check_fits("arange", {numbers.start, last}, dtype);
  const WholeRamp ramp{static_cast<std::uint64_t>(numbers.start),
                       static_cast<std::uint64_t>(numbers.step)};
  return make_ramp(row, count, ramp, out);
}

Whole divide_down(Whole value, std::int64_t divisor) {
  return (value / divisor) - (value % divisor < 0 ? 1 : 0);
}

WholeRamp whole_division(Whole start, Whole stop, std::int64_t steps) {
  const Whole step = divide_down(stop - start, steps);
  return {.start = static_cast<std::uint64_t>(start),
          .step = static_cast<std::uint64_t>(step),
          .remainder = static_cast<std::uint64_t>(stop - start - (step * steps)),
          .divisor = static_cast<std::uint64_t>(steps)};
}

RealRamp real_division(std::complex<double> start, std::complex<double> stop, std::int64_t steps) {
  const double scale = is_finite(stop - start) ? 1 : 2;
  const std::complex<double> distance = (stop / scale) - (start / scale);
  return {.start = start, .step = distance / static_cast<double>(steps), .scale = scale};
}

Tensor make_eye(std::string_view name, std::int64_t rows, const EyeOptions& options,
                const Output& out) {
  const DType dtype = created_dtype(options.dtype, DType::F32, out);
  const Shape shape{rows, options.columns.value_or(rows)};
  check_shape(name, shape);
  return dispatch(
      {.name = name, .row = supported_row(name, Op::Eye, dtype), .inputs = {}, .shape = shape}, out,
      [&](const Signature& signature) {
        return kernels::prepare_eye(options.offset, signature.output);
      });
}

}  // namespace

Tensor arange(const Scalar& start, const Scalar& stop, const Scalar& step,
              std::optional<DType> dtype, const Output& out) {
  const std::optional<Whole> first = whole_value(start);
  const std::optional<Whole> end = whole_value(stop);
  const std::optional<Whole> stride = whole_value(step);
  if (first && end && stride) return whole_arange({*first, *end, *stride}, dtype, out);
  const DType usual = common_dtype("arange", std::array<Operand, 3>{start, stop, step});
  const Capability& row = supported_row("arange", Op::Arange, created_dtype(dtype, usual, out));
  const Progression<double> numbers{finite_value(row, start).real(), finite_value(row, stop).real(),
                                    finite_value(row, step).real()};
  return make_ramp(row, numbers.count(), RealRamp{numbers.start, numbers.step}, out);
}

Tensor arange(const Scalar& start, const Scalar& stop, std::optional<DType> dtype,
              const Output& out) {
  return arange(start, stop, 1, dtype, out);
}

Tensor arange(const Scalar& stop, std::optional<DType> dtype, const Output& out) {
  return arange(0, stop, 1, dtype, out);
}

Tensor linspace(const Scalar& start, const Scalar& stop, std::int64_t count,
                const LinspaceOptions& options, const Output& out) {
  const std::optional<Whole> first = whole_value(start);
  const std::optional<Whole> last = whole_value(stop);
  const DType usual =
      first && last ? DType::F64 : common_dtype("linspace", std::array<Operand, 2>{start, stop});
  const Capability& row =
      supported_row("linspace", Op::Linspace, created_dtype(options.dtype, usual, out));
  check_shape("linspace", {count});
  const std::int64_t steps = std::max<std::int64_t>(options.endpoint ? count - 1 : count, 1);
  if (first && last && is_integer(row.dtype)) {
    // Without the end point, `stop` itself need not fit.
    const Whole reached = *first + divide_down((*last - *first) * (count - 1), steps);
    if (count > 0) check_fits("linspace", {*first, reached}, row.dtype);
    return make_ramp(row, count, whole_division(*first, *last, steps), out);
  }
  const std::complex<double> end = finite_value(row, stop);
  RealRamp ramp = real_division(finite_value(row, start), end, steps);
  if (options.endpoint) ramp.last = end;
  return make_ramp(row, count, ramp, out);
}

Tensor logspace(double start, double stop, std::int64_t count, const LogspaceOptions& options,
                const Output& out) {
  const Capability& row =
      supported_row("logspace", Op::Linspace, created_dtype(options.dtype, DType::F64, out));
  check_shape("logspace", {count});
  return compose(
      {"logspace", row, {}, {count}}, out, [&](std::span<const Tensor>, const Tensor& result) {
        const bool is_direct = result.dtype() == DType::F64;
        const Tensor powers = linspace(start, stop, count, {options.endpoint, DType::F64},
                                       is_direct ? into(result) : Output());
        pow(options.base, powers, into(powers));
        if (!is_direct) copy(powers, into(result));
      });
}

Tensor eye(std::int64_t rows, const EyeOptions& options, const Output& out) {
  return make_eye("eye", rows, options, out);
}

Tensor identity(std::int64_t size, std::optional<DType> dtype, const Output& out) {
  return make_eye("identity", size, {.dtype = dtype}, out);
}

}  // namespace tenon
