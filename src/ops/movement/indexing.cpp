// Reading and writing by index. Each function only describes its selection.
#include "tenon/ops/indexing.hpp"

#include "core/axes.hpp"
#include "core/fail.hpp"
#include "core/tensor/context.hpp"
#include "kernels/movement/copy.hpp"
#include "kernels/movement/indexing.hpp"
#include "ops/dispatch/direct_call.hpp"
#include "ops/dispatch/fallback.hpp"
#include "ops/dispatch/promotion.hpp"
#include "ops/movement/indexing.hpp"
#include "reference/movement.hpp"

namespace tenon {
namespace {

using namespace detail;
using kernels::Selection;

/// A call that indexes `x`.
struct Call {
  std::string_view name;
  const Capability& row;
  const Tensor& x;
  const Tensor& indices;

  Call(std::string_view name, Op op, const Tensor& x, const Tensor& indices)
      : name(name), row(supported_row(name, op, x.dtype())), x(x), indices(indices) {
    if (!is_integer(indices.dtype())) {
      reject("{}: indices must be integers, not {}", name, indices.dtype());
    }
  }
};

/// The indices stand in place of the axes from `first` up to `end`.
Selection slices_at(const Call& call, std::size_t first, std::size_t end) {
  const IntList outer = axis_range(0, first);
  Selection selection{
      .positions = concatenated(sizes_at(call.x.shape(), outer), call.indices.shape()),
      .followed = outer,
      .indexed = {axis_range(first, end)},
      .slice_axis = end};
  while (selection.followed.size() < selection.positions.size()) {
    selection.followed.push_back(Selection::no_axis);
  }
  return selection;
}

/// One element for each index. The caller checks the sizes of the other axes.
Selection elements_along(const Call& call, std::int64_t axis) {
  const std::size_t rank = call.x.shape().size();
  const std::size_t along = resolve_axis(call.name, axis, rank);
  if (call.indices.rank() != call.x.rank()) {
    reject("{}: the indices {} must have the rank of {}", call.name, describe(call.indices),
           describe(call.x));
  }
  Selection selection{.positions = call.indices.shape(),
                      .followed = axis_range(0, rank),
                      .indexed = {axis_range(along, along + 1)},
                      .slice_axis = rank};
  selection.followed[along] = Selection::no_axis;
  return selection;
}

Selection elements_within(const Call& call, std::int64_t axis) {
  Selection selection = elements_along(call, axis);
  for (const std::int64_t other : selection.followed) {
    if (other != Selection::no_axis && selection.positions[other] > call.x.shape()[other]) {
      reject("{}: the indices {} are longer than {} on axis {}", call.name, describe(call.indices),
             describe(call.x), other);
    }
  }
  return selection;
}

Selection elements_broadcast(const Call& call, std::int64_t axis) {
  Selection selection = elements_along(call, axis);
  Shape lines = call.x.shape();
  lines[selection.indexed[0][0]] = 1;
  if (!broadcast_with(selection.positions, lines)) {
    reject("{}: cannot broadcast the indices {} with {} outside axis {}", call.name,
           describe(call.indices), describe(call.x), axis);
  }
  return selection;
}

Selection slices_at_coordinates(const Call& call, std::int64_t batch_dims) {
  const Shape& shape = call.indices.shape();
  if (shape.empty()) reject("{}: the indices need a last axis for the coordinates", call.name);
  if (batch_dims < 0 || batch_dims >= call.indices.rank() || batch_dims > call.x.rank() ||
      !std::equal(shape.begin(), shape.begin() + batch_dims, call.x.shape().begin())) {
    reject("{}: {} and the indices {} do not share {} batch axes", call.name, describe(call.x),
           describe(call.indices), batch_dims);
  }
  if (shape.back() > call.x.rank() - batch_dims) {
    reject("{}: the indices {} have {} coordinates, but {} has {} axes to index", call.name,
           describe(call.indices), shape.back(), describe(call.x), call.x.rank() - batch_dims);
  }
  Selection selection{.positions = shape,
                      .followed = axis_range(0, batch_dims),
                      .indexed = {},
                      .has_coordinate_axis = true,
                      .slice_axis = static_cast<std::size_t>(batch_dims + shape.back())};
  selection.positions.erase(shape.size() - 1);
  while (selection.followed.size() < selection.positions.size()) {
    selection.followed.push_back(Selection::no_axis);
  }
  for (const std::int64_t axis : axis_range(batch_dims, selection.slice_axis)) {
    selection.indexed.push_back({axis});
  }
  return selection;
}

/// A sequence that begins by checking the second input, as indices into the first.
auto checked_sequence(const Selection& selection, const Signature& signature) {
  auto steps = std::make_unique<FallbackStep>();
  steps->add(kernels::prepare_index_check(selection, signature.inputs[0], signature.inputs[1]),
             {Place::input(1)}, {});
  return steps;
}

Tensor read(const Call& call, const Selection& selection, const Output& out,
            const std::optional<Reference>& routine = {}) {
  const auto prepare = [&](const Signature& signature) -> StepPointer {
    const Layout& x = signature.inputs[0];
    const Layout& indices = signature.inputs[1];
    StepPointer gather = kernels::prepare_line_gather(selection, x, indices, signature.output);
    // Nobody sees what a call that fails has written to a new tensor.
    if (gather && out.tensor() == nullptr) return gather;
    auto steps = checked_sequence(selection, signature);
    if (signature.output.shape.numel() == 0) return steps;
    if (!gather) gather = kernels::prepare_gather(selection, x, indices, signature.output);
    steps->add(std::move(gather), {Place::input(0), Place::input(1)}, {Place::output()});
    return steps;
  };
  return dispatch_even_if_empty({.name = call.name,
                                 .row = call.row,
                                 .inputs = std::array{call.x, call.indices},
                                 .shape = selection.picked_shape(call.x.shape())},
                                out, prepare, routine);
}

/// For a small result along the first axis, of operands without gaps, which takes no step.
std::optional<Tensor> take_directly(const Call& call, const Output& out) {
  constexpr std::int64_t most_indices = 1024;
  const std::int64_t elements = dense_count(call.x);
  const std::int64_t count = dense_count(call.indices);
  if (Deferral::active != nullptr || call.row.result != Support::Native ||
      is_packed(call.x.dtype()) || call.indices.dtype() != DType::I64 || elements == 0 ||
      count == 0 || count > most_indices || call.x.rank() + call.indices.rank() > max_rank)
    return std::nullopt;
  const std::int64_t size = call.x.shape()[0];
  const std::int64_t bytes = elements / size * kernels::pitch_of(call.x.dtype());
  if (bytes > most_direct_bytes / count) return std::nullopt;
  Shape shape = call.indices.shape();
  for (const std::int64_t length : std::span(call.x.shape()).subspan(1)) shape.push_back(length);
  DirectCall direct(call.row, shape, elements / size * count, out);
  direct.reads(call.x);
  direct.reads(call.indices);
  if (!direct.is_possible()) return std::nullopt;
  const std::span indices(reinterpret_cast<const std::int64_t*>(TensorAccess::data(call.indices)),
                          count);
  const auto [least, greatest] = std::ranges::minmax(indices);
  if (least < -size || greatest >= size) return std::nullopt;
  return direct.run([&](std::byte* result) {
    kernels::gather_few(TensorAccess::data(call.x), size, bytes, indices, result);
  });
}

/// Halves are combined in f32 and rounded once. Only the picked elements of the copy are touched,
/// so a few updates of a large tensor stay cheap, and the others keep their bits.
void add_widened(FallbackStep& steps, Op op, const Selection& selection,
                 const kernels::ScatterLayouts& layouts) {
  const Layout& half = layouts.output;
  const Layout wide = Layout::contiguous(DType::F32, half.shape);
  const Layout picked = Layout::contiguous(half.dtype, layouts.updates.shape);
  const Place totals =
      steps.copy_of(wide, fmt::format("{} on {} takes a copy in f32", to_string(op), half.dtype));
  const Place between = steps.copy_of(picked, {});
  const Place indices = Place::input(1);
  const auto copy_picked = [&](const Layout& from, Place source, const Layout& to, Place target) {
    steps.add(kernels::prepare_gather(selection, from, layouts.indices, picked), {source, indices},
              {between});
    steps.add(kernels::prepare_scatter(Op::Scatter, selection, {layouts.indices, picked, to}),
              {indices, between}, {target});
  };
  copy_picked(half, Place::output(), wide, totals);
  steps.add(kernels::prepare_scatter(op, selection, {layouts.indices, layouts.updates, wide}),
            {indices, Place::input(2)}, {totals});
  copy_picked(wide, totals, half, Place::output());
}

Tensor write(const Call& call, const Selection& selection, const Operand& updates,
             const Output& out) {
  const Shape picked = selection.picked_shape(call.x.shape());
  const std::array inputs{call.x, call.indices, values_for(call.name, updates, call.x.dtype())};
  check_broadcasts_to(call.name, "the values", inputs[2], picked);
  const bool widens = call.row.via && arithmetic_dtype(call.row.dtype) == call.row.dtype;
  const auto prepare = [&](const Signature& signature) -> StepPointer {
    auto steps = checked_sequence(selection, signature);
    steps->add(kernels::prepare_copy_unless_in_place(signature.inputs[0], signature.output),
               {Place::input(0)}, {Place::output()});
    if (picked.numel() == 0 || call.x.numel() == 0) return steps;
    const kernels::ScatterLayouts layouts{.indices = signature.inputs[1],
                                          .updates = signature.inputs[2].broadcast_to(picked),
                                          .output = signature.output};
    if (widens) {
      add_widened(*steps, call.row.op, selection, layouts);
    } else {
      steps->add(kernels::prepare_scatter(call.row.op, selection, layouts),
                 {Place::input(1), Place::input(2)}, {Place::output()});
    }
    return steps;
  };
  return dispatch_even_if_empty(
      {.name = call.name,
       .row = call.row,
       .inputs = inputs,
       .shape = call.x.shape(),
       .works_in_place = updates_first_input(inputs, out),
       .kernel_row = widens ? &table_row(Op::Scatter, call.row.dtype) : nullptr},
      out, prepare);
}

Op scatter_op(const ScatterOptions& options) {
  switch (options.reduction) {
    case ScatterReduction::Sum: return Op::ScatterSum;
    case ScatterReduction::Prod: return Op::ScatterProd;
    case ScatterReduction::Max: return Op::ScatterMax;
    case ScatterReduction::Min: return Op::ScatterMin;
    default: return Op::Scatter;
  }
}

}  // namespace

Tensor detail::values_for(std::string_view caller, const Operand& values, DType dtype) {
  const DType given =
      values.tensor() != nullptr ? values.tensor()->dtype() : values.scalar().dtype();
  if (kind_rank(given) > kind_rank(dtype)) {
    reject("{}: a tensor of {} cannot hold values of {}; convert one first", caller, dtype, given);
  }
  // A number is rounded to a narrow float at once, and not by way of f32.
  if (values.tensor() == nullptr && is_float(dtype) && !is_packed(dtype)) {
    return scalar_tensor(values.scalar(), dtype);
  }
  return to_tensor(caller, values, dtype);
}

bool detail::updates_first_input(std::span<const Tensor> inputs, const Output& out) {
  const auto is_output = [&](const Tensor& input) {
    return TensorAccess::data(input) == TensorAccess::data(*out.tensor()) &&
           layout_of(input) == layout_of(*out.tensor());
  };
  return out.tensor() != nullptr && is_output(inputs[0]) &&
         std::ranges::none_of(inputs.subspan(1), is_output);
}

Tensor detail::dispatch_even_if_empty(Request request, const Output& out, Prepare prepare,
                                      const std::optional<Reference>& routine) {
  if (explained([&] { return request.name; }, [&] { return request.shape.numel(); }) != 0) {
    return dispatch(request, out, prepare, routine);
  }
  // A step runs, and a session keeps it, as long as one of its results has an element.
  const Tensor token =
      Context::current().allocate(Layout::contiguous(DType::Bool, {}), request.inputs);
  request.other_results = {&token, 1};
  return dispatch(request, out, prepare, routine);
}

Tensor detail::take_as(std::string_view name, Op op, const Tensor& x, const Tensor& indices,
                       std::optional<std::int64_t> axis, const Output& out) {
  const Call call(name, op, x, indices);
  const std::size_t rank = x.shape().size();
  const std::size_t first = axis ? resolve_axis(call.name, *axis, rank) : 0;
  if (first == 0 && (axis || rank == 1)) {
    if (std::optional<Tensor> result = take_directly(call, out)) return std::move(*result);
  }
  return read(call, slices_at(call, first, axis ? first + 1 : rank), out,
              [&](reference::Sources sources, reference::Sink result) {
                reference::take(axis ? sources[0] : sources[0].reshape({x.numel()}), sources[1],
                                first, result);
              });
}

Tensor take(const Tensor& x, const Tensor& indices, std::int64_t axis, const Output& out) {
  return take_as("take", Op::Take, x, indices, axis, out);
}

Tensor take(const Tensor& x, const Tensor& indices, const Output& out) {
  return take_as("take", Op::Take, x, indices, std::nullopt, out);
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, std::int64_t axis,
                       const Output& out) {
  const Call call("take_along_axis", Op::Gather, x, indices);
  return read(call, elements_broadcast(call, axis), out);
}

Tensor gather(const Tensor& x, const Tensor& indices, std::int64_t axis, const Output& out) {
  const Call call("gather", Op::Gather, x, indices);
  return read(call, elements_within(call, axis), out);
}

Tensor gather_nd(const Tensor& x, const Tensor& indices, const GatherNdOptions& options,
                 const Output& out) {
  const Call call("gather_nd", Op::Gather, x, indices);
  return read(call, slices_at_coordinates(call, options.batch_dims), out);
}

Tensor scatter(const Tensor& x, const Tensor& indices, const Operand& updates, std::int64_t axis,
               const ScatterOptions& options, const Output& out) {
  const Call call("scatter", scatter_op(options), x, indices);
  return write(call, elements_within(call, axis), updates, out);
}

Tensor scatter_nd(const Tensor& x, const Tensor& indices, const Operand& updates,
                  const ScatterOptions& options, const Output& out) {
  const Call call("scatter_nd", scatter_op(options), x, indices);
  return write(call, slices_at_coordinates(call, 0), updates, out);
}

Tensor put_along_axis(const Tensor& x, const Tensor& indices, const Operand& values,
                      std::int64_t axis, const Output& out) {
  const Call call("put_along_axis", Op::Scatter, x, indices);
  return write(call, elements_broadcast(call, axis), values, out);
}

}  // namespace tenon
