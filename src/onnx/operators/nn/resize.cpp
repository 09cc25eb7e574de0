// Resize, and Upsample which it replaced.
#include "tenon/ops/resize.hpp"

#include <algorithm>
#include <cmath>

#include "core/axes.hpp"
#include "onnx/operators/framework/operator.hpp"
#include "ops/nn/resize_filter.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/movement.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;
using detail::reject;

/// The names are in the order of each enum.
ResizeOptions read_filter(const NodePlan& node) {
  return {
      .mode = static_cast<ResizeMode>(node.choice("mode", {"nearest", "linear", "cubic"})),
      .coordinates = static_cast<ResizeCoordinates>(node.choice(
          "coordinate_transformation_mode",
          {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "tf_half_pixel_for_nn",
           "align_corners", "asymmetric", "tf_crop_and_resize"})),
      .rounding = static_cast<ResizeRounding>(node.choice(
          "nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})),
      .fit = static_cast<ResizeFit>(
          node.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"})),
      .cubic_coefficient = node.real("cubic_coeff_a", -0.75),
      .antialias = node.flag("antialias"),
      .exclude_outside = node.flag("exclude_outside"),
      .fill = node.real("extrapolation_value", 0),
  };
}

/// Checks the elements against the filter, and gives the fill their kind.
ElementType plan_elements(NodePlan& node, ResizeOptions& options) {
  const ElementType element = node.element(0);
  if (element.is_string) {
    if (options.mode != ResizeMode::Nearest) malformed("strings need the mode nearest");
    options.fill = 0;
  } else if (element.dtype == DType::Bool) {
    options.fill = node.real("extrapolation_value", 0) != 0;
    node.uses(Op::Convert, DType::Bool);
    node.needs(also::u8);
  } else {
    node.uses(Op::Resize, real_dtype(element.dtype));
  }
  return element;
}

Tensor resize_elements(const Tensor& x, ResizeOptions options) {
  if (x.dtype() == DType::Bool) return resize(x.view(DType::U8), options).to(DType::Bool);
  if (!is_complex(x.dtype())) return resize(x, options);
  const Tensor real = resize(x.real(), options);
  Tensor result = empty(real.shape(), x.dtype());
  copy(real, into(result.real()));
  options.fill = 0;
  resize(x.imag(), options, into(result.imag()));
  return result;
}

/// Empty if the input is omitted.
std::vector<double> read_reals(const Inputs& inputs, std::size_t index) {
  if (!inputs.has(index)) return {};
  if (inputs[index].numel() > 2 * max_rank)
    reject("its input {} must be a short list, not {}", index, inputs[index].shape());
  return inputs[index].to_vector<double>();
}

Size scaled(const Size& size, double scale) {
  constexpr double greatest = 0x1p52;
  if (!(scale > 0 && scale < greatest)) return {};
  if (scale == std::floor(scale)) return size * static_cast<std::int64_t>(scale);
  const double length = size.is_number() ? detail::scaled_length(size.number(), scale) : greatest;
  return length < greatest ? Size(static_cast<std::int64_t>(length)) : Size();
}

/// With no scales, the sizes are unknown.
Sizes scaled_sizes(const Sizes& sizes, const std::vector<double>& scales) {
  Sizes result(sizes.size());
  for (std::size_t index = 0; index < scales.size(); ++index) {
    result.at(index) = scaled(sizes.at(index), scales[index]);
  }
  return result;
}

std::vector<double> known_scales(const NodePlan& node, std::size_t index) {
  if (!node.has_input(index) || !node.type(index).constant) return {};
  return node.constant(index).to_vector<double>();
}

/// All axes take the scale of the one that binds, and round halves up.
Sizes fitted_sizes(const Sizes& inputs, const Sizes& asked, ResizeFit fit) {
  if (fit == ResizeFit::Stretch) return asked;
  std::optional<std::size_t> binding;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const std::size_t other = binding.value_or(index);
    const Size excess = (asked.at(index) * inputs[other]) - (asked[other] * inputs[index]);
    if (!excess.is_number() || !inputs[index].is_number()) return Sizes(inputs.size());
    const bool binds = (excess.number() < 0) == (fit == ResizeFit::NotLarger);
    if (inputs[index] != 0 && (!binding || binds)) binding = index;
  }
  if (!binding) return inputs;
  Sizes result;
  for (const Size& input : inputs) {
    result.push_back(((input * asked[*binding] * 2) + inputs[*binding]) / (inputs[*binding] * 2));
  }
  return result;
}

Sizes resized_shape(const NodePlan& node, const Axes& chosen, ResizeFit fit) {
  Sizes shape = node.shape(0);
  const IntList axes = detail::resolve_axes("axes", chosen, shape.size());
  Sizes sizes;
  for (const std::int64_t axis : axes) sizes.push_back(shape[axis]);
  const bool has_sizes = node.has_input(3) && node.type(3).values && !node.values(3).empty();
  sizes = has_sizes ? fitted_sizes(sizes, node.values(3), fit)
                    : scaled_sizes(sizes, known_scales(node, 2));
  for (std::size_t index = 0; index < axes.size(); ++index) shape[axes[index]] = sizes.at(index);
  return shape;
}

/// Before opset 11, `nearest` rounds down along an axis that grows, and up along one that shrinks.
Tensor resize_asymmetrically(Tensor x, ResizeOptions options) {
  options.axes = detail::axis_range(0, x.shape().size());
  if (options.mode == ResizeMode::Nearest &&
      std::ranges::any_of(options.scales, [](double scale) { return scale < 1; })) {
    ResizeOptions shrinking = options;
    shrinking.rounding = ResizeRounding::Ceil;
    for (double& scale : shrinking.scales) scale = std::min(scale, 1.0);
    for (double& scale : options.scales) scale = std::max(scale, 1.0);
    x = resize_elements(x, shrinking);
  }
  return resize_elements(x, options);
}

std::vector<double> scales_attribute(const NodePlan& node) {
  if (node.opset() < 7)
    return {1, 1, node.required<float>("height_scale"), node.required<float>("width_scale")};
  const auto scales = node.required<std::vector<float>>("scales");
  return {scales.begin(), scales.end()};
}

/// Also Resize in opset 10.
OpKernel plan_upsample(NodePlan& node) {
  const bool is_nearest = node.choice("mode", {"nearest", "linear", "bilinear"}) == 0;
  ResizeOptions options{.mode = is_nearest ? ResizeMode::Nearest : ResizeMode::Linear,
                        .coordinates = ResizeCoordinates::Asymmetric,
                        .rounding = ResizeRounding::Floor};
  const bool takes_scales = node.opset() >= 9;
  if (!takes_scales) {
    options.scales = scales_attribute(node);
  } else if (!is_float(node.dtype(1))) {
    malformed("its scales must be floats, not {}", node.dtype(1));
  }
  node.gives(plan_elements(node, options), [&] {
    return scaled_sizes(node.shape(0), takes_scales ? known_scales(node, 1) : options.scales);
  });
  return single([options, takes_scales](const Inputs& inputs) {
    ResizeOptions given = options;
    if (takes_scales) given.scales = read_reals(inputs, 1);
    return resize_asymmetrically(inputs[0], given);
  });
}

OpKernel plan_resize(NodePlan& node) {
  if (node.opset() < 11) return plan_upsample(node);
  if (!node.has_input(2) && !node.has_input(3)) malformed("it needs scales or sizes");
  for (const std::size_t index : {1, 2}) {
    if (node.has_input(index) && !is_float(node.dtype(index)))
      malformed("its input {} must hold floats, not {}", index, node.dtype(index));
  }
  node.expect_integers(3);
  ResizeOptions options = read_filter(node);
  if (const auto axes = node.integers("axes"); axes && !axes->empty()) options.axes = *axes;
  node.gives(plan_elements(node, options),
             [&] { return resized_shape(node, options.axes, options.fit); });
  return single([options](const Inputs& inputs) {
    ResizeOptions given = options;
    given.axes = detail::resolve_axes("axes", options.axes, inputs[0].shape().size());
    if (options.coordinates == ResizeCoordinates::Crop) given.region = read_reals(inputs, 1);
    given.scales = read_reals(inputs, 2);
    if (inputs.has(3)) given.sizes = inputs.integers(3);
    return resize_elements(inputs[0], given);
  });
}

constexpr Takes resizable{dtypes::arithmetic, true};

}  // namespace

extern constexpr Family resize_operators{
    {"Resize", 10, {1, 4}, resizable, plan_resize, also::resize},
    {"Upsample", 1, {1, 2}, resizable, plan_upsample, also::resize},
};

}  // namespace tenon::onnx
