// Softmax and layer norm.
#include <vector>

#include "kernels/reduce/normalise.hpp"
#include "ops/dispatch.hpp"
#include "ops/promotion.hpp"
#include "tenon/ops/network.hpp"

namespace tenon {
namespace {

using namespace detail;

Tensor normalise(Op op, const Tensor& x, const Axes& axes, const NormOptions& options,
                 const Output& out) {
  const std::string_view name = to_string(op);
  const AxisSet chosen = axis_set(resolve_axes(name, axes, x.shape().size()));
  DType dtype = x.dtype();
  std::vector<Tensor> inputs{x};
  const auto take_part = [&](std::string_view role, const std::optional<Tensor>& tensor) {
    if (!tensor) return;
    check_broadcasts_to(name, role, *tensor, x.shape());
    dtype = common_dtype(name, dtype, tensor->dtype());
    inputs.push_back(*tensor);
  };
  take_part("the weight", options.weight);
  take_part("the bias", options.bias);
  const auto prepare = [&](const Signature& signature) {
    kernels::Normalisation operands{
        .x = signature.inputs[0], .axes = chosen, .epsilon = options.epsilon};
    if (options.weight) operands.weight = signature.inputs[1];
    if (options.bias) operands.bias = signature.inputs.back();
    return kernels::prepare_normalisation(signature.row, operands, signature.output);
  };
  return dispatch({.name = name,
                   .row = supported_row(name, op, dtype),
                   .inputs = inputs,
                   .shape = x.shape(),
                   .order = inherited_order({&x, 1}, x.shape()),
                   .works_in_place = true},
                  out, prepare);
}

}  // namespace

Tensor softmax(const Tensor& x, const Axes& axes, const Output& out) {
  return normalise(Op::Softmax, x, axes, {}, out);
}

Tensor log_softmax(const Tensor& x, const Axes& axes, const Output& out) {
  return normalise(Op::LogSoftmax, x, axes, {}, out);
}

Tensor layer_norm(const Tensor& x, const Axes& axes, const NormOptions& options,
                  const Output& out) {
  return normalise(Op::LayerNorm, x, axes, options, out);
}

}  // namespace tenon
