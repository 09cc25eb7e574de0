// Reading and writing by mask.
#include <array>

#include "core/fail.hpp"
#include "kernels/elementwise/formulas.hpp"
#include "kernels/movement/copy.hpp"
#include "kernels/movement/mask.hpp"
#include "ops/dispatch/promotion.hpp"
#include "ops/movement/indexing.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/indexing.hpp"
#include "tenon/ops/views.hpp"

namespace tenon {
namespace {

using namespace detail;

std::int64_t true_count(std::string_view name, const Tensor& mask) {
  const auto prepare = [](const Signature& signature) {
    return kernels::prepare_true_count(signature.inputs[0]);
  };
  const Capability& row = supported_row(name, Op::Nonzero, mask.dtype());
  return dispatch({.name = name, .row = row, .inputs = {&mask, 1}, .shape = {}}, {}, prepare)
      .item<std::int64_t>();
}

void check_is_bool(std::string_view name, const Tensor& mask) {
  if (!is_bool(mask.dtype())) reject("{}: the mask must be bool, not {}", name, mask.dtype());
}

/// An axis of size 0 matches any other, as in NumPy, and then nothing is selected.
Tensor mask_for(const Tensor& x, const Tensor& mask) {
  const auto matches = [](std::int64_t own, std::int64_t size) { return own == size || own == 0; };
  if (mask.numel() != 0 || mask.rank() > x.rank() ||
      !std::equal(mask.shape().begin(), mask.shape().end(), x.shape().begin(), matches))
    return mask;
  return zeros({}, mask.dtype()).broadcast_to(Shape(std::span(x.shape().begin(), mask.rank())));
}

/// The axes of `x` that the mask leaves, after one of size 1 in place of its own.
Shape row_shape(std::string_view name, const Tensor& x, const Tensor& mask) {
  check_is_bool(name, mask);
  if (mask.rank() > x.rank() ||
      !std::equal(mask.shape().begin(), mask.shape().end(), x.shape().begin())) {
    reject("{}: the mask {} does not match the first axes of {}", name, describe(mask),
           describe(x));
  }
  Shape shape(std::span(x.shape().begin() + mask.rank(), x.shape().end()));
  shape.insert(0, 1);
  return shape;
}

/// The inputs are `x`, the mask and the values, and all broadcast to the output.
StepPointer prepare_fill(std::span<const Layout> inputs, const Layout& output) {
  const DType dtype = output.dtype;
  // Choosing moves bits, so a storage dtype borrows the kernel of an integer of its size.
  const DType same_size = itemsize(dtype) == 1 ? DType::U8 : DType::U32;
  const DType chosen = dtype == arithmetic_dtype(dtype) ? dtype : same_size;
  kernels::ElementwiseCode code;
  const std::array sources{code.load(1, DType::Bool), code.load(2, dtype), code.load(0, dtype)};
  code.apply(kernels::row_kernels(Op::Select, chosen).apply, sources, dtype);
  return kernels::prepare_elementwise(std::move(code), inputs, output);
}

/// `masked_assign` with the same values for every true element, which needs no counting.
StepPointer prepare_uniform_assign(const Signature& signature, const Shape& row) {
  Layout mask = signature.inputs[1];
  while (mask.rank() < signature.output.rank()) mask.append_axis(1, 0);
  Layout values = signature.inputs[2].broadcast_to(row);
  values.erase_axis(0);
  return prepare_fill(std::array{signature.inputs[0], mask, values}, signature.output);
}

/// `rows` is the shape of what is assigned.
StepPointer prepare_assign(const Signature& signature, const Shape& rows) {
  const Layout& mask = signature.inputs[1];
  auto steps = std::make_unique<Sequence>();
  steps->add(kernels::prepare_true_count(mask, rows[0]), {Place::input(1)}, {});
  if (signature.output.shape.numel() == 0) return steps;
  steps->add(kernels::prepare_copy_unless_in_place(signature.inputs[0], signature.output),
             {Place::input(0)}, {Place::output()});
  steps->add(kernels::prepare_masked_assign(mask, signature.inputs[2].broadcast_to(rows),
                                            signature.output),
             {Place::input(1), Place::input(2)}, {Place::output()});
  return steps;
}

}  // namespace

Tensor masked_select(const Tensor& x, const Tensor& mask, const Output& out) {
  const Tensor matched = mask_for(x, mask);
  constexpr std::string_view name = "masked_select";
  const Capability& row = supported_row(name, Op::MaskedSelect, x.dtype());
  Shape shape = row_shape(name, x, matched);
  shape[0] = true_count(name, matched);
  return dispatch({.name = name, .row = row, .inputs = std::array{x, matched}, .shape = shape}, out,
                  [](const Signature& signature) {
                    return kernels::prepare_masked_select(signature.inputs[0], signature.inputs[1],
                                                          signature.output);
                  });
}

Tensor compress(const Tensor& condition, const Tensor& x, std::optional<std::int64_t> axis,
                const Output& out) {
  if (condition.rank() != 1) {
    reject("compress: the condition must be a vector, not {}", describe(condition));
  }
  const Tensor indices = true_coordinates("compress", condition, 0, {})[0];
  return take_as("compress", Op::MaskedSelect, x, indices, axis, out);
}

Tensor masked_fill(const Tensor& x, const Tensor& mask, const Operand& value, const Output& out) {
  constexpr std::string_view name = "masked_fill";
  check_is_bool(name, mask);
  const std::array inputs{x, mask, values_for(name, value, x.dtype())};
  check_broadcasts_to(name, "the mask", mask, x.shape());
  check_broadcasts_to(name, "the value", inputs[2], x.shape());
  return dispatch({.name = name,
                   .row = supported_row(name, Op::MaskedAssign, x.dtype()),
                   .inputs = inputs,
                   .shape = x.shape(),
                   .order = inherited_order(inputs, x.shape()),
                   .works_in_place = true},
                  out, [](const Signature& signature) {
                    return prepare_fill(signature.inputs, signature.output);
                  });
}

Tensor masked_assign(const Tensor& x, const Tensor& mask, const Operand& values,
                     const Output& out) {
  const Tensor matched = mask_for(x, mask);
  constexpr std::string_view name = "masked_assign";
  Shape rows = row_shape(name, x, matched);
  const std::array inputs{x, matched, values_for(name, values, x.dtype())};
  if (inputs[2].shape().size() == rows.size()) rows[0] = inputs[2].shape()[0];
  check_broadcasts_to(name, "the values", inputs[2], rows);
  const auto prepare = [&](const Signature& signature) {
    return rows[0] == 1 ? prepare_uniform_assign(signature, rows) : prepare_assign(signature, rows);
  };
  return dispatch_even_if_empty({.name = name,
                                 .row = supported_row(name, Op::MaskedAssign, x.dtype()),
                                 .inputs = inputs,
                                 .shape = x.shape(),
                                 .works_in_place = updates_first_input(inputs, out)},
                                out, prepare);
}

Tensor detail::true_coordinates(std::string_view name, const Tensor& mask,
                                std::size_t coordinate_axis, const Output& out) {
  Shape shape{true_count(name, mask)};
  shape.insert(coordinate_axis, mask.rank());
  const auto prepare = [&](const Signature& signature) {
    Layout output = signature.output;
    std::swap(output.shape[0], output.shape[coordinate_axis]);
    std::swap(output.strides[0], output.strides[coordinate_axis]);
    return kernels::prepare_nonzero(signature.inputs[0], output);
  };
  const Capability& row = supported_row(name, Op::Nonzero, mask.dtype());
  return dispatch({.name = name, .row = row, .inputs = {&mask, 1}, .shape = shape}, out, prepare);
}

std::vector<Tensor> nonzero(const Tensor& x) {
  if (x.rank() == 0) reject("nonzero: {} has no axis to give coordinates for", describe(x));
  return unstack(true_coordinates("nonzero", x, 0));
}

Tensor argwhere(const Tensor& x, const Output& out) {
  return true_coordinates("argwhere", x, 1, out);
}

}  // namespace tenon
