#include "ops/reduce/reduction.hpp"

#include <cmath>

#include "core/axes.hpp"
#include "core/execution/table.hpp"
#include "core/fail.hpp"
#include "core/integer_math.hpp"
#include "kernels/families.hpp"
#include "kernels/reduce/reduction.hpp"
#include "kernels/reduce/scan.hpp"
#include "kernels/reduce/statistic.hpp"
#include "ops/dispatch/direct_call.hpp"
#include "reference/reduction.hpp"
#include "tenon/ops/linear_algebra.hpp"
#include "tenon/ops/scan.hpp"
#include "tenon/ops/views.hpp"

namespace tenon {
namespace {

using namespace detail;

enum class WhenEmpty : std::uint8_t { Identity, Refuse };

struct Reduction {
  std::string_view name;
  Op op;
  WhenEmpty when_empty = WhenEmpty::Identity;
  kernels::Statistic statistic = {};
  /// The variant of a fold leaves NaN out.
  Form form = Form::Plain;
};

bool is_total(Op op) {
  return op == Op::ReduceSum || op == Op::ReduceProd || op == Op::CumulativeSum ||
         op == Op::CumulativeProd;
}

/// The row for reducing `x` in the dtype that was `asked` for, if any. Its output is that dtype,
/// even for integers, whose totals otherwise have 64 bits.
Capability reduction_row(std::string_view caller, Op op, const Tensor& x,
                         std::optional<DType> asked) {
  Capability row = supported_row(caller, op, asked.value_or(x.dtype()));
  if (!asked || op == Op::Argmax || op == Op::Argmin) return row;
  if (is_total(op) && is_integer(*asked)) row.output = *asked;
  if (row.output != *asked) reject("{}: cannot be computed in {}", caller, *asked);
  return row;
}

/// The elements as the references must see them to compute that row.
reference::Source terms_for(const Capability& row, const reference::Source& x) {
  const reference::Source terms = x.to(row.via.value_or(row.dtype));
  return is_total(row.op) && is_integer(row.output) ? terms.to(row.output) : terms;
}

StepPointer prepare_reduction(const Signature& signature, const Fusable& call,
                              const kernels::Elements& elements) {
  const Capability& row = signature.row;
  Layout output = signature.output;
  for (std::size_t axis = 0; output.rank() < elements.layout.rank(); ++axis) {
    if (call.axes[axis]) output.insert_axis(axis, 1, 0);
  }
  const kernels::ReductionOperands operands{elements, call.axes, output,
                                            call.form == Form::Variant};
  if (kernels::family::fold.contains(row.op)) return kernels::prepare_fold(row, operands);
  if (row.op == Op::Nonzero || (row.op == Op::ReduceNorm && call.statistic.order == 0)) {
    // Elements that are read as bools sum to the count of those that are not zero.
    return kernels::prepare_fold(table_row(Op::ReduceSum, DType::Bool), operands);
  }
  if (kernels::family::search.contains(row.op)) return kernels::prepare_search(row, operands);
  return kernels::prepare_statistic(row, call.statistic, operands);
}

/// For a few elements without gaps, which take no step.
std::optional<Tensor> reduce_directly(const Capability& row, const Tensor& x,
                                      const Fusable& fusable, const Shape& shape,
                                      const Output& out) {
  constexpr std::int64_t most_elements = 256;
  const std::int64_t count = dense_count(x);
  if (count == 0 || count > most_elements || Deferral::active != nullptr ||
      fusable.form != Form::Plain || row.result != Support::Native || row.output != x.dtype() ||
      itemsize(x.dtype()) < 4)
    return std::nullopt;
  const bool is_statistic = kernels::family::statistic.contains(row.op) && is_float(x.dtype()) &&
                            fusable.statistic.order != 0 && shape.numel() == 1;
  if (!is_statistic && !kernels::family::fold.contains(row.op)) return std::nullopt;
  kernels::AxisGroup kept;
  kernels::AxisGroup reduced;
  for (std::size_t axis = 0; axis < x.shape().size(); ++axis)
    (fusable.axes[axis] ? reduced : kept)
        .append(x.shape()[axis], x.strides()[axis] * kernels::pitch_of(row.dtype));
  DirectCall call(row, shape, kept.size(), out);
  call.reads(x);
  if (!call.is_possible() || !kept.is_linear() || !reduced.is_linear()) return std::nullopt;
  return call.run([&](std::byte* totals) {
    if (is_statistic)
      return kernels::summarise_few(row, fusable.statistic, TensorAccess::data(x), count, totals);
    kernels::fold_few(row, TensorAccess::data(x), kept, reduced, totals);
  });
}

Tensor reduce(const Reduction& reduction, const Tensor& x, const Axes& axes,
              const ReduceOptions& options, const Output& out) {
  const auto& [name, op, when_empty, statistic, form] = reduction;
  const Capability row = reduction_row(name, op, x, options.dtype);
  const Fusable call{.kind = Fusable::Kind::Reduction,
                     .form = form,
                     .axes = axis_set(resolve_axes(name, axes, x.shape().size())),
                     .statistic = statistic};
  Shape shape;
  for (std::size_t axis = 0; axis < x.shape().size(); ++axis) {
    if (call.axes[axis] && x.shape()[axis] == 0 && when_empty == WhenEmpty::Refuse) {
      reject("{}: axis {} of {} has no elements", name, axis, describe(x));
    }
    if (!call.axes[axis] || options.keepdims)
      shape.push_back(call.axes[axis] ? 1 : x.shape()[axis]);
  }
  if (std::optional<Tensor> result = reduce_directly(row, x, call, shape, out))
    return std::move(*result);
  const auto prepare = [&](const Signature& signature) {
    return prepare_reduction(signature, call, {signature.inputs[0]});
  };
  const auto by_lanes = [&](reference::Sources sources, reference::Sink result) {
    const kernels::Statistic& asked = call.statistic;
    if (call.form != Form::Plain)
      fail(ErrorCode::Unsupported, "the reference backend has no code for this");
    reference::reduce({row.op, asked.order, asked.correction, asked.takes_root},
                      terms_for(row, sources[0]), axes_in(call.axes, x.shape().size()), result);
  };
  return dispatch({.name = name, .row = row, .inputs = {&x, 1}, .shape = shape, .fusable = &call},
                  out, prepare, by_lanes);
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
  const double order = options.order.value_or(2);
  if (std::isnan(order)) reject("{}: the order is NaN", name);
  return reduce({.name = name, .op = Op::ReduceNorm, .statistic = {.order = order}}, x, axes,
                {.keepdims = options.keepdims}, out);
}

/// The singular values of each matrix, or the sums of its columns or rows. The norm is the greatest
/// or the least of them. They lie along the last axis.
Tensor norm_candidates(const Tensor& matrices, double order) {
  if (std::abs(order) == 2) return svdvals(matrices);
  if (std::abs(order) != 1 && !std::isinf(order))
    reject("a matrix has no norm of order {}; vector_norm takes any order", order);
  return vector_norm(matrices, std::isinf(order) ? -1 : -2, {.order = 1});
}

Tensor matrix_norm(const Tensor& x, const IntList& axes, const VectorNormOptions& options,
                   const Output& out) {
  const double order = options.order.value();
  Tensor candidates = norm_candidates(moveaxis(x, axes, {-2, -1}), order);
  if (options.keepdims) candidates = candidates.unsqueeze(axes);
  return vector_norm(candidates, -1, {.order = std::copysign(HUGE_VAL, order)}, out);
}

Tensor scan(std::string_view name, Op op, const Tensor& x, const Axes& axis,
            const ScanOptions& options, const Output& out) {
  const Capability row = reduction_row(name, op, x, options.dtype);
  if (!axis.is_all() && axis.list().size() != 1) {
    reject("{}: runs along one axis, not along {}", name, axis.list());
  }
  if (options.include_initial && options.exclusive) {
    reject("{}: include_initial and exclusive cannot both be set", name);
  }
  const IntList axes = resolve_axes(name, axis, x.shape().size());
  Shape shape = axis.is_all() ? Shape{x.numel()} : x.shape();
  std::int64_t& length = shape[axis.is_all() ? 0 : axes[0]];
  if (options.include_initial) length = checked_add(length, 1);
  const bool starts_with_identity = options.include_initial || options.exclusive;
  const auto prepare = [&](const Signature& signature) {
    return kernels::prepare_scan(signature.row,
                                 {.input = signature.inputs[0],
                                  .axes = axes,
                                  .starts_with_identity = starts_with_identity,
                                  .is_reversed = options.reverse},
                                 signature.output);
  };
  const auto by_lanes = [&](reference::Sources sources, reference::Sink result) {
    const reference::Source terms = terms_for(row, sources[0]);
    const std::size_t along = axis.is_all() ? 0 : axes[0];
    reference::scan({row.op, along, options.include_initial, options.exclusive, options.reverse},
                    axis.is_all() ? terms.reshape({x.numel()}) : terms, result);
  };
  return dispatch({.name = name,
                   .row = row,
                   .inputs = {&x, 1},
                   .shape = shape,
                   .works_in_place = !starts_with_identity},
                  out, prepare, by_lanes);
}

}  // namespace

Tensor detail::fold(Op op, const Tensor& x, const Axes& axes, const ReduceOptions& options) {
  return reduce({to_string(op), op}, x, axes, options, {});
}

Tensor detail::fold_numbers(std::string_view name, Op op, const Tensor& x, const Axes& axes,
                            const ReduceOptions& options, const Output& out) {
  const WhenEmpty when_empty = is_total(op) ? WhenEmpty::Identity : WhenEmpty::Refuse;
  return reduce({name, op, when_empty, {}, Form::Variant}, x, axes, options, out);
}

Tensor detail::reduce_into(const Capability& row, const Fusable& call, const ReducedTerms& terms,
                           const Tensor& result) {
  const Tensor* stored = terms.formula.tensor();
  const Expression::Code fused = stored != nullptr ? Expression::Code{{}, {*stored}}
                                                   : terms.formula.compile(terms.layout.dtype);
  const auto prepare = [&](const Signature& signature) {
    return prepare_reduction(
        signature, call,
        {terms.layout, stored != nullptr ? nullptr : &fused.code, signature.inputs});
  };
  return dispatch({.name = to_string(row.op),
                   .row = row,
                   .inputs = fused.inputs,
                   .shape = result.shape(),
                   .kernel = stored != nullptr ? "" : "fused"},
                  into(result), prepare);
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
  const IntList reduced = resolve_axes("norm", axes, x.shape().size());
  if (reduced.size() != 2 || !options.order) return named_norm("norm", x, axes, options, out);
  return explained([] { return "norm"; }, [&] { return matrix_norm(x, reduced, options, out); });
}

Tensor cumulative_sum(const Tensor& x, const Axes& axis, const ScanOptions& options,
                      const Output& out) {
  return scan("cumulative_sum", Op::CumulativeSum, x, axis, options, out);
}

Tensor cumulative_prod(const Tensor& x, const Axes& axis, const ScanOptions& options,
                       const Output& out) {
  return scan("cumulative_prod", Op::CumulativeProd, x, axis, options, out);
}

Tensor cumsum(const Tensor& x, const Axes& axis, const ScanOptions& options, const Output& out) {
  return scan("cumsum", Op::CumulativeSum, x, axis, options, out);
}

Tensor cumprod(const Tensor& x, const Axes& axis, const ScanOptions& options, const Output& out) {
  return scan("cumprod", Op::CumulativeProd, x, axis, options, out);
}

Tensor logcumsumexp(const Tensor& x, const Axes& axis, const ScanOptions& options,
                    const Output& out) {
  return scan("logcumsumexp", Op::CumulativeLogsumexp, x, axis, options, out);
}

}  // namespace tenon
