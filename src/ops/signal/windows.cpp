#include "tenon/ops/windows.hpp"

#include <numbers>

#include "core/fail.hpp"
#include "ops/creation/creation.hpp"
#include "ops/dispatch/composition.hpp"
#include "tenon/ops/movement.hpp"
#include "tenon/ops/operators.hpp"
#include "tenon/ops/ranges.hpp"

namespace tenon {
namespace {

using namespace detail;

constexpr double pi = std::numbers::pi;

/// `profile` gives the window at positions from -1 to 1. It is even, so one half mirrors the other.
Tensor window(std::string_view name, std::int64_t size, const WindowOptions& options,
              const Output& out, FunctionRef<Tensor(const Tensor&)> profile) {
  const Capability& row =
      supported_row(name, Op::Window, created_dtype(options.dtype, DType::F64, out));
  check_shape(name, {size});
  return compose({name, row, {}, {size}}, out, [&](std::span<const Tensor>, const Tensor& result) {
    if (size <= 1) return static_cast<void>(copy(1, into(result)));
    const std::int64_t span = options.periodic ? size : size - 1;
    const std::int64_t half = (span / 2) + 1;
    const Tensor offsets = arange(-span, 1, 2, DType::F64);
    fused(half, [&] { copy(profile(offsets / span), into(result(Slice{.stop = half}))); });
    copy(result(Slice{span - size + 1, span - half + 1}).flip(),
         into(result(Slice{.start = half})));
  });
}

/// Of `I0(beta * sqrt(y)) / I0(beta)` as a power series in `y`, up to 1.
std::vector<double> bessel_terms(double beta) {
  std::vector<double> terms{1};
  double total = 1;
  while (terms.back() > 0x1p-56 * total) {
    const double ratio = beta / static_cast<double>(2 * terms.size());
    total += terms.emplace_back(terms.back() * ratio * ratio);
  }
  for (double& term : terms) term /= total;
  return terms;
}

}  // namespace

Tensor hanning(std::int64_t size, const WindowOptions& options, const Output& out) {
  return window("hanning", size, options, out,
                [](const Tensor& x) { return 0.5 + (0.5 * cos(pi * x)); });
}

Tensor hamming(std::int64_t size, const WindowOptions& options, const Output& out) {
  return window("hamming", size, options, out,
                [](const Tensor& x) { return 0.54 + (0.46 * cos(pi * x)); });
}

Tensor blackman(std::int64_t size, const WindowOptions& options, const Output& out) {
  return window("blackman", size, options, out, [](const Tensor& x) {
    const Tensor cosine = cos(pi * x);
    return (1 + cosine) * (0.34 + (0.16 * cosine));
  });
}

Tensor bartlett(std::int64_t size, const WindowOptions& options, const Output& out) {
  return window("bartlett", size, options, out, [](const Tensor& x) { return 1 - abs(x); });
}

Tensor kaiser(std::int64_t size, double beta, const WindowOptions& options, const Output& out) {
  constexpr double greatest_beta = 700;
  if (!(std::abs(beta) <= greatest_beta))
    reject("kaiser: beta must be within {} of 0, not {}", greatest_beta, beta);
  const std::vector<double> terms = bessel_terms(beta);
  return window("kaiser", size, options, out, [&](const Tensor& x) {
    const Tensor y = (1 - x) * (1 + x);
    Tensor total = y * terms.back();
    for (std::size_t power = terms.size() - 2; power > 0; --power)
      total = (total + terms[power]) * y;
    return total + terms[0];
  });
}

}  // namespace tenon
