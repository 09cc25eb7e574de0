// Matrix products, Einstein sums and determinants.
#include <algorithm>
#include <cmath>
#include <limits>

#include "onnx/operators/framework/operator.hpp"
#include "onnx/operators/framework/tiling.hpp"
#include "onnx/operators/math/matmul_shape.hpp"
#include "ops/einsum/subscripts.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/linear_algebra.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon::onnx {
namespace {

using detail::reject;
using detail::Weights;

OpKernel plan_matmul(NodePlan& node) {
  const DType dtype = node.shared_dtype();
  node.uses(Op::DotGeneral, dtype);
  node.gives(dtype, [&] { return matmul_shape(node, 0, 1); });
  node.packs_matrix(1);
  node.reads_narrow({0, 1});
  return node.product_kernel([dtype](const Inputs& inputs, detail::Epilogue epilogue) {
    return detail::linear(inputs[0], inputs.weights(1), {.epilogue = std::move(epilogue)})
        .to(dtype);
  });
}

/// `alpha * left * right + beta * addend`
struct Gemm {
  bool needs_matrix;
  bool transposes_left;
  bool transposes_right;
  double alpha;
  /// 0 without an addend.
  double beta;

  Sizes result_shape(const NodePlan& node) const {
    const auto matrix = [&](std::size_t input, bool is_transposed) {
      Sizes shape = node.type(input).shape.value_or(Sizes(2));
      if (shape.size() != 2)
        reject("its input {} must be a matrix, not {}", input, to_string(shape));
      if (is_transposed) std::swap(shape[0], shape[1]);
      return shape;
    };
    const Sizes right = matrix(1, transposes_right);
    Sizes shape = needs_matrix ? matrix(0, false) : node.shape(0);
    if (shape.empty()) reject("its input 0 must have an axis");
    if (transposes_left && shape.size() > 1) std::swap(shape.back(), shape[shape.size() - 2]);
    unify(shape.back(), right[0]);
    shape.back() = right[1];
    return shape;
  }

  Tensor operator()(const Inputs& inputs, detail::Epilogue epilogue) const {
    Weights right = inputs.weights(1);
    if (needs_matrix && (inputs[0].rank() != 2 || right.shape.size() != 2))
      reject("its operands must be matrices, not {} and {}", inputs[0].shape(), right.shape);
    if (right.shape.size() != 2) reject("its input 1 must be a matrix, not {}", right.shape);
    if (right.tensor && transposes_right) right = Weights::of(right.tensor->transpose());
    const Tensor left = left_operand(inputs[0], transposes_left);
    const std::optional<Tensor> addend = beta == 0 ? std::nullopt : inputs.optional(2);
    if (is_integer(left.dtype())) return combine_integers(left, right, addend).to(left.dtype());
    return detail::linear(left, right, {addend, alpha, beta, std::move(epilogue)});
  }

 private:
  static bool is_whole(double factor) {
    return factor == std::trunc(factor) && std::abs(factor) < 0x1p63;
  }

  Tensor combine_integers(const Tensor& left, const Weights& right,
                          const std::optional<Tensor>& addend) const {
    if (is_whole(alpha) && is_whole(beta)) {
      return detail::linear(
          left, right, {addend, static_cast<std::int64_t>(alpha), static_cast<std::int64_t>(beta)});
    }
    // The product is still exact. A fraction of it is a float, which is truncated once, at the end.
    const Tensor scaled = mul(detail::linear(left, right), alpha);
    return addend ? add(scaled, mul(addend->broadcast_to(scaled.shape()), beta)) : scaled;
  }
};

OpKernel plan_gemm(NodePlan& node) {
  const Gemm gemm{.needs_matrix = node.opset() < first_batched_gemm_opset,
                  .transposes_left = node.flag("transA"),
                  .transposes_right = node.flag("transB"),
                  .alpha = node.real("alpha", 1),
                  .beta = node.has_input(2) ? node.real("beta", 1) : 0};
  const DType dtype = node.shared_dtype();
  node.uses(Op::DotGeneral, dtype);
  if (is_integer(dtype)) node.needs(also::f64);
  node.gives(dtype, [&] { return gemm.result_shape(node); });
  node.packs_matrix(1, gemm.transposes_right);
  node.reads_narrow({0, 1});
  return node.product_kernel(gemm, {false, gemm.transposes_left, gemm.transposes_right});
}

/// What an equation says of the rank of an operand.
struct Term {
  std::size_t letters = 0;
  bool has_ellipsis = false;
};

Shape unit_shape(std::size_t rank) {
  return std::vector<std::int64_t>(rank, 1);
}

/// Throws if no operands could suit the equation.
std::vector<Term> read_terms(std::string_view equation, std::size_t operands) {
  std::vector<Term> terms(1);
  for (const char symbol : equation.substr(0, equation.find('-'))) {
    if (symbol == ',') {
      terms.emplace_back();
    } else if (symbol == '.') {
      terms.back().has_ellipsis = true;
    } else if (symbol != ' ') {
      ++terms.back().letters;
    }
  }
  std::vector<Shape> least(operands);
  for (std::size_t index = 0; index < std::min(operands, terms.size()); ++index) {
    if (terms[index].letters > max_rank) detail::malformed("its equation has too many labels");
    least[index] = unit_shape(terms[index].letters);
  }
  try {
    detail::read_equation(equation, least);
  } catch (const Error& error) {
    detail::malformed("{}", error.what());
  }
  return terms;
}

Sizes einsum_shape(const NodePlan& node, std::string_view equation,
                   const std::vector<Term>& terms) {
  std::vector<Sizes> shapes;
  std::vector<Shape> units;
  for (std::size_t input = 0; input < terms.size(); ++input) {
    const bool is_open = !node.type(input).shape && !terms[input].has_ellipsis;
    shapes.push_back(is_open ? Sizes(terms[input].letters) : node.shape(input));
    units.push_back(unit_shape(shapes.back().size()));
  }
  const kernels::Equation labels = detail::read_equation(equation, units);
  Sizes by_label(labels.sizes.size(), 1);
  for (std::size_t input = 0; input < shapes.size(); ++input) {
    for (std::size_t axis = 0; axis < shapes[input].size(); ++axis) {
      Size& size = by_label[labels.inputs[input][axis]];
      size = broadcast({size}, {shapes[input][axis]})[0];
    }
  }
  Sizes shape;
  for (const std::int64_t label : labels.output) shape.push_back(by_label[label]);
  return shape;
}

OpKernel plan_einsum(NodePlan& node) {
  const DType dtype = node.shared_dtype();
  const auto equation = node.required<std::string>("equation");
  const std::vector<Term> terms = read_terms(equation, node.input_count());
  node.uses(Op::Einsum, dtype);
  if (terms.size() == 2) node.reads_narrow({0, 1});
  node.gives(dtype, [&] { return einsum_shape(node, equation, terms); });
  return single([dtype, equation](const Inputs& inputs) {
    return einsum(equation, inputs.tensors()).to(dtype);
  });
}

OpKernel plan_determinant(NodePlan& node) {
  node.gives(node.uses(Op::Determinant, node.dtype(0)), [&] {
    unify(node.size(0, -2), node.size(0, -1));
    return batch_of(node.shape(0));
  });
  const OpKernel kernel = single([](const Inputs& inputs) {
    // `det` refuses a matrix that is not finite, which must not fail the rest of a batch.
    const Axes matrix{-2, -1};
    const Tensor is_finite = all(tenon::isfinite(inputs[0]), matrix);
    const Tensor determinants = det(where(is_finite.unsqueeze(matrix), inputs[0], 0));
    return where(is_finite, determinants, std::numeric_limits<float>::quiet_NaN());
  });
  return tiled(kernel, [](const Inputs& inputs) {
    return Tiling::leading(inputs[0], inputs[0].rank() - 2);
  });
}

}  // namespace

extern constexpr Family product_operators{
    {"Det", 11, {1}, takes::inexact, plan_determinant},
    {"Einsum", 12, {1, Operator::unbounded}, takes::numbers, plan_einsum},
    {"Gemm", 1, {2, 3}, takes::numbers, plan_gemm},
    {"MatMul", 1, {2}, takes::numbers, plan_matmul},
};

}  // namespace tenon::onnx
