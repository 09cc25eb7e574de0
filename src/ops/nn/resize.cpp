#include "tenon/ops/resize.hpp"

#include <algorithm>
#include <cmath>

#include "core/axes.hpp"
#include "core/fail.hpp"
#include "kernels/movement/copy.hpp"
#include "kernels/resize/resize.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "ops/nn/resize_filter.hpp"

namespace tenon {
namespace {

using namespace detail;

/// A length is an f64, which holds every size up to this.
constexpr double greatest_length = 0x1p52;

IntList chosen_axes(const Tensor& x, const ResizeOptions& options) {
  if (!options.sizes.empty() && !options.scales.empty()) {
    reject("resize: give sizes or scales, not both");
  }
  const std::size_t count = options.sizes.size() + options.scales.size();
  IntList axes = resolve_axes("resize", options.axes, x.shape().size());
  while (options.axes.is_all() && count != 0 && axes.size() > count) axes.erase(0);
  if (axes.size() != count) {
    reject("resize: {} sizes or scales do not match the axes {} of {}", count, axes, x.shape());
  }
  return axes;
}

void check_filter(const ResizeOptions& options, std::size_t axes) {
  if (!std::isfinite(options.cubic_coefficient)) {
    reject("resize: the cubic coefficient must be finite, not {}", options.cubic_coefficient);
  }
  if (options.region.empty()) return;
  if (options.coordinates != ResizeCoordinates::Crop) {
    reject("resize: a region needs ResizeCoordinates::Crop");
  }
  if (options.region.size() != 2 * axes) {
    reject("resize: the region has {} bounds, but {} axes need {}", options.region.size(), axes,
           2 * axes);
  }
  for (const double bound : options.region) {
    if (!std::isfinite(bound)) reject("resize: the region must be finite, but holds {}", bound);
  }
}

double asked_length(const ResizeOptions& options, std::size_t index, std::int64_t input) {
  if (options.scales.empty()) {
    if (options.sizes[index] < 0) reject("resize: the sizes {} are negative", options.sizes);
    return static_cast<double>(options.sizes[index]);
  }
  const double scale = options.scales[index];
  if (!std::isfinite(scale) || scale <= 0) {
    reject("resize: a scale must be positive and finite, not {}", scale);
  }
  return scaled_length(input, scale);
}

/// Gives all axes the scale of the one that binds. Empty axes have no scale.
void keep_aspect_ratio(std::vector<ResizedAxis>& axes, ResizeFit fit) {
  const auto slack = [&](const ResizedAxis& axis) {
    if (axis.input == 0) return HUGE_VAL;
    const double scale = axis.length / static_cast<double>(axis.input);
    return fit == ResizeFit::NotLarger ? scale : -scale;
  };
  const ResizedAxis binding = std::ranges::min(axes, {}, slack);
  for (ResizedAxis& axis : axes) {
    axis.scale = binding.scale;
    axis.length = static_cast<double>(axis.input) * binding.length /
                  std::max(static_cast<double>(binding.input), 1.0);
  }
}

std::vector<ResizedAxis> measure_axes(const Tensor& x, const ResizeOptions& options) {
  const IntList chosen = chosen_axes(x, options);
  check_filter(options, chosen.size());
  std::vector<ResizedAxis> axes;
  for (std::size_t index = 0; index < chosen.size(); ++index) {
    ResizedAxis axis{static_cast<std::size_t>(chosen[index]), x.size(chosen[index])};
    axis.length = asked_length(options, index, axis.input);
    axis.scale = {.to = axis.length, .from = static_cast<double>(axis.input)};
    if (!options.region.empty()) {
      axis.start = options.region[index];
      axis.end = options.region[chosen.size() + index];
    }
    axes.push_back(axis);
  }
  const bool keeps_ratio = options.fit != ResizeFit::Stretch && !options.sizes.empty();
  if (keeps_ratio) keep_aspect_ratio(axes, options.fit);
  for (ResizedAxis& axis : axes) {
    if (std::max(axis.length, static_cast<double>(axis.input)) > greatest_length) {
      fail(ErrorCode::LimitExceeded, "resize: axis {} of {} at a size of {} is too long", axis.axis,
           x.shape(), axis.length);
    }
    axis.output = static_cast<std::int64_t>(axis.length + (keeps_ratio ? 0.5 : 0));
    if (axis.input == 0 && axis.output != 0) {
      reject("resize: axis {} of {} is empty, and cannot grow to {}", axis.axis, x.shape(),
             axis.output);
    }
  }
  return axes;
}

bool stays(const ResizedAxis& axis) {
  return axis.length == static_cast<double>(axis.input) && axis.start == 0 && axis.end == 1;
}

}  // namespace

Tensor resize(const Tensor& x, const ResizeOptions& options, const Output& out) {
  const Capability& row = supported_row("resize", Op::Resize, x.dtype());
  std::vector<ResizedAxis> axes = measure_axes(x, options);
  std::erase_if(axes, stays);
  Shape shape = x.shape();
  for (const ResizedAxis& axis : axes) shape[axis.axis] = axis.output;
  const auto prepare = [&](const Signature& signature) {
    if (axes.empty()) return kernels::prepare_copy(signature.inputs[0], signature.output);
    kernels::Resizing resizing{.axes = {}, .fill = options.fill, .result = x.dtype()};
    resizing.axes.resize(shape.size());
    for (const ResizedAxis& axis : axes) resizing.axes[axis.axis] = sampling_of(axis, options);
    return kernels::prepare_resize(std::move(resizing), signature.inputs[0], signature.output);
  };
  return dispatch({.name = "resize",
                   .row = row,
                   .inputs = std::span(&x, 1),
                   .shape = shape,
                   .order = layout_of(x).memory_order()},
                  out, prepare);
}

}  // namespace tenon
