#include <vector>

#include "core/execution/sequence.hpp"
#include "core/fail.hpp"
#include "core/integer_math.hpp"
#include "core/tensor/context.hpp"
#include "kernels/conv/im2col.hpp"
#include "kernels/conv/phases.hpp"
#include "kernels/gemm/packed_weights.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "ops/dispatch/promotion.hpp"
#include "ops/linalg/weights.hpp"
#include "ops/nn/conv_transpose.hpp"
#include "ops/nn/filter.hpp"
#include "ops/nn/window.hpp"
#include "reference/window.hpp"

namespace tenon {
namespace {

using namespace detail;

void check_bias(std::string_view caller, const std::optional<Tensor>& bias, std::int64_t channels) {
  if (bias && bias->shape() != Shape{channels}) {
    reject("{}: the bias {} does not match {} output channels", caller, bias->shape(), channels);
  }
}

/// All but the filter. The bias is the last input.
kernels::Product product_into(const Layout& output, const Signature& signature, std::int64_t groups,
                              bool has_bias) {
  kernels::Product product{.row = signature.row, .output = kernels::image_matrices(output, groups)};
  if (has_bias)
    product.addend =
        kernels::bias_matrices(signature.inputs.back(), groups, product.output.rows.size());
  return product;
}

StepPointer prepare_phases(const kernels::Window& window, std::int64_t groups,
                           const Signature& signature) {
  const bool has_bias = signature.inputs.size() == 3;
  auto sequence = std::make_unique<Sequence>();
  for (const kernels::Phase& phase : phases_of(window, signature.inputs[1], signature.output)) {
    kernels::Product product = product_into(phase.output.layout, signature, groups, has_bias);
    product.right = kernels::transposed_filter_matrices(phase.filter.layout, groups);
    std::vector<Place> inputs{Place::input(0), Place::input(1, phase.filter.offset)};
    if (has_bias) inputs.push_back(Place::input(2));
    sequence->add(kernels::prepare_convolution(signature.inputs[0], phase.window, product), inputs,
                  {Place::output(0, phase.output.offset)});
  }
  return sequence;
}

}  // namespace

Tensor conv_transpose(const Tensor& x, const Tensor& weight, const ConvTransposeOptions& options,
                      const Output& out) {
  return convolve_transposed(x, Weights::of(weight), options, {}, out);
}

Tensor detail::convolve_transposed(const Tensor& x, const Weights& weight,
                                   const ConvTransposeOptions& options, Epilogue epilogue,
                                   const Output& out) {
  constexpr std::string_view name = "conv_transpose";
  const Shape& filter = weight.shape;
  if (!is_filter(filter, options.groups) || filter.size() != x.shape().size() ||
      x.size(1) != filter[0]) {
    reject(
        "{}: the input {} and the weight {} are not [batch, channels, spatial...] and "
        "[channels, out channels / groups, kernel...] with groups = {}",
        name, x.shape(), filter, options.groups);
  }
  const std::int64_t channels = checked_multiply(filter[1], options.groups);
  check_bias(name, options.bias, channels);
  const kernels::Window window = make_transposed_window(
      name, x.shape(),
      {std::span(filter).subspan(2), options.stride, options.padding, options.dilation},
      options.output_padding);
  const Shape shape = windowed_shape(x.size(0), channels, window);
  if (weight.filter)
    return run_transposed_filter(weight, {x, options.bias, std::move(epilogue)}, window, shape);
  std::vector<Tensor> inputs{x, weight.tensor.value()};
  if (options.bias) inputs.push_back(*options.bias);
  DType dtype = x.dtype();
  for (const Tensor& input : inputs) dtype = common_dtype(name, dtype, input.dtype());
  return epilogue.apply(dispatch(
      {.name = name,
       .row = supported_row(name, Op::ConvTranspose, dtype),
       .inputs = inputs,
       .shape = shape,
       .order = channels_last(filter.size())},
      out,
      [&](const Signature& signature) { return prepare_phases(window, options.groups, signature); },
      [&](reference::Sources sources, reference::Sink result) {
        reference::convolve({Op::ConvTranspose, window, options.groups}, sources, result);
      }));
}

Tensor conv(const Tensor& x, const Tensor& weight, const ConvOptions& options, const Output& out) {
  return convolve(x, Weights::of(weight), options, {}, out);
}

Tensor detail::convolve(const Tensor& x, const Weights& weight, const ConvOptions& options,
                        Epilogue epilogue, const Output& out) {
  check_filter(x.shape(), weight.shape, options.groups);
  check_bias("conv", options.bias, weight.shape[0]);
  const kernels::Window window = make_window("conv", x.shape(),
                                             {.kernel = std::span(weight.shape).subspan(2),
                                              .stride = options.stride,
                                              .padding = options.padding,
                                              .dilation = options.dilation});
  const Shape shape = windowed_shape(x.size(0), weight.shape[0], window);
  if (weight.filter) {
    const Tensor image = with_square_groups(x, weight.shape, options.groups);
    return run_filter(*weight.filter, {image, options.bias, std::move(epilogue)}, window, shape);
  }
  const std::optional<Tensor> residual = weight.tensor ? std::nullopt : epilogue.take_term(shape);
  const std::optional<kernels::Activation> activation =
      weight.tensor ? std::nullopt : epilogue.take_activation();
  DType dtype = common_dtype("conv", x.dtype(), weight.dtype);
  std::vector<Tensor> inputs{x};
  if (weight.tensor) inputs.push_back(*weight.tensor);
  if (residual) inputs.push_back(*residual);
  if (options.bias) {
    dtype = common_dtype("conv", dtype, options.bias->dtype());
    inputs.push_back(*options.bias);
  }
  const auto prepare = [&](const Signature& signature) {
    kernels::Product product =
        product_into(signature.output, signature, options.groups, options.bias.has_value());
    product.packed = weight.packed;
    if (!weight.packed)
      product.right = kernels::filter_matrices(signature.inputs[1], options.groups);
    if (residual)
      product.residual =
          kernels::image_matrices(signature.inputs[1].broadcast_to(shape), options.groups);
    product.activator = kernels::Activator(activation);
    return kernels::prepare_convolution(signature.inputs[0], window, product);
  };
  return epilogue.apply(
      dispatch({.name = "conv",
                .row = supported_row("conv", Op::Conv, dtype),
                .inputs = inputs,
                .shape = shape,
                .order = channels_last(shape.size())},
               out, prepare, [&](reference::Sources sources, reference::Sink result) {
                 reference::convolve({Op::Conv, window, options.groups}, sources, result);
               }));
}

std::optional<Weights> detail::pack_filter(const Tensor& filter, std::int64_t groups) {
  const Capability& row = table_row(Op::Conv, filter.dtype());
  if (row.result != Support::Native || !is_filter(filter.shape(), groups)) return {};
  return Weights{.dtype = filter.dtype(),
                 .shape = filter.shape(),
                 .packed = std::make_shared<kernels::PackedWeights>(
                     row, kernels::filter_matrices(layout_of(filter), groups),
                     TensorAccess::data(filter), Context::current().threads(), filter.size(1))};
}

}  // namespace tenon
