#include "tenon/ops/contraction.hpp"

#include <vector>

#include "core/axes.hpp"
#include "core/context.hpp"
#include "core/fail.hpp"
#include "kernels/product/packed_weights.hpp"
#include "ops/dispatch.hpp"
#include "ops/promotion.hpp"
#include "ops/weights.hpp"

namespace tenon {
namespace {

using namespace detail;
using kernels::MatrixStack;
using kernels::Product;

/// Which axes of a tensor are the batch, the rows and the columns of its matrices.
struct Roles {
  IntList batch;
  IntList rows;
  IntList columns;

  MatrixStack of(const Layout& layout) const {
    return {layout.dtype, {layout, batch}, {layout, rows}, {layout, columns}};
  }
};

const Capability& product_row(std::string_view name, DType left, DType right) {
  const DType common = common_dtype(name, left, right);
  // i8 with u8 meets in i16, but is summed in i32 as i8 with i8 is.
  const bool are_bytes = common == DType::I16 && itemsize(left) == 1 && itemsize(right) == 1;
  return supported_row(name, Op::DotGeneral, are_bytes ? DType::I8 : common);
}

void add_to_output(Product& product) {
  product.addend = product.output;
  product.addend_is_output = true;
}

/// The rows are the axes that are neither batch nor contracting, and the columns the contracting.
Roles contraction_roles(const Tensor& tensor, const Axes& batch, const Axes& contracting) {
  const std::size_t rank = tensor.shape().size();
  Roles roles{.batch = resolve_axes("dot_general", batch.list(), rank),
              .rows = {},
              .columns = resolve_axes("dot_general", contracting.list(), rank)};
  if ((axis_set(roles.batch) & axis_set(roles.columns)).any()) {
    reject("dot_general: the batch axes {} and the contracting axes {} share an axis", roles.batch,
           roles.columns);
  }
  roles.rows = axes_in(~(axis_set(roles.batch) | axis_set(roles.columns)), rank);
  return roles;
}

Shape sizes(const Tensor& tensor, const IntList& axes, Shape before = {}) {
  for (const std::int64_t axis : axes) before.push_back(tensor.shape()[axis]);
  return before;
}

void check_factor(std::string_view name, const Scalar& factor, DType dtype) {
  const auto value = factor.to<std::complex<double>>();
  const bool is_exact = is_complex(dtype) || (value.imag() == 0 && is_float(dtype)) ||
                        value == static_cast<double>(factor.to<std::int64_t>()) ||
                        is_integer(factor.dtype());
  if (!is_exact) reject("{}: alpha and beta must be of the kind of {}", name, dtype);
}

/// The operands of a matmul, each with two matrix axes after the common batch axes.
struct MatmulShapes {
  Shape batch;
  std::int64_t rows;
  std::int64_t depth;
  std::int64_t columns;
  bool left_is_vector;
  bool right_is_vector;

  MatmulShapes(const Shape& left, const Shape& right)
      : left_is_vector(left.size() == 1), right_is_vector(right.size() == 1) {
    if (left.empty() || right.empty())
      reject("matmul: a scalar is no matrix: {} x {}", left, right);
    rows = left_is_vector ? 1 : left[left.size() - 2];
    depth = left.back();
    columns = right_is_vector ? 1 : right.back();
    if (depth != right[right_is_vector ? 0 : right.size() - 2]) {
      reject("matmul: inner sizes differ: {} x {}", left, right);
    }
    const auto leading = [](const Shape& shape) {
      return Shape(std::span(shape.data(), std::max<std::size_t>(shape.size(), 2) - 2));
    };
    batch = leading(left);
    if (!broadcast_with(batch, leading(right))) {
      reject("matmul: batch sizes do not broadcast: {} x {}", left, right);
    }
  }

  Shape stacked(std::int64_t height, std::int64_t width) const {
    Shape shape = batch;
    shape.push_back(height);
    shape.push_back(width);
    return shape;
  }

  Shape result() const {
    Shape shape = batch;
    if (!left_is_vector) shape.push_back(rows);
    if (!right_is_vector) shape.push_back(columns);
    return shape;
  }
};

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
  if (signature.write == kernels::Write::Accumulate) add_to_output(product);
  const Layout left = signature.inputs[0].broadcast_to(shapes.stacked(shapes.rows, shapes.depth));
  return kernels::prepare_matrix_product(roles.of(left), product);
}

}  // namespace

Tensor dot_general(const Tensor& left, const Tensor& right, const DotAxes& axes,
                   const DotOptions& options, const Output& out) {
  const Capability& row = product_row("dot_general", left.dtype(), right.dtype());
  const Roles left_roles = contraction_roles(left, axes.left_batch, axes.left_contracting);
  Roles right_roles = contraction_roles(right, axes.right_batch, axes.right_contracting);
  std::swap(right_roles.rows, right_roles.columns);
  const auto check_pairs = [&](std::string_view role, const IntList& ours, const IntList& theirs) {
    if (sizes(left, ours) == sizes(right, theirs)) return;
    reject("dot_general: {} sizes differ: axes {} of {}, axes {} of {}", role, ours, describe(left),
           theirs, describe(right));
  };
  check_pairs("batch", left_roles.batch, right_roles.batch);
  check_pairs("contracting", left_roles.columns, right_roles.rows);
  check_factor("dot_general", options.alpha, row.output);
  check_factor("dot_general", options.beta, row.output);
  const bool has_beta = options.beta.to<bool>();
  if (has_beta && (out.tensor() == nullptr || out.accumulates())) {
    reject("dot_general: a beta other than 0 needs into(output)");
  }

  const std::size_t batch_rank = left_roles.batch.size();
  const std::size_t rows_end = batch_rank + left_roles.rows.size();
  const Roles output_roles{axis_range(0, batch_rank), axis_range(batch_rank, rows_end),
                           axis_range(rows_end, rows_end + right_roles.columns.size())};
  const auto prepare = [&](const Signature& signature) {
    Product product{.row = signature.row,
                    .output = output_roles.of(signature.output),
                    .right = right_roles.of(signature.inputs[1]),
                    .alpha = options.alpha,
                    .beta = has_beta ? options.beta : 1,
                    .conjugate_left = options.conjugate_left,
                    .conjugate_right = options.conjugate_right};
    if (has_beta || signature.write == kernels::Write::Accumulate) add_to_output(product);
    return kernels::prepare_matrix_product(left_roles.of(signature.inputs[0]), product);
  };
  return dispatch({.name = "dot_general",
                   .row = row,
                   .inputs = std::array{left, right},
                   .shape = sizes(right, right_roles.columns,
                                  sizes(left, left_roles.rows, sizes(left, left_roles.batch))),
                   .reads_output = has_beta},
                  out, prepare);
}

Tensor matmul(const Tensor& left, const Tensor& right, const Output& out) {
  return linear(left, Weights::of(right), {}, out);
}

Tensor detail::linear(const Tensor& left, const Weights& right, const LinearOptions& options,
                      const Output& out) {
  const Capability& row = product_row("matmul", left.dtype(), right.dtype);
  const MatmulShapes shapes(left.shape(), right.shape);
  std::vector<Tensor> inputs{left};
  if (right.tensor) inputs.push_back(*right.tensor);
  if (options.addend) {
    check_broadcasts_to("matmul", "the addend", *options.addend, shapes.result());
    inputs.push_back(*options.addend);
  }
  return dispatch({.name = "matmul", .row = row, .inputs = inputs, .shape = shapes.result()}, out,
                  [&](const Signature& signature) {
                    return prepare_linear(signature, shapes, right, options);
                  });
}

std::optional<Weights> detail::pack_matrix(const Tensor& matrix) {
  const Capability& row = table_row(Op::DotGeneral, matrix.dtype());
  if (row.result != Support::Native || is_complex(row.dtype) || matrix.rank() != 2) return {};
  return Weights{.dtype = matrix.dtype(),
                 .shape = matrix.shape(),
                 .packed = std::make_shared<kernels::PackedWeights>(
                     row, Roles{{}, {0}, {1}}.of(layout_of(matrix)), TensorAccess::data(matrix),
                     Context::current().threads())};
}

}  // namespace tenon
