#include "ops/dispatch/dispatch.hpp"

#include <cstdlib>

#include "core/tensor/context.hpp"
#include "kernels/movement/copy.hpp"
#include "ops/dispatch/fallback.hpp"
#include "ops/dispatch/promotion.hpp"
#include "ops/dispatch/reference_call.hpp"

namespace tenon::detail {
namespace {

/// Whether each axis steps past all that the axes inside it span, which keeps elements apart.
bool is_nested(const Layout& layout) {
  const IntList order = layout.memory_order();
  std::int64_t span = 0;
  for (std::size_t place = order.size(); place-- > 0;) {
    const std::int64_t steps = layout.shape[order[place]] - 1;
    if (steps == 0) continue;
    const std::int64_t stride = std::abs(layout.strides[order[place]]);
    if (stride <= span) return false;
    span += steps * stride;
  }
  return true;
}

/// Borrowed strides can lead two positions to one element. Axes that interleave need not, so those
/// are settled by marking every element, one axis after another.
bool aliases_itself(const Layout& layout) {
  if (layout.is_contiguous() || is_nested(layout)) return false;
  const Extent extent = layout.extent();
  std::vector<bool> is_taken((extent.end - extent.begin) / itemsize(layout.dtype));
  is_taken[0] = true;
  std::int64_t span = 0;
  for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
    const std::int64_t steps = layout.shape[axis] - 1;
    if (steps == 0) continue;
    const std::int64_t stride = std::abs(layout.strides[axis]);
    // Going downwards, the marks that this axis makes are never taken for starting points.
    for (std::int64_t start = span; start >= 0; --start) {
      if (!is_taken[start]) continue;
      for (std::int64_t step = 1; step <= steps; ++step) {
        if (is_taken[start + (step * stride)]) return true;
        is_taken[start + (step * stride)] = true;
      }
    }
    span += steps * stride;
  }
  return false;
}

Layout result_layout(const Request& request, const Context& context) {
  const DType dtype = request.row.output;
  const bool is_ordered = !request.order.empty() && !is_packed(dtype) &&
                          (request.needs_order || context.allows_any_layout(request.shape));
  return is_ordered ? Layout::dense(dtype, request.shape, request.order)
                    : Layout::contiguous(dtype, request.shape);
}

bool clobbers_an_input(const Request& request, const Tensor& output) {
  return std::ranges::any_of(request.inputs, [&](const Tensor& input) {
    return !(request.works_in_place && TensorAccess::is_same_view(input, output)) &&
           may_overlap(input, output);
  });
}

/// Calls `action`, and begins its errors with the name of the request.
template <class Action>
void in_name_of(const Request& request, const Action& action) {
  if (request.name.empty()) return action();
  explained([&] { return request.name; }, action);
}

}  // namespace

class Dispatcher {
 public:
  static DispatchedStep seal(StepPointer step, const Capability& row, std::string_view kernel) {
    return {std::move(step), row, kernel};
  }
};

void check_output(const Request& request, const Tensor& output) {
  if (output.shape() != request.shape) {
    reject("{}: the result has shape {}, but the output has {}", request.name, request.shape,
           output.shape());
  }
  if (!output.is_writable()) reject("{}: the output is read-only", request.name);
  if (aliases_itself(layout_of(output))) {
    reject("{}: with the strides {}, elements of the output {} share memory", request.name,
           output.strides(), describe(output));
  }
  if (kind_rank(output.dtype()) < kind_rank(request.row.output)) {
    reject("{}: an output of {} cannot hold a result of {}; convert it with copy()", request.name,
           output.dtype(), request.row.output);
  }
}

DispatchedStep copy_step(const Tensor& source, const Tensor& destination) {
  return Dispatcher::seal(kernels::prepare_copy(layout_of(source), layout_of(destination)),
                          table_row(Op::Convert, source.dtype()), {});
}

Tensor new_result(DType dtype, const Shape& shape) {
  return Context::current().allocate(Layout::contiguous(dtype, shape), {});
}

Tensor dispatch(const Request& request, const Output& out, Prepare prepare,
                const std::optional<Reference>& routine) {
  if (request.row.is_left_out) refuse_row(request.name, request.row);
  Context& context = Context::current();
  const Tensor* given = out.tensor();
  if (given != nullptr) {
    check_output(request, *given);
    if (const std::optional<Capability> row = unrounded_row(request.row, given->dtype()))
      return dispatch(request.with_row(*row), out, prepare, routine);
  }
  std::optional<Deferral::Pause> pause;
  if (Deferral::active != nullptr && Context::is_plain()) {
    if (std::optional<Tensor> result = Deferral::active->defer(request, out))
      return std::move(*result);
    pause.emplace();
  }
  // A tracer may make a constant of a result with sources, but not of one result among several.
  const auto sources = request.other_results.empty() ? request.inputs : std::span<const Tensor>();
  Tensor output =
      given != nullptr ? *given : context.allocate(result_layout(request, context), sources);
  std::vector<Tensor> results;
  if (!request.other_results.empty()) {
    results.push_back(output);
    results.insert(results.end(), request.other_results.begin(), request.other_results.end());
  }
  const std::span<const Tensor> outputs = results.empty() ? std::span(&output, 1) : results;
  if (std::ranges::none_of(outputs, &Tensor::numel)) return output;
  if (context.is_reference()) {
    const bool overlaps = std::ranges::any_of(request.inputs, [&](const Tensor& input) {
      return given != nullptr && may_overlap(input, output);
    });
    in_name_of(request, [&] {
      run_reference(request, given != nullptr ? out : into(output), overlaps, routine);
    });
    return output;
  }

  const Destination destination{
      .layout = layout_of(output),
      .is_given = given != nullptr,
      .write = out.accumulates() ? kernels::Write::Accumulate : kernels::Write::Overwrite,
      .overlaps_input = given != nullptr && clobbers_an_input(request, output)};
  in_name_of(request, [&] {
    StepPointer step = prepare_with_fallback(request, destination, prepare);
    context.execute(Dispatcher::seal(std::move(step), request.row, request.kernel), request.inputs,
                    outputs);
  });
  return output;
}

}  // namespace tenon::detail
