#include "support/expected.hpp"

#include <algorithm>
#include <cmath>

#include "tenon/format.hpp"

namespace tenon::test {
namespace {

DType computed_in(DType dtype) {
  return real_dtype(dtype) == DType::F64 ? DType::F64 : DType::F32;
}

Real slack_of(Number exact, DType dtype, const Accuracy& accuracy) {
  const Real magnitude = is_complex(dtype) ? std::abs(exact) : std::abs(exact.real());
  return accuracy.ulps *
         unit_in_last_place(std::max(magnitude, accuracy.scale), computed_in(dtype));
}

bool is_within(Real actual, Real exact, Real slack, DType dtype) {
  const Real low = rounded(exact - slack, dtype);
  const Real high = rounded(exact + slack, dtype);
  if (std::isnan(actual)) return std::isnan(low) || std::isnan(high);
  // A dtype without infinity has NaN past its greatest value, and that bounds nothing.
  return !(std::isnan(low) && std::isnan(high)) && !(actual < low) && !(actual > high);
}

bool agrees(Number actual, Number exact, Real slack, DType dtype) {
  if (is_bool(dtype)) return actual == converted(exact, DType::F64, dtype);
  if (is_integer(dtype)) return actual.real() == wrapped(static_cast<Integer>(exact.real()), dtype);
  return is_within(actual.real(), exact.real(), slack, dtype) &&
         (!is_complex(dtype) || is_within(actual.imag(), exact.imag(), slack, dtype));
}

std::string first_mismatch(const Array& exact, const Tensor& tensor,
                           const std::function<Real(std::size_t)>& slack) {
  if (tensor.shape() != exact.shape) {
    return fmt::format("the shape is {}, not {}", tensor.shape(), exact.shape);
  }
  const Array actual = Array::of(tensor);
  for (std::size_t index = 0; index < exact.values.size(); ++index) {
    const Number ours = actual.values[index];
    const Number right = exact.values[index];
    if (agrees(ours, right, slack(index), actual.dtype)) continue;
    return fmt::format("element {} of {}{} is ({:.20}, {:.20}), not ({:.20}, {:.20})", index,
                       actual.dtype, actual.shape, ours.real(), ours.imag(), right.real(),
                       right.imag());
  }
  return {};
}

}  // namespace

std::string Expected::mismatch(const Tensor& actual) const {
  return first_mismatch(exact, actual, [&](std::size_t index) {
    return slack_of(exact.values[index], actual.dtype(), accuracy);
  });
}

std::string Expected::mismatch_after_adding(const Array& held, const Tensor& actual) const {
  const DType dtype = actual.dtype();
  Array total = exact;
  for (std::size_t index = 0; index < total.values.size(); ++index) {
    Number& value = total.values[index];
    const Number before = held.values.at(index);
    if (is_integer(dtype)) {
      value =
          wrapped(static_cast<Integer>(value.real()) + static_cast<Integer>(before.real()), dtype);
    } else {
      value = before + (is_bool(dtype) ? converted(value, DType::F64, dtype) : value);
    }
  }
  // Through a fallback copy, the result is rounded before it is added.
  return first_mismatch(total, actual, [&](std::size_t index) {
    const Number result = exact.values[index];
    return slack_of(result, dtype, accuracy) + slack_of(total.values[index], dtype, {.ulps = 1}) +
           unit_in_last_place(std::abs(result), arithmetic_dtype(dtype));
  });
}

bool is_accurate(Real actual, Real exact, DType dtype, const Accuracy& accuracy) {
  if (exact == 0) return actual == 0 && std::signbit(actual) == std::signbit(exact);
  return is_within(actual, exact, slack_of(exact, dtype, accuracy), dtype);
}

}  // namespace tenon::test
