// The matrix product, with what the executor fuses into it.
#include <vector>

#include "core/axes.hpp"
#include "core/fail.hpp"
#include "core/tensor/context.hpp"
#include "kernels/gemm/packed_weights.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "ops/dispatch/promotion.hpp"
#include "ops/dispatch/reference_call.hpp"
#include "ops/linalg/matrices.hpp"
#include "ops/linalg/product_row.hpp"
#include "ops/linalg/weights.hpp"
#include "reference/product.hpp"
#include "tenon/ops/contraction.hpp"

namespace tenon {
namespace {

using namespace detail;
using kernels::Product;

Shape batch_of(const Shape& shape) {
  return std::span(shape.data(), std::max<std::size_t>(shape.size(), 2) - 2);
}

Layout with_unit_axis(Layout layout, bool is_missing, std::size_t position) {
  if (is_missing) {
    layout.shape.insert(position, 1);
    layout.strides.insert(position, 0);
  }
  return layout;
}

StepPointer prepare_linear(const Signature& signature, const MatmulShapes& shapes,
                           const Weights& weights, const LinearOptions& options) {
  const std::size_t batch_rank = shapes.batch.size();
  const auto as_result = [&](const Layout& layout) {
    const Layout with_rows = with_unit_axis(layout.broadcast_to(signature.output.shape),
                                            shapes.left_is_vector, batch_rank);
    return with_unit_axis(with_rows, shapes.right_is_vector, batch_rank + 1);
  };
  Roles roles{axis_range(0, batch_rank), axis_range(batch_rank, batch_rank + 1),
              axis_range(batch_rank + 1, batch_rank + 2)};
  Product product{.row = signature.row,
                  .output = {},
                  .packed = weights.packed,
                  .alpha = options.alpha,
                  .beta = options.beta};
  if (!weights.packed) {
    product.right = roles.of(with_unit_axis(signature.inputs[1], shapes.right_is_vector, 1)
                                 .broadcast_to(shapes.stacked(shapes.depth, shapes.columns)));
  }
  // With one right matrix for the whole batch, the batch is just more rows.
  if (product.right.batch.is_uniform()) {
    roles = {{}, axis_range(0, batch_rank + 1), roles.columns};
  }
  product.output = roles.of(as_result(signature.output));
  if (options.addend) product.addend = roles.of(as_result(signature.inputs.back()));
  if (!options.epilogue.terms.empty()) product.residual = roles.of(as_result(signature.inputs[1]));
  product.activator = kernels::Activator(options.epilogue.activation);
  if (signature.write == kernels::Write::Accumulate) add_to_output(product);
  const Layout left = signature.inputs[0].broadcast_to(shapes.stacked(shapes.rows, shapes.depth));
  return kernels::prepare_matrix_product(roles.of(left), product);
}

template <class Source>
std::optional<Weights> packed_from(const Layout& matrix, const Source& source) {
  const Capability& row = table_row(Op::DotGeneral, matrix.dtype);
  if (row.result != Support::Native || is_complex(row.dtype) || matrix.shape.size() != 2) return {};
  return Weights{.dtype = matrix.dtype,
                 .shape = matrix.shape,
                 .packed = std::make_shared<kernels::PackedWeights>(
                     row, Roles{{}, {0}, {1}}.of(matrix), source, Context::current().threads(),
                     matrix.shape[0])};
}

}  // namespace

detail::MatmulShapes::MatmulShapes(const Shape& left, const Shape& right)
    : batch(batch_of(left)), left_is_vector(left.size() == 1), right_is_vector(right.size() == 1) {
  if (left.empty() || right.empty()) reject("matmul: a scalar is no matrix: {} x {}", left, right);
  rows = left_is_vector ? 1 : left[left.size() - 2];
  depth = left.back();
  columns = right_is_vector ? 1 : right.back();
  if (depth != right[right_is_vector ? 0 : right.size() - 2]) {
    reject("matmul: inner sizes differ: {} x {}", left, right);
  }
  if (!broadcast_with(batch, batch_of(right))) {
    reject("matmul: batch sizes do not broadcast: {} x {}", left, right);
  }
}

Shape detail::MatmulShapes::stacked(std::int64_t height, std::int64_t width) const {
  Shape shape = batch;
  shape.push_back(height);
  shape.push_back(width);
  return shape;
}

Shape detail::MatmulShapes::result() const {
  Shape shape = batch;
  if (!left_is_vector) shape.push_back(rows);
  if (!right_is_vector) shape.push_back(columns);
  return shape;
}

Tensor matmul(const Tensor& left, const Tensor& right, const Output& out) {
  return linear(left, Weights::of(right), {}, out);
}

Tensor detail::linear(const Tensor& left, const Weights& right, const LinearOptions& options,
                      const Output& out) {
  const Capability& row =
      product_row("matmul", Op::DotGeneral, std::array{left.dtype(), right.dtype});
  const MatmulShapes shapes(left.shape(), right.shape);
  std::vector<Tensor> inputs{left};
  if (right.tensor) inputs.push_back(*right.tensor);
  if (options.addend) check_broadcasts_to("matmul", "the addend", *options.addend, shapes.result());
  Epilogue rest = options.epilogue;
  LinearOptions fused{options.addend, options.alpha, options.addend ? options.beta : 1};
  if (!fused.addend) fused.addend = rest.take_term(shapes.result());
  if (right.packed && options.alpha.to<double>() == 1) {
    if (const std::optional<Tensor> term = rest.take_term(shapes.result()))
      fused.epilogue.terms = {*term};
    fused.epilogue.activation = rest.take_activation();
  }
  inputs.insert(inputs.end(), fused.epilogue.terms.begin(), fused.epilogue.terms.end());
  if (fused.addend) inputs.push_back(*fused.addend);
  const auto by_sums = [&](reference::Sources sources, reference::Sink result) {
    std::optional<reference::Source> addend;
    if (fused.addend) addend = sources.back().broadcast_to(shapes.result());
    reference::matmul(sources[0], sources[1], [&](std::int64_t position, reference::Number sum) {
      result(position,
             reference::combined(number_of(fused.alpha), sum, addend ? number_of(fused.beta) : 0,
                                 addend ? (*addend)[position] : 0, row.output));
    });
  };
  return rest.apply(dispatch(
      {.name = "matmul", .row = row, .inputs = inputs, .shape = shapes.result()}, out,
      [&](const Signature& signature) { return prepare_linear(signature, shapes, right, fused); },
      by_sums));
}

std::optional<Weights> detail::pack_matrix(const Tensor& matrix) {
  return packed_from(layout_of(matrix), TensorAccess::data(matrix));
}

std::optional<Weights> detail::pack_unread_matrix(const UnreadTensor& matrix) {
  // Beside an axis of size 1, the strides do not tell which way the lines run.
  if (std::ranges::count(matrix.layout.shape, 1) != 0) return {};
  return packed_from(matrix.layout, matrix.read);
}

}  // namespace tenon
