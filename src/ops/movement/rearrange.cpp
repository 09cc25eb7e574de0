// Repeating, rolling and padding tensors, and the triangles and diagonals of matrices.
#include "tenon/ops/rearrange.hpp"

#include <limits>

#include "core/axes.hpp"
#include "core/fail.hpp"
#include "core/integer_math.hpp"
#include "kernels/movement/copy.hpp"
#include "kernels/movement/rearrange.hpp"
#include "ops/movement/indexing.hpp"

namespace tenon {
namespace {

using namespace detail;
using std::int64_t;

/// A call whose result has the dtype of its first input. `make_shape` throws without a name.
Request request(std::string_view name, Op op, std::span<const Tensor> inputs,
                FunctionRef<Shape()> make_shape) {
  const auto checked_shape = [&] {
    Shape shape = make_shape();
    shape.numel();  // refuses a size that overflows
    return shape;
  };
  return {.name = name,
          .row = supported_row(name, op, inputs[0].dtype()),
          .inputs = inputs,
          .shape = explained([&] { return name; }, checked_shape)};
}

/// The slices that `repeat` repeats.
struct Repeated {
  std::optional<std::size_t> axis;
  /// Of the tensor, or of its flattened form if there is no axis.
  Shape shape;

  Repeated(const Tensor& x, std::optional<int64_t> given)
      : shape(given ? x.shape() : Shape{x.numel()}) {
    if (given) axis = resolve_axis("repeat", *given, shape.size());
  }

  int64_t size() const { return shape[axis.value_or(0)]; }
  Shape resized(int64_t size) const {
    Shape result = shape;
    result[axis.value_or(0)] = size;
    return result;
  }
};

/// `shift` and `more` together, from 0 up to `size`. `shift` is already in that range.
int64_t add_shift(int64_t shift, int64_t more, int64_t size) {
  if (size == 0) return 0;
  const int64_t rest = more % size;
  const int64_t total = shift + (rest > 0 ? rest - size : rest);
  return total < 0 ? total + size : total;
}

IntList shift_of_each_axis(const Shape& shape, const IntList& shifts, const IntList& axes) {
  if (shifts.size() != axes.size() && shifts.size() != 1 && axes.size() != 1) {
    reject("roll: the shifts {} do not match the axes {}", shifts, axes);
  }
  IntList totals = std::vector<int64_t>(shape.size(), 0);
  const std::size_t count = axes.size() == 1 ? shifts.size() : axes.size();
  for (std::size_t index = 0; index < count; ++index) {
    const std::size_t axis = resolve_axis("roll", axes[index % axes.size()], shape.size());
    totals[axis] = add_shift(totals[axis], shifts[index % shifts.size()], shape[axis]);
  }
  return totals;
}

Shape padded_shape(const Tensor& x, const std::vector<PadWidth>& widths, PadMode mode) {
  Shape shape = x.shape();
  if (widths.size() != shape.size() && widths.size() != 1) {
    reject("there are {} widths for the {} axes of {}", widths.size(), x.rank(), describe(x));
  }
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const auto [before, after] = widths[axis % widths.size()];
    if (before < 0 || after < 0) reject("the width ({}, {}) is negative", before, after);
    const int64_t added = checked_add(before, after);
    if (mode != PadMode::Constant && shape[axis] == 0 && added != 0) {
      reject("axis {} of {} is empty, so only a constant can pad it", axis, describe(x));
    }
    shape[axis] = checked_add(shape[axis], added);
  }
  return shape;
}

kernels::Border border_of(PadMode mode) {
  switch (mode) {
    case PadMode::Edge: return kernels::Border::Edge;
    case PadMode::Reflect: return kernels::Border::Reflect;
    case PadMode::Symmetric: return kernels::Border::Symmetric;
    case PadMode::Wrap: return kernels::Border::Wrap;
    default: return kernels::Border::Constant;
  }
}

constexpr int64_t farthest = std::numeric_limits<int64_t>::max();

/// Keeps the diagonals from `lowest` to `highest`.
Tensor triangle(std::string_view name, const Tensor& x, int64_t lowest, int64_t highest,
                const Output& out) {
  if (x.rank() < 2) reject("{}: {} has no two axes to form matrices", name, describe(x));
  const int64_t first = std::clamp(lowest, -x.size(-2), x.size(-1));
  const int64_t last = std::clamp(highest, -x.size(-2), x.size(-1));
  return dispatch({.name = name,
                   .row = supported_row(name, Op::Triangle, x.dtype()),
                   .inputs = {&x, 1},
                   .shape = x.shape(),
                   .works_in_place = true},
                  out, [&](const Signature& signature) {
                    return kernels::prepare_triangle(signature.inputs[0], {first, last - first + 1},
                                                     signature.output);
                  });
}

/// The elements from a matrix's first to the first of a diagonal.
int64_t diagonal_start(const Layout& matrix, int64_t offset) {
  return offset < 0 ? -offset * matrix.strides[0] : offset * matrix.strides[1];
}

Tensor matrix_with_diagonal(const Tensor& x, int64_t offset, const Output& out) {
  const std::array inputs{x, values_for("diag", false, x.dtype())};
  const auto shape = [&] {
    const int64_t side = checked_add(x.numel(), checked_multiply(offset, offset < 0 ? -1 : 1));
    return Shape{side, side};
  };
  return dispatch(request("diag", Op::Diag, inputs, shape), out, [&](const Signature& signature) {
    const Layout& matrix = signature.output;
    const Layout& zero = signature.inputs[1];
    const kernels::CopyEnd corner{matrix.dtype, Place::output()};
    auto copies = std::make_unique<kernels::StridedCopies>();
    copies->copy({zero.dtype, Place::input(1)}, corner,
                 kernels::copy_axes(zero.broadcast_to(matrix.shape), matrix));
    copies->copy(
        {matrix.dtype, Place::input(0)}, corner.after(diagonal_start(matrix, offset)),
        {{x.numel(), signature.inputs[0].strides[0], matrix.strides[0] + matrix.strides[1]}});
    return copies;
  });
}

Tensor diagonal_of_matrix(const Tensor& x, int64_t offset, const Output& out) {
  offset = std::clamp(offset, -x.size(0), x.size(1));
  const int64_t length = offset < 0 ? std::min(x.size(0) + offset, x.size(1))
                                    : std::min(x.size(0), x.size(1) - offset);
  const auto shape = [&] { return Shape{length}; };
  return dispatch(request("diag", Op::Diag, {&x, 1}, shape), out, [&](const Signature& signature) {
    const Layout& matrix = signature.inputs[0];
    const kernels::CopyEnd corner{matrix.dtype, Place::input(0)};
    auto copies = std::make_unique<kernels::StridedCopies>();
    copies->copy(corner.after(diagonal_start(matrix, offset)), {matrix.dtype, Place::output()},
                 {{length, matrix.strides[0] + matrix.strides[1], signature.output.strides[0]}});
    return copies;
  });
}

}  // namespace

Tensor tile(const Tensor& x, const IntList& repetitions, const Output& out) {
  const auto tiled_shape = [&] {
    Shape shape = x.shape();
    while (shape.size() < repetitions.size()) shape.insert(0, 1);
    int64_t* size = shape.end() - repetitions.size();
    for (const int64_t count : repetitions) {
      if (count < 0) reject("the repetitions {} must not be negative", repetitions);
      *size = checked_multiply(*size, count);
      ++size;
    }
    return shape;
  };
  return dispatch(request("tile", Op::Repeat, {&x, 1}, tiled_shape), out,
                  [](const Signature& signature) {
                    return kernels::prepare_tile(signature.inputs[0], signature.output);
                  });
}

Tensor repeat(const Tensor& x, int64_t count, std::optional<int64_t> axis, const Output& out) {
  if (count < 0) reject("repeat: the count {} is negative", count);
  const Repeated slices(x, axis);
  const auto shape = [&] { return slices.resized(checked_multiply(slices.size(), count)); };
  return dispatch(
      request("repeat", Op::Repeat, {&x, 1}, shape), out, [&](const Signature& signature) {
        return kernels::prepare_repeat(signature.inputs[0], slices.axis, signature.output);
      });
}

Tensor repeat(const Tensor& x, const Tensor& counts, std::optional<int64_t> axis,
              const Output& out) {
  const Repeated slices(x, axis);
  if (!is_integer(counts.dtype()))
    reject("repeat: counts must be integers, not {}", counts.dtype());
  if (counts.rank() > 1 || (counts.numel() != 1 && counts.numel() != slices.size())) {
    reject("repeat: the counts {} do not match {} positions", describe(counts), slices.size());
  }
  const Request summing{.name = "repeat",
                        .row = table_row(Op::Repeat, DType::I64),
                        .inputs = {&counts, 1},
                        .shape = {}};
  const auto total =
      dispatch(summing, {}, [&](const Signature& signature) {
        return kernels::prepare_count_total(signature.inputs[0].broadcast_to({counts.numel()}));
      }).item<int64_t>();
  if (counts.numel() == 1) return repeat(x, total, axis, out);
  const std::array inputs{x, counts};
  return dispatch(request("repeat", Op::Repeat, inputs, [&] { return slices.resized(total); }), out,
                  [&](const Signature& signature) {
                    return kernels::prepare_counted_repeat(signature.inputs[0], signature.inputs[1],
                                                           slices.axis, signature.output);
                  });
}

Tensor roll(const Tensor& x, const IntList& shifts, const Axes& axes, const Output& out) {
  const IntList totals = axes.is_all() ? shift_of_each_axis({x.numel()}, shifts, {0})
                                       : shift_of_each_axis(x.shape(), shifts, axes.list());
  return dispatch(request("roll", Op::Roll, {&x, 1}, [&] { return x.shape(); }), out,
                  [&](const Signature& signature) {
                    const Layout& input = signature.inputs[0];
                    return axes.is_all()
                               ? kernels::prepare_flat_roll(input, totals[0], signature.output)
                               : kernels::prepare_roll(input, totals, signature.output);
                  });
}

Tensor pad(const Tensor& x, const std::vector<PadWidth>& widths, const PadOptions& options,
           const Output& out) {
  const auto value = std::visit([](const auto& given) { return Operand(given); }, options.value);
  const std::array inputs{x, values_for("pad", value, x.dtype())};
  if (inputs[1].numel() != 1) {
    reject("pad: the value must be a single element, not {}", describe(inputs[1]));
  }
  const auto shape = [&] { return padded_shape(x, widths, options.mode); };
  return dispatch(request("pad", Op::Pad, inputs, shape), out, [&](const Signature& signature) {
    kernels::Borders borders{
        .kind = border_of(options.mode), .before = {}, .constant = signature.inputs[1].dtype};
    for (std::size_t axis = 0; axis < x.shape().size(); ++axis) {
      borders.before.push_back(widths[axis % widths.size()].before);
    }
    return kernels::prepare_pad(signature.inputs[0], borders, signature.output);
  });
}

Tensor tril(const Tensor& x, int64_t offset, const Output& out) {
  return triangle("tril", x, -farthest, offset, out);
}

Tensor triu(const Tensor& x, int64_t offset, const Output& out) {
  return triangle("triu", x, offset, farthest, out);
}

Tensor diag(const Tensor& x, int64_t offset, const Output& out) {
  if (x.rank() == 1) return matrix_with_diagonal(x, offset, out);
  if (x.rank() != 2) reject("diag: {} is neither a vector nor a matrix", describe(x));
  return diagonal_of_matrix(x, offset, out);
}

}  // namespace tenon
