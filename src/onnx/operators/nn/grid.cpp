// Making grids of positions, and sampling images at them.
#include <algorithm>

#include "core/axes.hpp"
#include "onnx/operators/framework/layer_operands.hpp"
#include "onnx/operators/framework/operator.hpp"
#include "ops/elementwise/expression.hpp"
#include "ops/nn/vision.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/ranges.hpp"

namespace tenon::onnx {
namespace {

using detail::Expression;
using detail::malformed;
using detail::reject;
using kernels::GridSampling;

GridSampling read_sampling(const NodePlan& node) {
  // Opset 20 renamed two modes, and converted models have either name.
  using enum GridSampling::Mode;
  constexpr std::array modes{Linear, Nearest, Cubic, Linear, Cubic};
  return {.mode = modes[node.choice("mode", {"linear", "nearest", "cubic", "bilinear", "bicubic"})],
          .padding = static_cast<GridSampling::Padding>(
              node.choice("padding_mode", {"zeros", "border", "reflection"})),
          .align_corners = node.flag("align_corners")};
}

Sizes sampled_shape(const Sizes& image, const Sizes& grid) {
  const Size axes = std::ssize(image) - 2;
  if (image.size() < 3 || grid.size() != image.size() ||
      (grid.back().is_number() && grid.back() != axes)) {
    reject(
        "the input {} and the grid {} are not [batch, channels, spatial...] and "
        "[batch, spatial..., axes]",
        to_string(image), to_string(grid));
  }
  Sizes shape{unify(image[0], grid[0]), image[1]};
  shape.insert(shape.end(), grid.begin() + 1, grid.end() - 1);
  return shape;
}

Sizes sizes_of(const IntList& shape) {
  return {shape.begin(), shape.end()};
}

OpKernel plan_grid_sample(NodePlan& node) {
  const GridSampling sampling = read_sampling(node);
  if (!dtypes::floats.contains(node.dtype(1)))
    malformed("its grid must hold floats, not {}", node.dtype(1));
  if (node.element(0).is_string && sampling.mode != GridSampling::Mode::Nearest)
    malformed("strings need the mode nearest");
  node.gives(node.moves(Op::GridSample, node.element(0)),
             [&] { return sampled_shape(node.shape(0), node.shape(1)); });
  return single([sampling](const Inputs& inputs) {
    // This throws unless the shapes fit.
    sampled_shape(sizes_of(inputs[0].shape()), sizes_of(inputs[1].shape()));
    return detail::grid_sample(inputs[0], inputs[1], sampling);
  });
}

Sizes grid_shape(const Sizes& image) {
  if (image.size() < 3) reject("the size {} has no spatial axis", to_string(image));
  Sizes shape = image;
  shape.erase(shape.begin() + 1);
  shape.emplace_back(std::ssize(image) - 2);
  return shape;
}

/// The centres of the pixels of an axis, between -1 and 1.
Tensor pixel_centres(std::int64_t size, bool align_corners, DType dtype) {
  return div(arange(1 - size, size, 2, dtype),
             std::max<std::int64_t>(align_corners ? size - 1 : size, 1));
}

Tensor affine_grid(const Tensor& theta, const Shape& image, bool align_corners) {
  const Shape shape = numbers(grid_shape(sizes_of(image)));
  const std::int64_t rank = shape.back();
  expect_shape("theta", theta.shape(), {shape[0], rank, rank + 1});
  if (shape.numel() == 0) return empty(shape, theta.dtype());
  const DType wide = promote_types(theta.dtype(), DType::F32).value();
  const Tensor matrix = theta.unsqueeze(detail::axis_range(1, rank + 1));
  Expression grid(matrix.select(-1, rank));
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    Shape along(std::vector<std::int64_t>(shape.size(), 1));
    along[axis + 1] = shape[axis + 1];
    const Tensor centres = pixel_centres(shape[axis + 1], align_corners, wide).reshape(along);
    grid = grid + (Expression(matrix.select(-1, rank - 1 - axis)) * Expression(centres));
  }
  return grid.evaluate(theta.dtype());
}

OpKernel plan_affine_grid(NodePlan& node) {
  node.expect_integers(1);
  node.gives(node.uses(Op::Mul, node.dtype(0)), [&] { return grid_shape(node.values(1)); });
  return single([align_corners = node.flag("align_corners")](const Inputs& inputs) {
    return affine_grid(inputs[0], inputs.integers(1), align_corners);
  });
}

}  // namespace

extern constexpr Family grid_operators{
    {"AffineGrid", 20, {2}, takes::floats, plan_affine_grid},
    {"GridSample", 16, {2}, {dtypes::arithmetic, true}, plan_grid_sample},
};

}  // namespace tenon::onnx
