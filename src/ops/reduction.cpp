#include "ops/reduction.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "kernels/families.hpp"
#include "kernels/reduce/reduction.hpp"
#include "kernels/reduce/statistic.hpp"
#include "ops/dispatch.hpp"
#include "reference/reduction.hpp"

namespace tenon {
namespace {

using namespace detail;

enum class WhenEmpty : std::uint8_t { Identity, Refuse };

struct Reduction {
  std::string_view name;
  Op op;
  WhenEmpty when_empty = WhenEmpty::Identity;
  kernels::Statistic statistic = {};
};

StepPointer prepare_reduction(const Capability& row, const kernels::Statistic& statistic,
                              const kernels::ReductionOperands& operands) {
  if (kernels::family::fold.contains(row.op)) return kernels::prepare_fold(row, operands);
  if (kernels::family::search.contains(row.op)) return kernels::prepare_search(row, operands);
  return kernels::prepare_statistic(row, statistic, operands);
}

Tensor reduce(const Reduction& reduction, const Tensor& x, const Axes& axes,
              const ReduceOptions& options, const Output& out) {
  const auto& [name, op, when_empty, statistic] = reduction;
  const bool is_search = op == Op::Argmax || op == Op::Argmin;
  const Capability& row = supported_row(name, op, options.dtype.value_or(x.dtype()));
  if (options.dtype && !is_search && row.output != row.dtype) {
    reject("{}: cannot be computed in {}", name, row.dtype);
  }
  const AxisSet reduced = axis_set(resolve_axes(name, axes, x.shape().size()));
  Shape shape;
  for (std::size_t axis = 0; axis < x.shape().size(); ++axis) {
    if (reduced[axis] && x.shape()[axis] == 0 && when_empty == WhenEmpty::Refuse) {
      reject("{}: axis {} of {} has no elements", name, axis, describe(x));
    }
    if (!reduced[axis] || options.keepdims) shape.push_back(reduced[axis] ? 1 : x.shape()[axis]);
  }
  const auto prepare = [&](const Signature& signature) {
    Layout output = signature.output;
    for (std::size_t axis = 0; axis < x.shape().size() && !options.keepdims; ++axis) {
      if (!reduced[axis]) continue;
      output.shape.insert(axis, 1);
      output.strides.insert(axis, 0);
    }
    return prepare_reduction(signature.row, reduction.statistic,
                             {signature.inputs[0], reduced, output});
  };
  const auto by_lanes = [&](reference::Sources sources, reference::Sink result) {
    const kernels::Statistic& asked = reduction.statistic;
    reference::reduce({row.op, asked.order, asked.correction, asked.takes_root},
                      sources[0].to(row.via.value_or(row.dtype)),
                      axes_in(reduced, x.shape().size()), result);
  };
  return dispatch({.name = name, .row = row, .inputs = {&x, 1}, .shape = shape}, out, prepare,
                  by_lanes);
}

enum class Spread : std::uint8_t { Variance, Deviation };

Tensor variance(std::string_view name, Spread spread, const Tensor& x, const Axes& axes,
                const VarianceOptions& options, const Output& out) {
  const kernels::Statistic statistic{.correction = options.correction,
                                     .takes_root = spread == Spread::Deviation};
  return reduce({.name = name, .op = Op::ReduceVar, .statistic = statistic}, x, axes,
                {.keepdims = options.keepdims, .dtype = options.dtype}, out);
}

Tensor named_norm(std::string_view name, const Tensor& x, const Axes& axes,
                  const VectorNormOptions& options, const Output& out) {
  if (std::isnan(options.order)) reject("{}: the order is NaN", name);
  return reduce({.name = name, .op = Op::ReduceNorm, .statistic = {.order = options.order}}, x,
                axes, {.keepdims = options.keepdims}, out);
}

}  // namespace

Tensor detail::fold(Op op, const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  return reduce({to_string(op), op}, x, axes, options, {});
}

Tensor sum(const Tensor& x, const Axes& axes, const ReduceOptions& options, const Output& out) {
  return reduce({"sum", Op::ReduceSum}, x, axes, options, out);
}

Tensor prod(const Tensor& x, const Axes& axes, const ReduceOptions& options, const Output& out) {
  return reduce({"prod", Op::ReduceProd}, x, axes, options, out);
}

Tensor mean(const Tensor& x, const Axes& axes, const ReduceOptions& options, const Output& out) {
  return reduce({"mean", Op::ReduceMean}, x, axes, options, out);
}

Tensor max(const Tensor& x, const Axes& axes, const ReduceOptions& options, const Output& out) {
  return reduce({"max", Op::ReduceMax, WhenEmpty::Refuse}, x, axes, options, out);
}

Tensor min(const Tensor& x, const Axes& axes, const ReduceOptions& options, const Output& out) {
  return reduce({"min", Op::ReduceMin, WhenEmpty::Refuse}, x, axes, options, out);
}

Tensor argmax(const Tensor& x, const Axes& axes, const ReduceOptions& options, const Output& out) {
  return reduce({"argmax", Op::Argmax, WhenEmpty::Refuse}, x, axes, options, out);
}

Tensor argmin(const Tensor& x, const Axes& axes, const ReduceOptions& options, const Output& out) {
  return reduce({"argmin", Op::Argmin, WhenEmpty::Refuse}, x, axes, options, out);
}

Tensor any(const Tensor& x, const Axes& axes, const TruthOptions& options, const Output& out) {
  return reduce({"any", Op::ReduceAny}, x, axes, {.keepdims = options.keepdims}, out);
}

Tensor all(const Tensor& x, const Axes& axes, const TruthOptions& options, const Output& out) {
  return reduce({"all", Op::ReduceAll}, x, axes, {.keepdims = options.keepdims}, out);
}

Tensor count_nonzero(const Tensor& x, const Axes& axes, const TruthOptions& options,
                     const Output& out) {
  return reduce({"count_nonzero", Op::Nonzero}, x, axes, {.keepdims = options.keepdims}, out);
}

Tensor var(const Tensor& x, const Axes& axes, const VarianceOptions& options, const Output& out) {
  return variance("var", Spread::Variance, x, axes, options, out);
}

Tensor stddev(const Tensor& x, const Axes& axes, const VarianceOptions& options,
              const Output& out) {
  return variance("stddev", Spread::Deviation, x, axes, options, out);
}

Tensor std(const Tensor& x, const Axes& axes, const VarianceOptions& options, const Output& out) {
  return variance("std", Spread::Deviation, x, axes, options, out);
}

Tensor logsumexp(const Tensor& x, const Axes& axes, const ReduceOptions& options,
                 const Output& out) {
  return reduce({"logsumexp", Op::ReduceLogsumexp}, x, axes, options, out);
}

Tensor vector_norm(const Tensor& x, const Axes& axes, const VectorNormOptions& options,
                   const Output& out) {
  return named_norm("vector_norm", x, axes, options, out);
}

Tensor norm(const Tensor& x, const Axes& axes, const VectorNormOptions& options,
            const Output& out) {
  return named_norm("norm", x, axes, options, out);
}

}  // namespace tenon
