#include "onnx/operators/nn/geometry.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;
using detail::reject;

/// As for the windows of the tensor functions.
constexpr std::int64_t greatest_entry = (std::int64_t{1} << 31) - 1;

Geometry::AutoPad read_auto_pad(const NodePlan& node) {
  if (node.text("auto_pad", "").empty()) return Geometry::AutoPad::NotSet;
  return static_cast<Geometry::AutoPad>(
      node.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}));
}

}  // namespace

Geometry::Geometry(const NodePlan& node)
    : auto_pad(read_auto_pad(node)),
      kernel_shape(read_list(node, "kernel_shape", 1, {})),
      stride(read_list(node, "strides", 1, {1})),
      dilation(read_list(node, "dilations", 1, {1})),
      pads(auto_pad == AutoPad::NotSet ? read_list(node, "pads", 0, {0}) : IntList{0}),
      groups(node.integer("group", 1)),
      ceil_mode(auto_pad == AutoPad::NotSet && node.flag("ceil_mode")) {
  if (groups < 1) malformed("group must be positive, not {}", groups);
}

Geometry Geometry::of_pooling(const NodePlan& node) {
  Geometry geometry(node);
  if (geometry.kernel_shape.empty()) malformed("the attribute kernel_shape is missing");
  return geometry;
}

IntList Geometry::read_list(const NodePlan& node, std::string_view name, std::int64_t least,
                            const IntList& otherwise) {
  const IntList list = node.integers(name).value_or(std::vector<std::int64_t>());
  for (const std::int64_t value : list) {
    if (value < least || value > greatest_entry)
      malformed("{} must be from {} to 2^31 - 1, not {}", name, least, list);
  }
  return list.empty() ? otherwise : list;
}

std::int64_t Geometry::leading_share(std::int64_t total) const {
  const std::int64_t lesser_half = total >> 1;
  return auto_pad == AutoPad::SameUpper ? lesser_half : total - lesser_half;
}

/// SAME pads so that the output has `ceil(input / stride)` positions.
IntList Geometry::padding(const Shape& image, std::span<const std::int64_t> kernel) const {
  if (!is_same() || image.size() != kernel.size() + 2) return pads;
  IntList both_ends;
  for (std::size_t axis = 0; axis < kernel.size(); ++axis) {
    const std::int64_t reach = detail::checked_multiply(std::max<std::int64_t>(kernel[axis], 1) - 1,
                                                        entry(dilation, axis));
    const std::int64_t past_last_start = (image[axis + 2] - 1) % entry(stride, axis);
    const std::int64_t total = std::max<std::int64_t>(reach - past_last_start, 0);
    both_ends.insert(axis, leading_share(total));
    both_ends.push_back(total - leading_share(total));
  }
  return both_ends;
}

IntList Geometry::kernel_of(const Shape& filter) const {
  IntList kernel = std::span(filter).subspan(std::min<std::size_t>(filter.size(), 2));
  if (!kernel_shape.empty() && kernel_shape != kernel)
    reject("kernel_shape {} does not match the weight {}", kernel_shape, filter);
  return kernel;
}

detail::FilterUse Geometry::filter_use() const {
  const auto are_ones = [](const IntList& list) {
    return std::ranges::count(list, 1) == std::ssize(list);
  };
  return {groups, are_ones(stride) && are_ones(dilation), {}, stride.back(), dilation.back()};
}

ConvOptions Geometry::conv_options(const Shape& image, const Shape& filter) const {
  return {.stride = stride,
          .padding = padding(image, kernel_of(filter)),
          .dilation = dilation,
          .groups = groups};
}

kernels::Window Geometry::pool_window(const Shape& image) const {
  return detail::make_window(
      "pool", image, {kernel_shape, stride, padding(image, kernel_shape), dilation, ceil_mode});
}

std::optional<Shape> Geometry::windowless_pooling(const Shape& image) const {
  return windowless(image, kernel_shape);
}

std::optional<Shape> Geometry::windowless_convolution(const Shape& image,
                                                      const Shape& filter) const {
  std::optional<Shape> shape = windowless(image, kernel_of(filter));
  if (!shape || image[1] != detail::checked_multiply(filter[1], groups)) return std::nullopt;
  (*shape)[1] = filter[0];
  return shape;
}

/// Nothing for operands that are wrong, which the tensor functions then explain.
std::optional<Shape> Geometry::windowless(const Shape& image, const IntList& kernel) const {
  if (image.size() != kernel.size() + 2) return std::nullopt;
  bool is_cramped = false;
  for (std::size_t axis = 0; axis < kernel.size(); ++axis) {
    if (kernel[axis] < 1 || kernel[axis] > greatest_entry) return std::nullopt;
    is_cramped |= image[axis + 2] <= (kernel[axis] - 1) * entry(dilation, axis);
  }
  if (!is_cramped) return std::nullopt;
  const Sizes sizes = windowed_shape(Sizes(image.begin(), image.end()), image[1],
                                     Sizes(kernel.begin(), kernel.end()));
  if (!std::ranges::all_of(sizes, &Size::is_number)) return std::nullopt;
  const auto counts = numbers(sizes);
  if (std::ranges::min(std::span(counts).subspan(2)) != 0) return std::nullopt;
  return Shape(counts);
}

Sizes Geometry::kernel_of(const Sizes& filter) const {
  if (filter.size() < 3) reject("the weight {} has no spatial axis", to_string(filter));
  Sizes kernel(filter.begin() + 2, filter.end());
  for (std::size_t axis = 0; axis < std::min(kernel.size(), kernel_shape.size()); ++axis) {
    kernel[axis] = unify(kernel[axis], kernel_shape[axis]);
  }
  return kernel;
}

Size Geometry::extent(const Size& kernel, std::size_t axis) const {
  return ((kernel - 1) * entry(dilation, axis)) + 1;
}

Size Geometry::total_padding(std::size_t axis, std::size_t rank) const {
  return entry(pads, axis) + entry(pads, rank + axis);
}

Sizes Geometry::convolved_shape(const Sizes& image, const Sizes& filter) const {
  Sizes shape = windowed_shape(image, filter.at(0), kernel_of(filter));
  unify(image[1], filter[1] * groups);
  return shape;
}

Sizes Geometry::pooled_shape(const Sizes& image) const {
  return windowed_shape(image, image.at(1), Sizes(kernel_shape.begin(), kernel_shape.end()));
}

Sizes Geometry::windowed_shape(const Sizes& image, const Size& channels,
                               const Sizes& kernel) const {
  if (image.size() != kernel.size() + 2)
    reject("the kernel {} does not suit the input {}", to_string(kernel), to_string(image));
  Sizes shape{image[0], channels};
  for (std::size_t axis = 0; axis < kernel.size(); ++axis) {
    const std::int64_t step = entry(stride, axis);
    // Windows start at every `step` of this many positions.
    Size starts = image[axis + 2];
    if (!is_same()) {
      const Size overhang = entry(pads, kernel.size() + axis) - extent(kernel[axis], axis);
      starts = starts + entry(pads, axis) + overhang + 1;
      // A last window is added only if it starts before the trailing pad.
      if (ceil_mode) starts = starts + std::clamp<std::int64_t>(-overhang.number(), 0, step) - 1;
    }
    shape.push_back((starts + (step - 1)) / step);
  }
  return shape;
}

}  // namespace tenon::onnx
