// Interpolation, convolution and correlation of vectors.
#include "core/fail.hpp"
#include "core/integer_math.hpp"
#include "kernels/binning/binning.hpp"
#include "kernels/correlate/correlate.hpp"
#include "ops/dispatch/composition.hpp"
#include "ops/dispatch/promotion.hpp"
#include "tenon/ops/signals.hpp"

namespace tenon {
namespace {

using namespace detail;

kernels::Polyline polyline_of(const Tensor& xp, const Tensor& fp, const InterpOptions& options) {
  using Value = std::complex<double>;
  if (xp.rank() != 1 || xp.shape() != fp.shape() || xp.numel() == 0)
    reject("interp: xp and fp must be vectors of one length above 0, not {} and {}", describe(xp),
           describe(fp));
  kernels::Polyline line{xp.to_vector<double>(), fp.to_vector<Value>(), {}, {}};
  double before = line.points[0];
  for (const double point : line.points) {
    if (!(before <= point)) reject("interp: xp must ascend, but {} follows {}", point, before);
    before = point;
  }
  for (const std::optional<Scalar>& end : {options.left, options.right}) {
    if (end && is_complex(end->dtype()) && !is_complex(fp.dtype()))
      reject("interp: left and right must be real, as fp is");
  }
  line.left = options.left.value_or(line.values.front()).to<Value>();
  line.right = options.right.value_or(line.values.back()).to<Value>();
  return line;
}

/// A correlation is a convolution with the reversed conjugate of `b`.
Tensor slide(bool correlates, const Tensor& a, const Tensor& b, Overlap mode, const Output& out) {
  const std::string_view name = correlates ? "correlate" : "convolve";
  const Capability& row =
      supported_row(name, Op::Correlate, common_dtype(name, a.dtype(), b.dtype()));
  if (a.rank() != 1 || b.rank() != 1 || a.numel() == 0 || b.numel() == 0)
    reject("{}: {} and {} must be vectors with elements", name, describe(a), describe(b));
  const bool swaps = a.numel() < b.numel();
  const std::int64_t taps = std::min(a.numel(), b.numel());
  // How many fewer taps meet the signal at the first result, and at the last.
  std::int64_t lead = mode == Overlap::Full ? taps - 1 : 0;
  std::int64_t trail = lead;
  if (mode == Overlap::Same) {
    lead = correlates && swaps ? (taps - 1) / 2 : taps / 2;
    trail = taps - 1 - lead;
  }
  const Shape shape{checked_add(std::max(a.numel(), b.numel()) - taps + 1, lead + trail)};
  const Tensor first = in_arithmetic(a);
  const Tensor second = in_arithmetic(b);
  const std::array inputs = swaps ? std::array{correlates ? second.flip() : second, first.flip()}
                                  : std::array{first, correlates ? second : second.flip()};
  return dispatch({name, row, inputs, shape}, out, [&](const Signature& signature) {
    return kernels::prepare_correlation(signature.row,
                                        {signature.inputs[0], signature.inputs[1], -lead,
                                         correlates && swaps, correlates && !swaps},
                                        signature.output);
  });
}

}  // namespace

Tensor interp(const Operand& x, const Tensor& xp, const Tensor& fp, const InterpOptions& options,
              const Output& out) {
  constexpr std::string_view name = "interp";
  const Capability& row =
      supported_row(name, Op::Interp, common_dtype(name, std::array<Operand, 3>{fp, xp, x}));
  const Tensor positions = to_tensor(name, x, x.scalar().dtype());
  if (is_complex(positions.dtype()) || is_complex(xp.dtype()))
    reject("interp: x and xp must be real");
  const kernels::Polyline line = polyline_of(xp, fp, options);
  return dispatch(
      {name, row, {&positions, 1}, positions.shape()}, out, [&](const Signature& signature) {
        return kernels::prepare_interpolation(signature.inputs[0], line, signature.output);
      });
}

Tensor convolve(const Tensor& a, const Tensor& b, Overlap mode, const Output& out) {
  return slide(false, a, b, mode, out);
}

Tensor correlate(const Tensor& a, const Tensor& b, Overlap mode, const Output& out) {
  return slide(true, a, b, mode, out);
}

}  // namespace tenon
