// Weighted means, covariances and distances.
#include "tenon/ops/statistics.hpp"

#include <cmath>

#include "core/execution/copy_counter.hpp"
#include "core/fail.hpp"
#include "kernels/distance/distance.hpp"
#include "ops/dispatch/composition.hpp"
#include "ops/dispatch/promotion.hpp"
#include "ops/reduce/squared_distances.hpp"
#include "tenon/ops/contraction.hpp"
#include "tenon/ops/movement.hpp"
#include "tenon/ops/operators.hpp"
#include "tenon/ops/reduction.hpp"
#include "tenon/ops/views.hpp"

namespace tenon {
namespace {

using namespace detail;

/// With the axes of `x`.
Tensor aligned_weights(const Tensor& x, const Tensor& weights, const IntList& axes) {
  if (weights.shape() == x.shape()) return weights;
  if (weights.shape() != sizes_at(x.shape(), axes)) {
    reject("the weights {} have neither the shape of {} nor that of its axes {}", describe(weights),
           describe(x), axes);
  }
  const Tensor padded = weights.unsqueeze(axis_range(axes.size(), x.shape().size()));
  return moveaxis(padded, axis_range(0, axes.size()), axes);
}

/// Each operand, with a variable to a row.
std::vector<Tensor> variables_of(std::string_view name, const Tensor& x,
                                 const CovarianceOptions& options) {
  std::vector<Tensor> parts{x};
  if (options.y) parts.push_back(*options.y);
  for (Tensor& part : parts) {
    if (part.rank() != 1 && part.rank() != 2)
      reject("{}: {} is neither a vector nor a matrix", name, describe(part));
    if (part.rank() == 2 && !options.rowvar) part = part.transpose();
    if (part.rank() == 1) part = part.unsqueeze(0);
    if (part.size(1) != parts[0].size(1))
      reject("{}: x has {} observations, but y has {}", name, parts[0].size(1), part.size(1));
  }
  return parts;
}

/// The variables less their means. It lies in memory as the first operand does.
Tensor centred(std::span<const Tensor> parts, const Shape& shape, DType dtype) {
  count_copies(1, dense_bytes(dtype, shape), "the observations take a centred copy");
  const bool is_by_columns = std::abs(parts[0].strides()[0]) < std::abs(parts[0].strides()[1]);
  const Tensor all = is_by_columns ? new_result(dtype, {shape[1], shape[0]}).transpose()
                                   : new_result(dtype, shape);
  std::int64_t first = 0;
  for (const Tensor& part : parts) {
    sub(part, mean(part, 1, {true, dtype}), into(all.slice(0, {first, first + part.size(0)})));
    first += part.size(0);
  }
  return all;
}

/// `scale * x * xᴴ`. Bands of rows skip most of one triangle, which then mirrors the other.
void gram(const Tensor& x, double scale, const Tensor& result) {
  const std::int64_t size = x.size(0);
  const std::int64_t band = std::max<std::int64_t>(96, size / 8);
  for (std::int64_t first = 0; first < size; first += band) {
    const Slice rows{first, first + band};
    const Slice before{0, first};
    dot_general(x(rows), x(Slice{0, first + band}), {1, 1},
                {.conjugate_right = true, .alpha = scale},
                into(result(rows, Slice{0, first + band})));
    conj(result(rows, before).transpose(), into(result(before, rows)));
  }
}

Tensor covariances(std::string_view name, bool is_normalised, const Tensor& x,
                   const CovarianceOptions& options, const Output& out) {
  const Capability& row = supported_row(
      name, Op::Covariance, common_dtype(name, x.dtype(), options.y.value_or(x).dtype()));
  const std::vector<Tensor> parts = variables_of(name, x, options);
  const std::int64_t size = parts[0].size(0) + (options.y ? parts[1].size(0) : 0);
  const std::int64_t observations = parts[0].size(1);
  const auto multiply = [&](std::span<const Tensor> inputs, const Tensor& result) {
    const DType dtype = working_dtype(row);
    const Tensor deviations = centred(inputs, {size, observations}, dtype);
    // Rows of length 1 neither overflow nor underflow when they are multiplied.
    if (is_normalised) deviations /= vector_norm(deviations, 1, {.keepdims = true});
    const Tensor target = result.reshape({size, size});
    const Tensor matrix = result.dtype() == dtype ? target : new_result(dtype, target.shape());
    const double freedom =
        static_cast<double>(observations) - (is_normalised ? 0 : options.correction);
    gram(deviations, freedom > 0 ? 1 / freedom : std::nan(""), matrix);
    if (is_normalised) {
      const Tensor spreads = sqrt(matrix.diagonal().real());
      fused(matrix.numel(), [&] {
        const Tensor ratios = matrix / (spreads.unsqueeze(1) * spreads);
        copy(is_complex(dtype) ? ratios : clamp(ratios, -1, 1), into(target));
      });
    } else if (result.dtype() != dtype) {
      copy(matrix, into(target));
    }
  };
  return compose({name, row, parts, size == 1 ? Shape() : Shape{size, size}}, out, multiply);
}

/// The operands must outlive it.
Request distance_request(const std::array<Tensor, 2>& operands) {
  constexpr std::string_view name = "cdist";
  const auto& [a, b] = operands;
  const Capability& row = supported_row(name, Op::Cdist, common_dtype(name, a.dtype(), b.dtype()));
  if (a.rank() < 2 || b.rank() < 2 || a.size(-1) != b.size(-1))
    reject("cdist: {} and {} are not matrices whose rows are equally long", describe(a),
           describe(b));
  Shape batch = batch_sizes(a.shape());
  if (!broadcast_with(batch, batch_sizes(b.shape())))
    reject("cdist: batch sizes do not broadcast: {} and {}", a.shape(), b.shape());
  return {name, row, operands, concatenated(batch, {a.size(-2), b.size(-2)})};
}

Tensor euclidean(const Request& request, kernels::Distance distance, const Output& out) {
  return dispatch(request, out, [distance](const Signature& signature) {
    return kernels::prepare_distances(signature.row, signature.inputs, signature.output, distance);
  });
}

}  // namespace

Tensor average(const Tensor& x, const Axes& axes, const AverageOptions& options,
               const Output& out) {
  constexpr std::string_view name = "average";
  if (!options.weights) return mean(x, axes, {options.keepdims}, out);
  const Capability& row =
      supported_row(name, Op::ReduceMean, common_dtype(name, x.dtype(), options.weights->dtype()));
  const ReducedAxes reduced(name, x, axes, options.keepdims);
  const auto weigh = [&](std::span<const Tensor> inputs, const Tensor& result) {
    const DType dtype = working_dtype(row);
    const Tensor weights = aligned_weights(x, inputs[1], reduced.axes);
    const Tensor total = sum(weights, axes, {true, dtype});
    if (!all(total).item<bool>()) reject("the weights sum to 0");
    copy(sum(inputs[0].to(dtype) * weights, axes, {true}) / total, into(reduced.kept_in(result)));
  };
  return compose_fused({name, row, std::array{x, *options.weights}, reduced.shape}, out, weigh);
}

Tensor cov(const Tensor& x, const CovarianceOptions& options, const Output& out) {
  return covariances("cov", false, x, options, out);
}

Tensor corrcoef(const Tensor& x, const CovarianceOptions& options, const Output& out) {
  return covariances("corrcoef", true, x, options, out);
}

Tensor detail::squared_distances(const Tensor& a, const Tensor& b) {
  const std::array operands{a, b};
  return euclidean(distance_request(operands), kernels::Distance::Squared, {});
}

Tensor cdist(const Tensor& a, const Tensor& b, const DistanceOptions& options, const Output& out) {
  const std::array operands{a, b};
  const Request request = distance_request(operands);
  if (!(options.order >= 0)) reject("cdist: the order must be 0 or more, not {}", options.order);
  if (options.order == 2) return euclidean(request, kernels::Distance::Plain, out);
  return compose(request, out, [&](std::span<const Tensor> inputs, const Tensor& result) {
    const DType dtype = working_dtype(request.row);
    fused(result.numel() * a.size(-1), [&] {
      const Tensor gaps = inputs[0].unsqueeze(-2).to(dtype) - inputs[1].unsqueeze(-3);
      copy(vector_norm(gaps, -1, {options.order}), into(result));
    });
  });
}

}  // namespace tenon
