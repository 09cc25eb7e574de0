#include "tenon/ops/contraction.hpp"

#include "core/axes.hpp"
#include "core/fail.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "ops/dispatch/promotion.hpp"
#include "ops/dispatch/reference_call.hpp"
#include "ops/linalg/matrices.hpp"
#include "reference/product.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon {
namespace {

using namespace detail;
using kernels::Gemm;
using kernels::MatrixStack;

/// The rows are the axes that are neither batch nor contracting, and the columns the contracting.
Roles contraction_roles(std::string_view name, const Tensor& tensor, const Axes& batch,
                        const Axes& contracting) {
  const std::size_t rank = tensor.shape().size();
  Roles roles{.batch = resolve_axes(name, batch.list(), rank),
              .rows = {},
              .columns = resolve_axes(name, contracting.list(), rank)};
  if ((axis_set(roles.batch) & axis_set(roles.columns)).any()) {
    reject("{}: the batch axes {} and the contracting axes {} share an axis", name, roles.batch,
           roles.columns);
  }
  roles.rows = axes_in(~(axis_set(roles.batch) | axis_set(roles.columns)), rank);
  return roles;
}

/// The axes of both operands and of the result, by their roles in a product.
struct Pairing {
  Roles left;
  Roles right;
  Roles output;
  Shape shape;
};

Pairing pair_axes(std::string_view name, const Tensor& left, const Tensor& right,
                  const DotAxes& axes) {
  const Roles ours = contraction_roles(name, left, axes.left_batch, axes.left_contracting);
  Roles theirs = contraction_roles(name, right, axes.right_batch, axes.right_contracting);
  std::swap(theirs.rows, theirs.columns);
  const auto check_pairs = [&](std::string_view role, const IntList& first, const IntList& second) {
    if (sizes_at(left.shape(), first) == sizes_at(right.shape(), second)) return;
    reject("{}: {} sizes differ: axes {} of {}, axes {} of {}", name, role, first, describe(left),
           second, describe(right));
  };
  check_pairs("batch", ours.batch, theirs.batch);
  check_pairs("contracting", ours.columns, theirs.rows);
  const std::size_t batch_rank = ours.batch.size();
  const std::size_t rows_end = batch_rank + ours.rows.size();
  const Shape stack =
      concatenated(sizes_at(left.shape(), ours.batch), sizes_at(left.shape(), ours.rows));
  return {.left = ours,
          .right = theirs,
          .output = {axis_range(0, batch_rank), axis_range(batch_rank, rows_end),
                     axis_range(rows_end, rows_end + theirs.columns.size())},
          .shape = concatenated(stack, sizes_at(right.shape(), theirs.columns))};
}

/// `factor` in a form that the kernels of `dtype` convert without loss: they sum integers without
/// a sign, where a negative float would saturate, and count bools, where terms could cancel.
Scalar checked_factor(std::string_view name, const Scalar& factor, DType dtype) {
  const auto value = factor.to<std::complex<double>>();
  if (is_complex(dtype) || (is_float(dtype) && value.imag() == 0)) return factor;
  const auto whole = factor.to<std::int64_t>();
  const bool is_whole = value == static_cast<double>(whole) && value.real() < 0x1p63;
  if (!is_whole && !is_integer(factor.dtype())) {
    reject("{}: alpha and beta must be of the kind of {}", name, dtype);
  }
  return is_bool(dtype) ? Scalar(whole != 0) : Scalar(whole);
}

/// An output that is read is an operand too: the product must have room for its values.
const Capability& row_that_holds(std::string_view name, const Capability& row, const Output& out) {
  if (out.tensor() == nullptr || out.accumulates()) {
    reject("{}: a beta other than 0 needs into(output)", name);
  }
  const DType common = common_dtype(name, row.output, out.tensor()->dtype());
  return supported_row(name, row.op, common == row.output ? row.dtype : common);
}

Tensor contract(std::string_view name, const std::array<Tensor, 2>& operands,
                const Pairing& pairing, const DotOptions& options, const Output& out) {
  const Capability& plain =
      product_row(name, Op::DotGeneral, std::array{operands[0].dtype(), operands[1].dtype()});
  const bool has_beta = options.beta.to<bool>();
  const Capability& row = has_beta ? row_that_holds(name, plain, out) : plain;
  const Scalar alpha = checked_factor(name, options.alpha, row.output);
  const Scalar beta = has_beta ? checked_factor(name, options.beta, row.output) : 1;
  const auto prepare = [&](const Signature& signature) {
    MatrixStack left = pairing.left.of(signature.inputs[0]);
    MatrixStack right = pairing.right.of(signature.inputs[1]);
    Gemm gemm{.row = signature.row,
              .terms = {pairing.output.of(signature.output)},
              .conjugation = {options.conjugate_left, options.conjugate_right}};
    // As in BLAS, the operands are then not read, so a NaN in them does not show.
    if (!alpha.to<bool>()) left.columns = right.rows = {0, 0};
    gemm.epilogue.append(kernels::ElementwiseStage{Op::Mul, {}, alpha});
    if (has_beta || signature.write == kernels::Write::Accumulate)
      gemm.epilogue.append(kernels::ElementwiseStage{Op::Add, kernels::in_output, beta});
    return kernels::prepare_matmul(left, right, std::move(gemm));
  };
  const auto by_sums = [&](reference::Sources sources, reference::Sink result) {
    reference::contract(
        {sources[0], pairing.left.batch, pairing.left.columns, options.conjugate_left},
        {sources[1], pairing.right.batch, pairing.right.rows, options.conjugate_right},
        [&](std::int64_t position, reference::Number sum) {
          result(position,
                 reference::combined(number_of(alpha), sum, has_beta ? number_of(beta) : 0,
                                     has_beta ? sources[2][position] : 0, row.output));
        });
  };
  return dispatch({.name = name,
                   .row = row,
                   .inputs = operands,
                   .shape = pairing.shape,
                   .reads_output = has_beta},
                  out, prepare, by_sums);
}

/// A layout as a stack of the vectors along `axis`, whose other axes broadcast to `batch`.
MatrixStack vectors_of(Layout layout, std::size_t axis, const Shape& batch) {
  const kernels::AxisGroup along(layout.shape[axis], layout.byte_stride(axis));
  layout.erase_axis(axis);
  return {.dtype = layout.dtype,
          .batch = {layout.broadcast_to(batch), axis_range(0, batch.size())},
          .rows = {},
          .columns = along};
}

}  // namespace

Tensor dot_general(const Tensor& left, const Tensor& right, const DotAxes& axes,
                   const DotOptions& options, const Output& out) {
  return contract("dot_general", {left, right}, pair_axes("dot_general", left, right, axes),
                  options, out);
}

Tensor tensordot(const Tensor& left, const Tensor& right, std::int64_t count, const Output& out) {
  if (count < 0 || count > std::min(left.rank(), right.rank())) {
    reject("tensordot: cannot sum over {} axes of {} and {}", count, describe(left),
           describe(right));
  }
  return tensordot(left, right, axis_range(left.rank() - count, left.rank()), axis_range(0, count),
                   out);
}

Tensor tensordot(const Tensor& left, const Tensor& right, const Axes& left_axes,
                 const Axes& right_axes, const Output& out) {
  const Pairing pairing = pair_axes("tensordot", left, right, {left_axes, right_axes});
  return contract("tensordot", {left, right}, pairing, {}, out);
}

Tensor dot(const Tensor& left, const Tensor& right, const Output& out) {
  DotAxes axes;
  if (left.rank() != 0 && right.rank() != 0) axes = {-1, right.rank() == 1 ? -1 : -2};
  return contract("dot", {left, right}, pair_axes("dot", left, right, axes), {}, out);
}

Tensor outer(const Tensor& left, const Tensor& right, const Output& out) {
  const Pairing pairing{.left = {{}, axis_range(0, left.rank()), {}},
                        .right = {{}, {}, axis_range(0, right.rank())},
                        .output = {{}, {0}, {1}},
                        .shape = {left.numel(), right.numel()}};
  return contract("outer", {left, right}, pairing, {}, out);
}

Tensor vecdot(const Tensor& left, const Tensor& right, std::int64_t axis, const Output& out) {
  const Capability& row =
      product_row("vecdot", Op::DotGeneral, std::array{left.dtype(), right.dtype()});
  const std::size_t left_axis = resolve_axis("vecdot", axis, left.rank());
  const std::size_t right_axis = resolve_axis("vecdot", axis, right.rank());
  if (left.size(axis) != right.size(axis)) {
    reject("vecdot: the sizes of axis {} differ: {} and {}", axis, left.shape(), right.shape());
  }
  Shape shape = left.shape();
  Shape others = right.shape();
  shape.erase(left_axis);
  others.erase(right_axis);
  if (!broadcast_with(shape, others)) {
    reject("vecdot: batch sizes do not broadcast: {} and {}", left.shape(), right.shape());
  }
  const auto prepare = [&](const Signature& signature) {
    MatrixStack column = vectors_of(signature.inputs[1], right_axis, shape);
    std::swap(column.rows, column.columns);
    Gemm gemm{.row = signature.row,
              .terms = {Roles{axis_range(0, shape.size()), {}, {}}.of(signature.output)},
              .conjugation = {.left = true}};
    if (signature.write == kernels::Write::Accumulate) gemm.epilogue.add_term(kernels::in_output);
    return kernels::prepare_matmul(vectors_of(signature.inputs[0], left_axis, shape), column,
                                   std::move(gemm));
  };
  const auto by_sums = [&](reference::Sources sources, reference::Sink result) {
    reference::vecdot(sources[0], left_axis, sources[1], right_axis, result);
  };
  return dispatch({.name = "vecdot", .row = row, .inputs = std::array{left, right}, .shape = shape},
                  out, prepare, by_sums);
}

Tensor trace(const Tensor& x, const TraceOptions& options, const Output& out) {
  const IntList axes = resolve_axes("trace", options.axes, x.rank());
  if (axes.size() != 2) reject("trace: a matrix has two axes, not {} of {}", axes, describe(x));
  const auto sum_diagonal = [&] {
    return sum(x.diagonal(options.offset, axes[0], axes[1]), -1, {.dtype = options.dtype}, out);
  };
  return explained([] { return "trace"; }, sum_diagonal);
}

}  // namespace tenon
