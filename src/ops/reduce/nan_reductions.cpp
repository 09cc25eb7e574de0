// Folds of floats leave NaN out themselves. The other reductions are composed of those.
#include "tenon/ops/nan_reductions.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "ops/dispatch/composition.hpp"
#include "ops/reduce/reduction.hpp"
#include "tenon/ops/movement.hpp"
#include "tenon/ops/operators.hpp"

namespace tenon {
namespace {

using namespace detail;

using Reduce = Tensor (*)(const Tensor&, const Axes&, const ReduceOptions&, const Output&);

struct Function {
  std::string_view name;
  Op op;
};

Tensor total_of_numbers(const Function& function, const Tensor& x, const Axes& axes,
                        const ReduceOptions& options, const Output& out) {
  if (is_float(x.dtype()) && is_float(options.dtype.value_or(x.dtype())))
    return fold_numbers(function.name, function.op, x, axes, options, out);
  if (function.op == Op::ReduceSum) return sum(where(isnan(x), 0, x), axes, options, out);
  return prod(where(isnan(x), 1, x), axes, options, out);
}

/// One of these functions, on floats or complex numbers.
struct Skipping {
  Tensor count() const { return count_nonzero(equal(x, x), axes, {true}); }
  Tensor mean(const Tensor& counts) const {
    const DType wide = kernels::widened(x.dtype());
    return divide(total_of_numbers({"nansum", Op::ReduceSum}, x, axes, {true, wide}, {}), counts);
  }

  const Tensor& x;
  const Axes& axes;
  /// With the reduced axes.
  Tensor result;
};

Tensor skipping(const Function& function, const Tensor& x, const Axes& axes,
                const ReduceOptions& options, const Output& out,
                FunctionRef<void(const Skipping&)> body) {
  Capability row = supported_row(function.name, function.op, options.dtype.value_or(x.dtype()));
  if (options.dtype && is_integer(*options.dtype) && is_integer(row.output) &&
      row.op <= Op::ReduceProd)
    row.output = *options.dtype;
  const bool converts = options.dtype && (row.op == Op::ReduceMean || row.op == Op::ReduceVar);
  if (converts && row.output != options.dtype)
    reject("{}: cannot be computed in {}", function.name, row.dtype);
  const ReducedAxes reduced(function.name, x, axes, options.keepdims);
  return compose_fused({function.name, row, {&x, 1}, reduced.shape}, out,
                       [&](std::span<const Tensor> inputs, const Tensor& result) {
                         const Tensor terms =
                             converts ? inputs[0].to(arithmetic_dtype(row.dtype)) : inputs[0];
                         body({terms, axes, reduced.kept_in(result)});
                       });
}

bool holds_nan(const Tensor& x) {
  return is_float(real_dtype(x.dtype()));
}

Tensor total(const Function& function, Reduce plain, const Tensor& x, const Axes& axes,
             const ReduceOptions& options, const Output& out) {
  if (!holds_nan(x)) return plain(x, axes, options, out);
  if (is_float(x.dtype()) && !options.dtype)
    return total_of_numbers(function, x, axes, options, out);
  return skipping(function, x, axes, options, out, [&](const Skipping& call) {
    total_of_numbers(function, call.x, axes, {true, options.dtype}, into(call.result));
  });
}

/// Only an infinity can be the result of NaNs alone, so most calls take one pass.
Tensor extreme_of(const Skipping& call, const Function& function, const Output& out) {
  Tensor result = fold_numbers(function.name, function.op, call.x, call.axes, {true}, out);
  if (any(isinf(result)).item<bool>())
    where(all(isnan(call.x), call.axes, {true}), std::nan(""), result, into(result));
  return result;
}

Tensor extreme(const Function& function, Reduce plain, const Tensor& x, const Axes& axes,
               const ReduceOptions& options, const Output& out) {
  if (!holds_nan(x)) return plain(x, axes, options, out);
  return skipping(function, x, axes, options, out, [&](const Skipping& call) {
    if (!options.dtype) return static_cast<void>(extreme_of(call, function, into(call.result)));
    copy(extreme_of(call, function, {}), into(call.result));
  });
}

Tensor position(const Function& function, Reduce plain, const Tensor& x, const Axes& axes,
                const ReduceOptions& options, const Output& out) {
  if (!holds_nan(x)) return plain(x, axes, options, out);
  return skipping(function, x, axes, {options.keepdims}, out, [&](const Skipping& call) {
    const Tensor best = extreme_of(call,
                                   function.op == Op::Argmax ? Function{"nanmax", Op::ReduceMax}
                                                             : Function{"nanmin", Op::ReduceMin},
                                   {});
    if (any(isnan(best)).item<bool>()) reject("a slice holds only NaN");
    argmax(call.x == best, axes, {true}, into(call.result));
  });
}

Tensor spread(std::string_view name, bool takes_root, const Tensor& x, const Axes& axes,
              const VarianceOptions& options, const Output& out) {
  if (!holds_nan(x)) return takes_root ? stddev(x, axes, options, out) : var(x, axes, options, out);
  return skipping({name, Op::ReduceVar}, x, axes, {options.keepdims, options.dtype}, out,
                  [&](const Skipping& call) {
                    const Tensor count = call.count();
                    const Tensor centre = call.mean(count);
                    const Tensor squares =
                        sum(square(abs(where(isnan(call.x), 0, call.x - centre))), axes, {true});
                    const Tensor freedom = count - options.correction;
                    const Tensor variance = where(freedom > 0, squares / freedom, std::nan(""));
                    copy(takes_root ? sqrt(variance) : variance, into(call.result));
                  });
}

}  // namespace

Tensor nansum(const Tensor& x, const Axes& axes, const ReduceOptions& options, const Output& out) {
  return total({"nansum", Op::ReduceSum}, sum, x, axes, options, out);
}

Tensor nanprod(const Tensor& x, const Axes& axes, const ReduceOptions& options, const Output& out) {
  return total({"nanprod", Op::ReduceProd}, prod, x, axes, options, out);
}

Tensor nanmean(const Tensor& x, const Axes& axes, const ReduceOptions& options, const Output& out) {
  if (!holds_nan(x)) return mean(x, axes, options, out);
  return skipping({"nanmean", Op::ReduceMean}, x, axes, options, out,
                  [](const Skipping& call) { copy(call.mean(call.count()), into(call.result)); });
}

Tensor nanmax(const Tensor& x, const Axes& axes, const ReduceOptions& options, const Output& out) {
  return extreme({"nanmax", Op::ReduceMax}, max, x, axes, options, out);
}

Tensor nanmin(const Tensor& x, const Axes& axes, const ReduceOptions& options, const Output& out) {
  return extreme({"nanmin", Op::ReduceMin}, min, x, axes, options, out);
}

Tensor nanargmax(const Tensor& x, const Axes& axes, const ReduceOptions& options,
                 const Output& out) {
  return position({"nanargmax", Op::Argmax}, argmax, x, axes, options, out);
}

Tensor nanargmin(const Tensor& x, const Axes& axes, const ReduceOptions& options,
                 const Output& out) {
  return position({"nanargmin", Op::Argmin}, argmin, x, axes, options, out);
}

Tensor nanvar(const Tensor& x, const Axes& axes, const VarianceOptions& options,
              const Output& out) {
  return spread("nanvar", false, x, axes, options, out);
}

Tensor nanstd(const Tensor& x, const Axes& axes, const VarianceOptions& options,
              const Output& out) {
  return spread("nanstd", true, x, axes, options, out);
}

}  // namespace tenon
