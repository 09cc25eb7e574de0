#include "ops/nn/convolution.hpp"

#include "core/execution/table.hpp"
#include "core/fail.hpp"
#include "core/tensor/context.hpp"
#include "core/tensor/tensor_access.hpp"
#include "kernels/conv/conv.hpp"
#include "ops/dispatch/promotion.hpp"
#include "ops/linalg/matrices.hpp"
#include "reference/window.hpp"

namespace tenon {
namespace {

using namespace detail;

/// Whether it has a spatial axis, and a first axis that the groups divide.
bool is_filter(const Shape& shape, std::int64_t groups) {
  return shape.size() >= 3 && groups >= 1 && shape[0] % groups == 0;
}

void check_bias(std::string_view caller, const std::optional<Tensor>& bias, std::int64_t channels) {
  if (bias && bias->shape() != Shape{channels}) {
    reject("{}: the bias {} does not match {} output channels", caller, bias->shape(), channels);
  }
}

/// For one value for each channel of a result of that shape.
Shape channel_shape(const Shape& result) {
  Shape shape = std::vector<std::int64_t>(result.size(), 1);
  shape[1] = result[1];
  return shape;
}

/// A convolution of any kind, once its shapes are checked.
struct Convolution {
  Op op;
  const kernels::Window& window;
  std::int64_t groups;
  const Shape& shape;
  const std::optional<Tensor>& bias;
  /// Of the terms that the kernel can add.
  Shape term_shape = shape;

  Tensor run(ProductCall call, DType weights, Epilogue epilogue, const Output& out,
             FunctionRef<StepPointer(const kernels::Product&)> prepare) const {
    const std::string_view name = to_string(op);
    DType dtype = common_dtype(name, call.inputs[0].dtype(), weights);
    if (bias) {
      dtype = common_dtype(name, dtype, bias->dtype());
      const bool is_reference = Context::current().is_reference();
      call.stages.add_term(*call.add(is_reference ? *bias : bias->reshape(channel_shape(shape))));
    }
    epilogue.move_into(call.stages, term_shape, call.inputs);
    return epilogue.apply(dispatch(
        {name, supported_row(name, op, dtype), call.inputs, shape, channels_last(shape.size())},
        out, [&](const Signature& signature) { return prepare(call.product(signature, window)); },
        [&](reference::Sources sources, reference::Sink result) {
          reference::convolve({op, window, groups}, sources, result);
        }));
  }
};

kernels::Filter filter_of(const Tensor& filter, std::int64_t groups) {
  return {layout_of(filter), TensorAccess::data(filter), groups};
}

bool fits_winograd(std::int64_t channels) {
  return channels > 0 && channels % kernels::winograd_granule == 0;
}

/// The transformed filter is kept beside the plain one, so only those of vocoders' size get one.
bool suits_line_winograd(const Shape& filter, const FilterUse& use) {
  const auto fits = [](std::int64_t channels) {
    return fits_winograd(channels) && channels >= 32 &&
           channels <= kernels::winograd_line_most_channels;
  };
  return filter.size() == 3 && use.groups == 1 && use.stride == 1 && fits(filter[0]) &&
         fits(filter[1]) && filter[2] >= 3 && filter[2] <= kernels::winograd_line_most_taps &&
         use.pixels.value_or(96) >= 96;
}

/// The side of Winograd's tiles, or 0 where they do not pay. Larger tiles save more work, but
/// their filter is larger too, and has to be read for fewer of them.
int winograd_side(const Shape& filter, const FilterUse& use) {
  if (filter.size() != 4 ||
      (use.groups != 1 && !(filter[0] / use.groups == filter[1] && filter[1] <= 128)))
    return 0;
  if (!use.is_dense || filter[2] != 3 || filter[3] != 3 || !fits_winograd(filter[0]) ||
      !fits_winograd(filter[1]) || filter[1] > kernels::winograd_most_channels) {
    return 0;
  }
  // Networks halve the sides of an image as they double its channels.
  const std::int64_t pixels =
      use.pixels.value_or((std::int64_t{224} * 224 * 256) / (filter[0] * filter[1] * use.groups));
  if (pixels < 12 * 12) return 0;
  return pixels >= 24 * 24 || filter[0] * filter[1] <= 128 * 128 ? 4 : 2;
}

}  // namespace

detail::ConvShapes::ConvShapes(const Shape& image, const Shape& filter,
                               const ConvOptions& options) {
  if (!is_filter(filter, options.groups) || filter.size() != image.size() ||
      image[1] % options.groups != 0 || image[1] / options.groups != filter[1]) {
    reject(
        "conv: the input {} and the weight {} are not [batch, channels, spatial...] and "
        "[out channels, channels / groups, kernel...] with groups = {}",
        image, filter, options.groups);
  }
  check_bias("conv", options.bias, filter[0]);
  window = make_window(
      "conv", image,
      {std::span(filter).subspan(2), options.stride, options.padding, options.dilation});
  result = windowed_shape(image[0], filter[0], window);
}

StepPointer detail::prepare_conv(const kernels::Product& product, const Weights& filter,
                                 std::int64_t groups) {
  return filter.packed ? filter.packed->prepare(product) : kernels::prepare_conv(product, groups);
}

Tensor conv(const Tensor& x, const Tensor& weight, const ConvOptions& options, const Output& out) {
  return convolve(x, Weights::of(weight), options, {}, out);
}

Tensor detail::convolve(const Tensor& x, const Weights& weight, const ConvOptions& options,
                        Epilogue epilogue, const Output& out) {
  const ConvShapes shapes(x.shape(), weight.shape, options);
  return Convolution{Op::Conv, shapes.window, options.groups, shapes.result, options.bias}.run(
      {x, unpacked(weight)}, weight.dtype, std::move(epilogue), out,
      [&](const kernels::Product& product) {
        return prepare_conv(product, weight, options.groups);
      });
}

Tensor detail::convolve_deformed(const Tensor& x, const Weights& weight, const ConvOptions& options,
                                 const Displacement& displacement) {
  const ConvShapes shapes(x.shape(), weight.shape, options);
  if (x.size(1) % displacement.groups != 0)
    reject("offset_group {} does not divide the channels of {}", displacement.groups, x.shape());
  std::int64_t taps = displacement.groups;
  for (const kernels::WindowAxis& axis : shapes.window) taps = checked_multiply(taps, axis.kernel);
  ProductCall call(x, unpacked(weight));
  const kernels::Deformation deformation{call.first_term, displacement.groups};
  const auto add = [&](std::string_view name, const Tensor& input, std::int64_t channels) {
    const Shape expected = windowed_shape(x.size(0), channels, shapes.window);
    if (input.shape() != expected)
      reject("{} must have the shape {}, not {}", name, expected, input.shape());
    call.first_term = *call.add(input) + 1;
  };
  add("offset", displacement.offsets, checked_multiply(taps, std::ssize(shapes.window)));
  if (displacement.mask) add("mask", *displacement.mask, taps);
  const auto conv = [&](const kernels::Product& windows) {
    return prepare_conv(windows, weight, options.groups);
  };
  return Convolution{Op::Conv, shapes.window, options.groups, shapes.result, options.bias}.run(
      std::move(call), weight.dtype, {}, {}, [&](const kernels::Product& product) {
        return kernels::prepare_deformable(product, deformation, conv);
      });
}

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
  Convolution convolution{Op::ConvTranspose, window, options.groups, shape, options.bias};
  if (weight.packed && kernels::takes_only_biases(filter, options.groups, window))
    convolution.term_shape = channel_shape(shape);
  return convolution.run({x, unpacked(weight)}, weight.dtype, std::move(epilogue), out,
                         [&](const kernels::Product& product) {
                           return weight.packed
                                      ? weight.packed->prepare(product)
                                      : kernels::prepare_conv_transpose(product, options.groups);
                         });
}

std::optional<Weights> detail::pack_filter(const Tensor& filter, const FilterUse& use) {
  const DType dtype = filter.dtype();
  const Shape& shape = filter.shape();
  const Capability& row = table_row(kernels::is_byte(dtype) ? Op::DotGeneral : Op::Conv, dtype);
  if (row.result != Support::Native || !is_filter(shape, use.groups)) return {};
  const kernels::WindowAxis last{0, 0, shape.back(), use.stride, use.dilation, 0, 0};
  return Weights{dtype,
                 shape,
                 {},
                 kernels::im2col_filter(filter_of(filter, use.groups),
                                        kernels::gemm_config(row, dtype, dtype, shape[1] % 2 == 0),
                                        last, Context::current().threads())};
}

std::optional<Weights> detail::choose_filter(const Tensor& filter, const FilterUse& use) {
  if (!is_filter(filter.shape(), use.groups)) return {};
  const bool is_real = kernels::widened(filter.dtype()) == DType::F32;
  kernels::PackedFilter own;
  if (const int side = is_real ? winograd_side(filter.shape(), use) : 0) {
    own =
        kernels::winograd_filter(filter_of(filter, use.groups), side, Context::current().threads());
  } else if (filter.dtype() == DType::F32 && suits_line_winograd(filter.shape(), use)) {
    own =
        kernels::winograd_line_filter(filter_of(filter, use.groups), Context::current().threads());
  } else if (is_real || kernels::is_byte(filter.dtype())) {
    own = kernels::depthwise_filter(filter_of(filter, use.groups));
  }
  return own ? Weights{filter.dtype(), filter.shape(), {}, own} : pack_filter(filter, use);
}

double detail::winograd_cost(const Shape& filter, const FilterUse& use) {
  // The transforms take back part of what the products save.
  const int side = winograd_side(filter, use);
  if (side == 4) return 0.4;
  return side == 2 || suits_line_winograd(filter, use) ? 0.6 : 1;
}

std::optional<Weights> detail::pack_transposed_filter(const Tensor& filter,
                                                      const ConvTransposeOptions& options) {
  const Shape& shape = filter.shape();
  if (kernels::widened(filter.dtype()) != DType::F32 || !is_filter(shape, options.groups) ||
      shape.numel() == 0)
    return {};
  // Which taps a phase has depends on neither the image nor its padding.
  Shape image = shape;
  std::ranges::fill(image, 1);
  const kernels::Window window = make_transposed_window(
      "conv_transpose", image, {std::span(shape).subspan(2), options.stride, {0}, options.dilation},
      {0});
  return Weights{filter.dtype(),
                 shape,
                 {},
                 kernels::transposed_filter(filter_of(filter, options.groups), window,
                                            Context::current().threads())};
}

}  // namespace tenon
