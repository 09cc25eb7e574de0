// Pooling over sliding windows, and its inverse.
#include <algorithm>
#include <cmath>

#include "core/axes.hpp"
#include "onnx/operators/framework/layer_operands.hpp"
#include "onnx/operators/framework/tiling.hpp"
#include "onnx/operators/nn/geometry.hpp"
#include "ops/nn/vision.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/indexing.hpp"
#include "tenon/ops/math.hpp"
#include "tenon/ops/ranges.hpp"
#include "tenon/ops/rearrange.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;
using detail::reject;

PoolOptions pool_options(const Geometry& geometry, const Tensor& x) {
  return {.stride = geometry.stride,
          .padding = geometry.padding(x.shape(), geometry.kernel_shape),
          .dilation = geometry.dilation,
          .ceil_mode = geometry.ceil_mode};
}

OpKernel plan_average_pool(NodePlan& node) {
  const Geometry geometry = Geometry::of_pooling(node);
  node.gives(node.uses(Op::AveragePool, node.dtype(0)),
             [&] { return geometry.pooled_shape(node.shape(0)); });
  const bool counts_padding = node.flag("count_include_pad");
  return single([=](const Inputs& inputs) {
    if (const auto none = geometry.windowless_pooling(inputs[0].shape()))
      return empty(*none, inputs[0].dtype());
    PoolOptions options = pool_options(geometry, inputs[0]);
    options.count_include_pad = counts_padding;
    return average_pool(inputs[0], geometry.kernel_shape, options);
  });
}

/// Column-major order reverses the spatial axes alone.
Strides numbering_of(const Shape& image, bool is_column_major) {
  IntList order = detail::axis_range(0, image.size());
  if (is_column_major) std::reverse(order.begin() + 2, order.end());
  return detail::Layout::dense(DType::U8, image, order).strides;
}

OpKernel plan_max_pool(NodePlan& node) {
  const Geometry geometry = Geometry::of_pooling(node);
  const auto shape = [&] { return geometry.pooled_shape(node.shape(0)); };
  node.gives(node.uses(Op::MaxPool, node.dtype(0)), shape);
  const bool has_indices = node.has_output(1);
  if (has_indices) node.gives(DType::I64, shape);
  const bool is_column_major = node.flag("storage_order");
  return [=](const Inputs& inputs, std::span<Value> outputs) {
    const Tensor& x = inputs[0];
    if (const auto none = geometry.windowless_pooling(x.shape())) {
      outputs[0] = empty(*none, x.dtype());
      if (has_indices) outputs[1] = empty(*none, DType::I64);
      return;
    }
    const Tensor maxima = max_pool(x, geometry.kernel_shape, pool_options(geometry, x));
    outputs[0] = maxima;
    if (!has_indices) return;
    outputs[1] = detail::max_pool_indices(x, maxima, geometry.pool_window(x.shape()),
                                          numbering_of(x.shape(), is_column_major));
  };
}

Tensor window_sums(const Tensor& x, const Geometry& geometry) {
  PoolOptions options = pool_options(geometry, x);
  options.count_include_pad = true;
  options.padding = {};
  double taps = 1;
  std::size_t index = 0;
  for (const kernels::WindowAxis& axis : geometry.pool_window(x.shape())) {
    // With padding under a window that overhangs, every mean is over the same number of taps.
    const std::int64_t end = axis.position(axis.output - 1, axis.kernel - 1) + 1;
    options.padding.insert(index++, axis.pad_before);
    options.padding.push_back(std::max(axis.pad_after, end - axis.input));
    taps *= static_cast<double>(axis.kernel);
  }
  return mul(average_pool(x, geometry.kernel_shape, options), taps);
}

OpKernel plan_lp_pool(NodePlan& node) {
  const Geometry geometry = Geometry::of_pooling(node);
  const double order =
      node.opset() < 2 ? node.real("p", 2) : static_cast<double>(node.integer("p", 2));
  if (!std::isfinite(order) || order <= 0) malformed("p must be positive, not {}", order);
  const DType dtype = node.dtype(0);
  const DType wide = node.widens(dtype);
  node.gives(dtype, [&] { return geometry.pooled_shape(node.shape(0)); });
  const OpKernel kernel = single([=](const Inputs& inputs) {
    const Tensor x = widen(inputs[0], wide);
    if (const auto none = geometry.windowless_pooling(x.shape())) return empty(*none, dtype);
    if (order == 1) return window_sums(abs(x), geometry).to(dtype);
    if (order == 2) return sqrt(window_sums(square(x), geometry)).to(dtype);
    return pow(window_sums(pow(abs(x), order), geometry), 1 / order).to(dtype);
  });
  return tiled(kernel, [](const Inputs& inputs) { return Tiling::leading(inputs[0], 2); });
}

/// The least shape that pools to that of `pooled`.
Sizes unpooled_shape(const Geometry& geometry, const Sizes& pooled) {
  const std::size_t rank = geometry.kernel_shape.size();
  if (pooled.size() != rank + 2)
    reject("kernel_shape {} does not suit the input {}", geometry.kernel_shape, to_string(pooled));
  Sizes shape = pooled;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    shape[axis + 2] = ((pooled[axis + 2] - 1) * Geometry::entry(geometry.stride, axis)) +
                      geometry.kernel_shape[axis] - geometry.total_padding(axis, rank);
  }
  return shape;
}

/// Whether pooling an image of that shape can give the indices: each lies in its own window.
bool can_come_from(const Shape& image, const Tensor& indices, const Geometry& geometry) {
  if (image.numel() == 0) return false;
  Tensor rest = indices;
  Tensor fits = Tensor::from({true}, {});
  for (std::size_t axis = geometry.kernel_shape.size(); axis-- > 0;) {
    Shape along(std::vector<std::int64_t>(image.size(), 1));
    along[axis + 2] = indices.shape()[axis + 2];
    const Tensor starts = sub(mul(arange(along[axis + 2]), Geometry::entry(geometry.stride, axis)),
                              Geometry::entry(geometry.pads, axis));
    const Tensor tap = sub(mod(rest, image[axis + 2]), starts.reshape(along));
    fits = mul(fits, equal(floor_divide(tap, geometry.kernel_shape[axis]), 0));
    rest = floor_divide(rest, image[axis + 2]);
  }
  return all(mul(fits, less(indices, image.numel()))).item<bool>();
}

Tensor unpool(const Tensor& x, const Tensor& indices, const Shape& shape) {
  return scatter(zeros({}, x.dtype()).broadcast_to({shape.numel()}),
                 indices.contiguous().reshape({x.numel()}), x.contiguous().reshape({x.numel()}), 0)
      .reshape(shape);
}

/// Indices count through `output_shape`, as those of the MaxPool that is undone do. ONNX also lets
/// them count through the least shape, with the result padded: their windows tell which is meant.
Tensor max_unpool(const Inputs& inputs, const Geometry& geometry) {
  const Tensor& x = inputs[0];
  const Tensor& indices = inputs[1];
  expect_shape("I", indices.shape(), x.shape());
  const Sizes sizes = unpooled_shape(geometry, Sizes(x.shape().begin(), x.shape().end()));
  if (!std::ranges::all_of(sizes, &Size::is_number))
    reject("the output for the input {} is too large", x.shape());
  const Shape least = numbers(sizes);
  if (!inputs.has(2)) return unpool(x, indices, least);
  const Shape shape = inputs.integers(2);
  if (shape.size() != least.size())
    reject("output_shape {} does not suit the input {}", shape, x.shape());
  const bool is_larger = shape != least && std::ranges::equal(shape, least, std::greater_equal());
  if (!is_larger || can_come_from(shape, indices, geometry) ||
      !can_come_from(least, indices, geometry))
    return unpool(x, indices, shape);
  std::vector<PadWidth> widths;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    widths.push_back({0, shape[axis] - least[axis]});
  }
  return pad(unpool(x, indices, least), widths);
}

OpKernel plan_max_unpool(NodePlan& node) {
  const Geometry geometry = Geometry::of_pooling(node);
  expect_dtype(node, 1, "its indices", DType::I64);
  node.expect_integers(2);
  node.gives(node.uses(Op::Scatter, node.dtype(0)), [&] {
    return node.has_input(2) ? node.values(2) : unpooled_shape(geometry, node.shape(0));
  });
  return single([geometry](const Inputs& inputs) { return max_unpool(inputs, geometry); });
}

}  // namespace

extern constexpr Family pooling_operators{
    {"AveragePool", 1, {1}, takes::floats, plan_average_pool},
    {"LpPool", 1, {1}, takes::floats, plan_lp_pool, also::pooling | also::math},
    {"MaxPool", 1, {1}, takes::ordered, plan_max_pool},
    {"MaxUnpool", 9, {2, 3}, takes::reals, plan_max_unpool},
};

}  // namespace tenon::onnx
