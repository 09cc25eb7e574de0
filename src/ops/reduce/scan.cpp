#include "tenon/ops/scan.hpp"

#include "core/axes.hpp"
#include "core/fail.hpp"
#include "core/integer_math.hpp"
#include "kernels/reduce/scan.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "ops/reduce/reduction.hpp"
#include "reference/reduction.hpp"

namespace tenon {
namespace {

using namespace detail;

struct Function {
  std::string_view name;
  Op op;
};

Tensor scan(const Function& function, const Tensor& x, const Axes& axis, const ScanOptions& options,
            const Output& out) {
  const auto& [name, op] = function;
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

Tensor cumulative_sum(const Tensor& x, const Axes& axis, const ScanOptions& options,
                      const Output& out) {
  return scan({"cumulative_sum", Op::CumulativeSum}, x, axis, options, out);
}

Tensor cumulative_prod(const Tensor& x, const Axes& axis, const ScanOptions& options,
                       const Output& out) {
  return scan({"cumulative_prod", Op::CumulativeProd}, x, axis, options, out);
}

Tensor cumsum(const Tensor& x, const Axes& axis, const ScanOptions& options, const Output& out) {
  return scan({"cumsum", Op::CumulativeSum}, x, axis, options, out);
}

Tensor cumprod(const Tensor& x, const Axes& axis, const ScanOptions& options, const Output& out) {
  return scan({"cumprod", Op::CumulativeProd}, x, axis, options, out);
}

}  // namespace tenon
