#include "compare.hpp"

#include <cmath>
#include <complex>

#include "text.hpp"

namespace tenon::cli {
namespace {

using Number = std::complex<double>;

/// For halves, two units in the last place. Narrower floats are only ever converted to, exactly.
double default_relative(DType dtype) {
  if (dtype == DType::BF16) return 0x1p-6;
  return dtype == DType::F16 ? 0x1p-9 : 1e-3;
}

bool is_nan(Number value) {
  return std::isnan(value.real()) || std::isnan(value.imag());
}

template <class T, class Agree>
std::optional<std::string> find_difference(const Tensor& actual, const Tensor& expected,
                                           Agree agree) {
  const std::vector<T> ours = actual.to_vector<T>();
  const std::vector<T> theirs = expected.to_vector<T>();
  std::int64_t count = 0;
  std::int64_t first = 0;
  for (std::int64_t index = 0; index < std::ssize(ours); ++index) {
    if (!agree(ours[index], theirs[index]) && count++ == 0) first = index;
  }
  if (count == 0) return std::nullopt;
  const auto element = [&](const Tensor& tensor) { return tensor.reshape({-1}).select(0, first); };
  return fmt::format("{} of {} values differ; the first, at {}, is {} and should be {}", count,
                     ours.size(), first, element(actual), element(expected));
}

}  // namespace

std::optional<std::string> difference(const Tensor& actual, const Tensor& expected,
                                      const Tolerance& tolerance) {
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) {
    return fmt::format("it is {} and should be {}", type_text(actual), type_text(expected));
  }
  if (!is_float(real_dtype(actual.dtype()))) {
    return find_difference<std::int64_t>(actual, expected, std::equal_to());
  }
  const double relative = tolerance.relative.value_or(default_relative(actual.dtype()));
  const double absolute = tolerance.absolute.value_or(1e-7);
  return find_difference<Number>(actual, expected, [&](Number ours, Number theirs) {
    if (ours == theirs || (is_nan(ours) && is_nan(theirs))) return true;
    const double distance = std::abs(ours - theirs);
    return std::isfinite(distance) && distance <= absolute + (relative * std::abs(theirs));
  });
}

}  // namespace tenon::cli
