// Matrix products and convolutions of quantized tensors. On integers their sums are exact in i32.
#include "core/copy_counter.hpp"
#include "onnx/operators/elementwise.hpp"
#include "onnx/operators/geometry.hpp"
#include "onnx/operators/matmul_shape.hpp"
#include "onnx/operators/narrowing.hpp"
#include "ops/promotion.hpp"
#include "tenon/ops/contraction.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;
using detail::reject;

constexpr DTypeSet byte_integers{DType::I8, DType::U8};

/// Where a node has a factor of its product, and that factor's parameters.
struct Positions {
  std::size_t values;
  std::size_t zero_point;
  std::optional<std::size_t> scale = {};
};

struct Wiring {
  Positions left;
  Positions right;
};

constexpr Wiring integer_wiring{{0, 2}, {1, 3}};
constexpr Wiring linear_wiring{{0, 2, 1}, {3, 5, 4}};
constexpr std::size_t result_scale = 6;
constexpr std::size_t result_zero_point = 7;
constexpr std::size_t conv_bias = 8;

void check_dtype(const NodePlan& node, std::size_t input, DTypeSet allowed) {
  if (node.has_input(input) && !allowed.contains(node.dtype(input))) {
    malformed("its input {} cannot be {}", input, node.dtype(input));
  }
}

void check_factors(const NodePlan& node, const Wiring& wiring, DTypeSet allowed) {
  for (const Positions& factor : {wiring.left, wiring.right}) {
    check_dtype(node, factor.values, allowed);
    check_dtype(node, factor.zero_point, {node.dtype(factor.values)});
    if (factor.scale) check_dtype(node, *factor.scale, dtypes::floats);
  }
}

/// Checks all the inputs of a QLinear node, and gives the dtype of its result.
DType linear_dtype(const NodePlan& node, DTypeSet allowed) {
  check_factors(node, linear_wiring, allowed);
  check_dtype(node, result_scale, dtypes::floats);
  check_dtype(node, result_zero_point, allowed);
  return node.dtype(result_zero_point);
}

Tensor single_value(const Tensor& parameter) {
  if (parameter.numel() != 1) {
    reject("a scale or zero point has the shape {}, but must be one number", parameter.shape());
  }
  return parameter.reshape({});
}

/// A factor of a product, with parameters that broadcast to it.
struct Factor {
  /// `align` shapes a parameter that is not a single number.
  Factor(const Inputs& inputs, const Positions& positions, Tensor given,
         detail::FunctionRef<Tensor(const Tensor&)> align)
      : values(std::move(given)) {
    const auto parameter = [&](std::size_t input) {
      return inputs[input].numel() == 1 ? single_value(inputs[input]) : align(inputs[input]);
    };
    if (inputs.has(positions.zero_point)) zero_point = parameter(positions.zero_point);
    if (positions.scale) scale = parameter(*positions.scale);
  }

  /// Less the zero point, as the fallback copy that it is.
  Tensor centred(DType wide) const {
    if (!zero_point) return widen(values, wide);
    detail::count_copies(1, detail::dense_bytes(wide, values.shape()),
                         fmt::format("{} takes a copy in {}", values.dtype(), wide));
    return (Expression(values).to(wide) - Expression(*zero_point).to(wide)).evaluate(wide);
  }

  Tensor values;
  std::optional<Tensor> zero_point;
  Tensor scale;
};

/// Takes sums in units of `left * right` to the scale and zero point of the node's result.
Tensor requantized(const Expression& sums, const Tensor& left, const Tensor& right,
                   const Inputs& inputs) {
  const Expression ratio =
      Expression(left) * Expression(right) / Expression(single_value(inputs[result_scale]));
  const Tensor zero_point = single_value(inputs[result_zero_point]);
  const Expression steps = sums.to(DType::F64) * Expression(ratio.evaluate(ratio.dtype()));
  return quantized(steps, Expression(zero_point), zero_point.dtype()).evaluate(zero_point.dtype());
}

/// The factors of a matrix product, with a vector made a row or a column.
class Matrices {
 public:
  Matrices(const Inputs& inputs, const Wiring& wiring)
      : left(factor(inputs, wiring.left, -1)),
        right(factor(inputs, wiring.right, -2)),
        has_rows_(inputs[wiring.left.values].rank() > 1),
        has_columns_(inputs[wiring.right.values].rank() > 1) {}

  /// The zero points are taken out of the product of the bytes, which copies neither factor.
  Expression integer_sums() const {
    constexpr ReduceOptions in_i32{.keepdims = true, .dtype = DType::I32};
    Expression sums(matmul(left.values, right.values));
    if (left.zero_point) {
      sums = sums - (Expression(*left.zero_point) * Expression(sum(right.values, -2, in_i32)));
    }
    if (!right.zero_point) return sums;
    Expression rows(sum(left.values, -1, in_i32));
    if (left.zero_point) {
      rows = rows - (Expression(*left.zero_point).to(DType::I32) * left.values.size(-1));
    }
    return sums - (rows * Expression(*right.zero_point));
  }

  Expression float_sums() const {
    return Expression(matmul(left.centred(DType::F32), right.centred(DType::F32)));
  }

  /// Without the axes that vectors were given.
  Tensor squeezed(const Tensor& product) const {
    const Tensor result = has_rows_ ? product : product.squeeze(-2);
    return has_columns_ ? result : result.squeeze(-1);
  }

  Factor left;
  Factor right;

 private:
  /// `depth` is the axis that is summed over, along which no parameter may vary.
  static Factor factor(const Inputs& inputs, const Positions& positions, std::int64_t depth) {
    const Tensor& given = inputs[positions.values];
    if (given.rank() == 0) reject("its input {} has no axis", positions.values);
    const Tensor matrix = given.rank() == 1 ? given.unsqueeze(depth == -1 ? 0 : 1) : given;
    Shape lines = matrix.shape();
    lines[matrix.rank() + depth] = 1;
    return {inputs, positions, matrix, [&](const Tensor& parameter) {
              Tensor aligned = parameter.rank() == 1 ? parameter.unsqueeze(depth) : parameter;
              detail::check_broadcasts_to("matmul", "a scale or zero point", aligned, lines);
              return aligned;
            }};
  }

  bool has_rows_;
  bool has_columns_;
};

Kernel plan_matmul_integer(NodePlan& node) {
  check_factors(node, integer_wiring, byte_integers);
  node.gives(node.uses(Op::DotGeneral, node.dtype(0)), [&] { return matmul_shape(node, 0, 1); });
  return single([](const Inputs& inputs) {
    if (!inputs.has(2) && !inputs.has(3)) return matmul(inputs[0], inputs[1]);
    const Matrices matrices(inputs, integer_wiring);
    return matrices.squeezed(matrices.integer_sums().evaluate(DType::I32));
  });
}

Kernel plan_qlinear_matmul(NodePlan& node) {
  node.gives(linear_dtype(node, byte_integers | byte_floats),
             [&] { return matmul_shape(node, 0, linear_wiring.right.values); });
  const bool are_integers = is_integer(node.dtype(linear_wiring.left.values)) &&
                            is_integer(node.dtype(linear_wiring.right.values));
  if (!are_integers) node.widens(node.dtype(0), DType::F32);
  return single([are_integers](const Inputs& inputs) {
    const Matrices matrices(inputs, linear_wiring);
    const Expression sums = are_integers ? matrices.integer_sums() : matrices.float_sums();
    return matrices.squeezed(requantized(sums, matrices.left.scale, matrices.right.scale, inputs));
  });
}

/// One value for each output channel of `filter`, with `axes_after` axes of size 1 after it.
Tensor by_channel(const Tensor& list, const Tensor& filter, std::int64_t axes_after) {
  if (filter.rank() == 0 || list.shape() != Shape{filter.size(0)}) {
    reject("a parameter of the shape {} does not have one value for each filter of {}",
           list.shape(), filter.shape());
  }
  Shape shape = list.shape();
  while (std::ssize(shape) <= axes_after) shape.push_back(1);
  return list.reshape(shape);
}

/// The factors of a convolution.
struct Convolution {
  Convolution(const Inputs& inputs, const Wiring& wiring)
      : image(inputs, wiring.left, inputs[wiring.left.values], &single_value),
        filter(inputs, wiring.right, inputs[wiring.right.values], [&](const Tensor& list) {
          const Tensor& weights = inputs[wiring.right.values];
          return by_channel(list, weights, weights.rank() - 1);
        }) {}

  /// Convolution has kernels only for floats. f64 holds a sum of 2^37 products of bytes exactly.
  Expression sums(const Geometry& geometry) const {
    const Tensor x = image.centred(DType::F64);
    const Tensor weights = filter.centred(DType::F64);
    if (const auto none = geometry.windowless_convolution(x.shape(), weights.shape()))
      return Expression(empty(*none, DType::F64));
    return Expression(conv(x, weights, geometry.conv_options(x.shape(), weights.shape())));
  }

  Factor image;
  Factor filter;
};

Geometry plan_convolution(NodePlan& node, const Wiring& wiring, DType result) {
  Geometry geometry(node);
  node.widens(node.dtype(0), DType::F64);
  node.gives(result, [&] {
    return geometry.convolved_shape(node.shape(wiring.left.values),
                                    node.shape(wiring.right.values));
  });
  return geometry;
}

Kernel plan_conv_integer(NodePlan& node) {
  check_factors(node, integer_wiring, byte_integers);
  return single([geometry =
                     plan_convolution(node, integer_wiring, DType::I32)](const Inputs& inputs) {
    // Through i64, so that a sum too great for i32 wraps.
    return Convolution(inputs, integer_wiring).sums(geometry).to(DType::I64).evaluate(DType::I32);
  });
}

Kernel plan_qlinear_conv(NodePlan& node) {
  const DType result = linear_dtype(node, byte_integers);
  check_dtype(node, conv_bias, {DType::I32});
  return single([geometry = plan_convolution(node, linear_wiring, result)](const Inputs& inputs) {
    const Convolution factors(inputs, linear_wiring);
    const Tensor& filter = factors.filter.values;
    Expression sums = factors.sums(geometry);
    if (inputs.has(conv_bias)) {
      sums = sums + Expression(by_channel(inputs[conv_bias], filter, filter.rank() - 2));
    }
    // The result has its channels on axis 1, and the filter on axis 0.
    const Tensor& scale = factors.filter.scale;
    return requantized(sums, factors.image.scale, scale.rank() == 0 ? scale : scale.squeeze(-1),
                       inputs);
  });
}

constexpr auto family = std::to_array<Operator>({
    {"ConvInteger", 10, {2, 4}, {byte_integers}, plan_conv_integer},
    {"MatMulInteger", 10, {2, 4}, {byte_integers}, plan_matmul_integer},
    {"QLinearConv", 10, {8, 9}, {byte_integers}, plan_qlinear_conv},
    {"QLinearMatMul", 10, {8}, {byte_integers | byte_floats}, plan_qlinear_matmul},
});

}  // namespace

std::span<const Operator> quantized_product_operators() {
  return family;
}

}  // namespace tenon::onnx
