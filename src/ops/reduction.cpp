#include "ops/reduction.hpp"

#include "core/fail.hpp"
#include "kernels/reduce/reduction.hpp"
#include "ops/dispatch.hpp"

namespace tenon {
namespace {

using namespace detail;

enum class WhenEmpty : std::uint8_t { Identity, Refuse };

struct Reduction {
  std::string_view name;
  Op op;
  WhenEmpty when_empty = WhenEmpty::Identity;
};

Tensor reduce(const Reduction& reduction, const Tensor& x, const Axes& axes,
              const ReduceOptions& options, const Output& out) {
  const auto& [name, op, when_empty] = reduction;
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
    return (is_search ? kernels::prepare_search : kernels::prepare_fold)(
        signature.row, signature.inputs[0], reduced, output);
  };
  return dispatch({.name = name, .row = row, .inputs = {&x, 1}, .shape = shape}, out, prepare);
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

}  // namespace tenon
