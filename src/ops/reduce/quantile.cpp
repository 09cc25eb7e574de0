// Medians and other quantiles.
#include <cmath>

#include "core/fail.hpp"
#include "kernels/sort/sort.hpp"
#include "ops/dispatch/composition.hpp"
#include "ops/dispatch/promotion.hpp"
#include "tenon/ops/statistics.hpp"

namespace tenon {
namespace {

using namespace detail;

template <QuantileMethod method>
double position_by(double share, std::int64_t count) {
  const double position = share * static_cast<double>(count - 1);
  switch (method) {
    case QuantileMethod::Lower: return std::floor(position);
    case QuantileMethod::Higher: return std::ceil(position);
    case QuantileMethod::Nearest: return std::nearbyint(position);
    case QuantileMethod::Midpoint: return (std::floor(position) + std::ceil(position)) / 2;
    default: return position;
  }
}

std::vector<double> shares_in(std::string_view name, const Tensor& q) {
  if (q.rank() > 1 || is_complex(q.dtype()))
    reject("{}: q must be a real number or a vector of them, not {}", name, describe(q));
  std::vector<double> shares = q.to_vector<double>();
  for (const double share : shares) {
    if (!(share >= 0 && share <= 1)) reject("{}: q must be from 0 to 1, not {}", name, share);
  }
  return shares;
}

Tensor quantiles_of(std::string_view name, const Tensor& x, const Operand& given, const Axes& axes,
                    const QuantileOptions& options, const Output& out) {
  using enum QuantileMethod;
  constexpr std::array positions{position_by<Linear>, position_by<Lower>, position_by<Higher>,
                                 position_by<Nearest>, position_by<Midpoint>};
  const Capability& row = supported_row(name, Op::Quantile, x.dtype());
  const Tensor q = to_tensor(name, given, given.scalar().dtype());
  const kernels::Quantiles quantiles{shares_in(name, q),
                                     positions.at(static_cast<std::size_t>(options.method)),
                                     name.starts_with("nan")};
  const ReducedAxes reduced(name, x, axes, options.keepdims);
  if (sizes_at(x.shape(), reduced.axes).numel() == 0)
    reject("{}: the axes {} of {} have no elements", name, reduced.axes, describe(x));
  const auto prepare = [&](const Signature& signature) {
    // The shares lie along a last axis of the output, and the input gets one of size 1.
    Layout input = signature.inputs[0];
    Layout output = signature.output;
    const std::int64_t stride = q.rank() == 1 ? output.strides[0] : 0;
    if (q.rank() == 1) output.erase_axis(0);
    const AxisSet set = axis_set(reduced.axes);
    for (std::size_t axis = 0; output.rank() < input.rank(); ++axis) {
      if (set[axis]) output.insert_axis(axis, 1, 0);
    }
    IntList along = axes_in(set, input.rank());
    along.push_back(std::ssize(input.shape));
    input.append_axis(1, 0);
    output.append_axis(q.numel(), stride);
    return kernels::prepare_quantiles(
        signature.row, {input, along, kernels::SortDirection::Ascending}, quantiles, output);
  };
  return dispatch({name, row, {&x, 1}, concatenated(q.shape(), reduced.shape)}, out, prepare);
}

}  // namespace

Tensor quantile(const Tensor& x, const Operand& q, const Axes& axes, const QuantileOptions& options,
                const Output& out) {
  return quantiles_of("quantile", x, q, axes, options, out);
}

Tensor median(const Tensor& x, const Axes& axes, const QuantileOptions& options,
              const Output& out) {
  return quantiles_of("median", x, 0.5, axes, options, out);
}

Tensor nanquantile(const Tensor& x, const Operand& q, const Axes& axes,
                   const QuantileOptions& options, const Output& out) {
  return quantiles_of("nanquantile", x, q, axes, options, out);
}

Tensor nanmedian(const Tensor& x, const Axes& axes, const QuantileOptions& options,
                 const Output& out) {
  return quantiles_of("nanmedian", x, 0.5, axes, options, out);
}

}  // namespace tenon
