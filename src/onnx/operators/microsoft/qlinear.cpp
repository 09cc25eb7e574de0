// Operators on quantized tensors, other than products. Each is the operator of its name on the real
// values, whose result is quantized again.
#include "core/axes.hpp"
#include "onnx/operators/framework/elementwise.hpp"
#include "onnx/operators/framework/layer_operands.hpp"
#include "onnx/operators/framework/tiling.hpp"
#include "onnx/operators/microsoft/byte_grid.hpp"
#include "onnx/operators/nn/geometry.hpp"
#include "ops/nn/vision.hpp"
#include "ops/quantize/byte_map.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/movement.hpp"
#include "tenon/ops/reduction.hpp"
#include "tenon/ops/views.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;
using detail::reject;

/// Checks the tensors at `operands`, each of which its grid follows, and the grid of the result.
/// Gives the dtype that they share.
DType quantized_dtype(const NodePlan& node, const std::vector<std::size_t>& operands,
                      std::size_t result_grid) {
  const DType dtype = node.dtype(operands.at(0));
  const auto expect = [&](std::size_t input, DType wanted) {
    if (node.dtype(input) != wanted)
      malformed("its input {} must be {}, not {}", input, wanted, node.dtype(input));
  };
  const auto expect_grid = [&](std::size_t first) {
    expect(first, DType::F32);
    if (node.has_input(first + 1)) expect(first + 1, dtype);
  };
  for (const std::size_t operand : operands) {
    expect(operand, dtype);
    expect_grid(operand + 1);
  }
  expect_grid(result_grid);
  return dtype;
}

/// The definitions of the sum and the product round after they add the zero point.
template <Op op>
OpKernel plan_arithmetic(NodePlan& node) {
  node.gives(quantized_dtype(node, {0, 3}, 6),
             [&] { return broadcast(node.shape(0), node.shape(3)); });
  return single([](const Inputs& inputs) {
    const Grid left = Grid::at(inputs, 1);
    const Grid right = Grid::at(inputs, 4);
    const Grid result = Grid::at(inputs, 6);
    const float first = op == Op::Mul ? left.scale * right.scale : left.scale;
    return detail::combine_bytes(inputs[0], inputs[3],
                                 {.is_product = op == Op::Mul,
                                  .zero_points = {left.zero_point, right.zero_point},
                                  .factors = {first / result.scale, right.scale / result.scale},
                                  .offset = result.zero_point});
  });
}

/// `real_result` gets the only operand with its grid.
template <class RealResult>
OpKernel requantization(const RealResult& real_result) {
  return single([real_result](const Inputs& inputs) {
    const Expression real = real_result(inputs[0], Grid::at(inputs, 1));
    return Grid::at(inputs, 3).quantized(real).evaluate(inputs[0].dtype());
  });
}

OpKernel plan_activation_kind(NodePlan& node, const kernels::Activation& activation) {
  node.gives_like(quantized_dtype(node, {0}, 3), 0);
  return single([activation](const Inputs& inputs) {
    return detail::map_bytes(inputs[0], [&](const Tensor& x) {
      return Grid::at(inputs, 3).quantized(activate(Grid::at(inputs, 1).real(x), activation));
    });
  });
}

OpKernel plan_sigmoid(NodePlan& node) {
  return plan_activation_kind(node, kernels::ActivationKind::Sigmoid);
}

OpKernel plan_leaky_relu(NodePlan& node) {
  return plan_activation_kind(node,
                              kernels::ClampBounds{.negative_slope = node.real("alpha", 0.01F)});
}

/// For one line that is too long to hold in f32, at the price of taking each exponential twice.
Expression long_softmax(const Tensor& x, const Grid& grid, const IntList& axes) {
  const Expression peak = grid.real(grid.scale < 0 ? min(x) : max(x));
  const auto weights = [&](const Tensor& part) {
    return Expression::of(Op::Exp, {grid.real(part) - peak});
  };
  Tensor total = zeros({}, DType::F64);
  for_each_tile(x.shape(), {axes}, [&](TileCut cut) {
    total = add(total, sum(weights(cut(x)).evaluate(DType::F32)));
  });
  return weights(x) / Expression(total.to(DType::F32));
}

OpKernel plan_softmax(NodePlan& node) {
  const bool flattens = node.required<std::int64_t>("opset") < 13;
  const NormalisedAxes axes{node.integer("axis", -1), flattens};
  axes.gives(node, quantized_dtype(node, {0}, 3));
  return single([axes](const Inputs& inputs) {
    const Tensor result = empty(inputs[0].shape(), inputs[0].dtype());
    const IntList along = axes.of(result);
    const Grid grid = Grid::at(inputs, 1);
    const Tiling lines = Tiling::around(result, along[0], along.back() + 1);
    for_each_tile(result.shape(), lines, [&](TileCut cut) {
      const Tensor x = cut(inputs[0]);
      // A tile is that large only if it is one line.
      const Expression real = x.numel() / 4 > lines.elements
                                  ? long_softmax(x, grid, along)
                                  : Expression(softmax(grid.real(x).evaluate(DType::F32), along));
      Grid::at(inputs, 3).quantized(real).evaluate_into(cut(result));
    });
    return result;
  });
}

/// Where the images of a pooling have their channels.
class ChannelAxis {
 public:
  explicit ChannelAxis(const NodePlan& node) : is_last_(node.flag("channels_last")) {}

  /// Applies a rule for images that have them second.
  Sizes pooled(Sizes shape, detail::FunctionRef<Sizes(const Sizes&)> rule) const {
    check_rank(shape.size());
    if (is_last_) std::rotate(shape.begin() + 1, shape.end() - 1, shape.end());
    shape = rule(shape);
    if (is_last_) std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
    return shape;
  }

  /// The same, for a function.
  Tensor pooled(const Tensor& x, detail::FunctionRef<Tensor(const Tensor&)> pool) const {
    check_rank(x.shape().size());
    return is_last_ ? moveaxis(pool(moveaxis(x, -1, 1)), 1, -1) : pool(x);
  }

 private:
  static void check_rank(std::size_t rank) {
    if (rank < 3) reject("its input must have a batch, channels and a spatial axis");
  }

  bool is_last_;
};

/// The means in f32 are those of a few images at a time.
template <OpKernel (*plan)(NodePlan&)>
OpKernel by_images(NodePlan& node) {
  return tiled(plan(node), [](const Inputs& inputs) { return Tiling::leading(inputs[0], 1); });
}

OpKernel plan_global_pool(NodePlan& node) {
  const ChannelAxis channels(node);
  node.gives(quantized_dtype(node, {0}, 3), [&] {
    return channels.pooled(node.shape(0), [](const Sizes& image) {
      Sizes shape{image[0], image[1]};
      shape.resize(image.size(), 1);
      return shape;
    });
  });
  return requantization([channels](const Tensor& x, const Grid& grid) {
    return grid.real(channels.pooled(x, [](const Tensor& image) {
      const Axes spatial = detail::axis_range(2, image.shape().size());
      return mean(image, spatial, {.keepdims = true, .dtype = DType::F32});
    }));
  });
}

struct AveragePool {
  Geometry geometry;
  bool counts_padding;

  Tensor means(const Tensor& image) const {
    const Shape& shape = image.shape();
    if (const auto none = geometry.windowless_pooling(shape)) return empty(*none, DType::F32);
    return detail::average_pool_of_codes(image, geometry.pool_window(shape), counts_padding);
  }

  /// Of each window, the share that is no padding, and so has a zero point to take away.
  Tensor shares(const Tensor& image) const {
    if (!counts_padding || image.numel() == 0) return ones({}, DType::F32);
    Shape plane = image.shape();
    plane[0] = plane[1] = 1;
    return means(ones(plane, DType::F32));
  }

  Tensor centred_means(const Tensor& image, float zero_point) const {
    const Tensor offsets = (Expression(shares(image)) * zero_point).evaluate(DType::F32);
    return (Expression(means(image)) - Expression(offsets)).evaluate(DType::F32);
  }
};

OpKernel plan_average_pool(NodePlan& node) {
  const AveragePool pool{Geometry::of_pooling(node), node.flag("count_include_pad")};
  const ChannelAxis channels(node);
  node.gives(quantized_dtype(node, {0}, 3), [&] {
    return channels.pooled(node.shape(0),
                           [&](const Sizes& image) { return pool.geometry.pooled_shape(image); });
  });
  return requantization([=](const Tensor& x, const Grid& grid) {
    const auto centred = [&](const Tensor& image) {
      return pool.centred_means(image, grid.zero_point);
    };
    return Expression(channels.pooled(x, centred)) * grid.scale;
  });
}

/// The tensor at that input, which its grid follows, on another grid.
Tensor moved_to(const Grid& target, const Inputs& inputs, std::size_t input) {
  const Grid own = Grid::at(inputs, input + 1);
  if (own == target) return inputs[input];
  return detail::map_bytes(inputs[input],
                           [&](const Tensor& x) { return target.quantized(own.real(x)); });
}

Sizes joined_shape(const NodePlan& node, const std::vector<std::size_t>& parts, std::int64_t axis) {
  Sizes shape = node.shape(parts[0]);
  Size total = 0;
  for (const std::size_t part : parts) total = total + node.size(part, axis);
  shape[node.axis(parts[0], axis)] = total;
  return shape;
}

/// The grid of its result comes first.
OpKernel plan_concat(NodePlan& node) {
  if (node.input_count() % 3 != 2) malformed("each tensor must have a scale and a zero point");
  std::vector<std::size_t> parts;
  for (std::size_t input = 2; input < node.input_count(); input += 3) parts.push_back(input);
  const auto axis = node.required<std::int64_t>("axis");
  node.gives(quantized_dtype(node, parts, 0), [&] { return joined_shape(node, parts, axis); });
  return single([=](const Inputs& inputs) {
    const Grid target = Grid::at(inputs, 0);
    std::vector<Tensor> moved;
    moved.reserve(parts.size());
    for (const std::size_t part : parts) moved.push_back(moved_to(target, inputs, part));
    return concat(moved, axis);
  });
}

OpKernel plan_where(NodePlan& node) {
  expect_dtype(node, 0, "its condition", DType::Bool);
  node.gives(quantized_dtype(node, {1, 4}, 7),
             [&] { return broadcast(node.shape(0), broadcast(node.shape(1), node.shape(4))); });
  return single([](const Inputs& inputs) {
    const Grid target = Grid::at(inputs, 7);
    return where(inputs[0], moved_to(target, inputs, 1), moved_to(target, inputs, 4));
  });
}

constexpr Takes stored_integers{byte_takes.dtypes |
                                DTypeSet{DType::I16, DType::U16, DType::I32, DType::I4, DType::U4}};

}  // namespace

extern constexpr Family microsoft_qlinear_operators{
    {"com.microsoft.DequantizeLinear",
     1,
     {2, 3},
     stored_integers,
     plan_as_standard,
     also::quantization},
    {"com.microsoft.QLinearAdd",
     1,
     {2, 8},
     byte_takes,
     plan_arithmetic<Op::Add>,
     also::quantization},
    {"com.microsoft.QLinearAveragePool",
     1,
     {2, 5},
     byte_takes,
     by_images<plan_average_pool>,
     also::quantization | also::pooling},
    {"com.microsoft.QLinearConcat",
     1,
     {5, Operator::unbounded},
     byte_takes.at(2),
     plan_concat,
     also::quantization},
    {"com.microsoft.QLinearGlobalAveragePool",
     1,
     {5},
     byte_takes,
     by_images<plan_global_pool>,
     also::quantization},
    {"com.microsoft.QLinearLeakyRelu", 1, {2, 5}, byte_takes, plan_leaky_relu, also::quantization},
    {"com.microsoft.QLinearMul",
     1,
     {2, 8},
     byte_takes,
     plan_arithmetic<Op::Mul>,
     also::quantization},
    {"com.microsoft.QLinearSigmoid", 1, {2, 5}, byte_takes, plan_sigmoid, also::quantization},
    {"com.microsoft.QLinearSoftmax",
     1,
     {2, 5},
     byte_takes,
     plan_softmax,
     also::quantization | also::normalisation},
    {"com.microsoft.QLinearWhere", 1, {9}, byte_takes.at(1), plan_where, also::quantization},
    {"com.microsoft.QuantizeLinear",
     1,
     {2, 3},
     takes::floats,
     plan_as_standard,
     also::quantization},
};

}  // namespace tenon::onnx
