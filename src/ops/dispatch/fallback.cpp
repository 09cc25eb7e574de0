#include "ops/dispatch/fallback.hpp"

#include "core/tensor/context.hpp"
#include "kernels/movement/copy.hpp"
#include "ops/dispatch/promotion.hpp"

namespace tenon::detail {
namespace {

using kernels::prepare_copy;
using kernels::Write;

std::string mode_reason(const Capability& row, Mode mode) {
  return fmt::format("{} on {} takes a copy", to_string(mode), row.dtype);
}

/// Why the kernel cannot read an input as it is; empty if it can.
std::string input_obstacle(const Capability& kernel, const Layout& input) {
  const DType usable = arithmetic_dtype(input.dtype);
  if (input.dtype != usable && input.dtype != kernel.dtype) {
    return fmt::format("{} takes a copy in {}", input.dtype, usable);
  }
  if (kernel.result != Support::Native) return mode_reason(kernel, Mode::Result);
  if (kernel.read_inputs != Support::Native && !input.is_contiguous()) {
    return mode_reason(kernel, Mode::ReadInputs);
  }
  return {};
}

/// Why the kernel cannot write the destination itself; empty if it can.
std::string output_obstacle(const Capability& kernel, const Destination& destination) {
  if (destination.layout.dtype != kernel.output) {
    return fmt::format("an output of {} takes a copy in {}", destination.layout.dtype,
                       kernel.output);
  }
  if (destination.overlaps_input) return "an output that overlaps an input takes a copy";
  if (destination.write == Write::Accumulate && kernel.accumulation != Support::Native) {
    return mode_reason(kernel, Mode::Accumulation);
  }
  if (kernel.strided_output != Support::Native && !destination.layout.is_contiguous()) {
    return mode_reason(kernel, Mode::StridedOutput);
  }
  if (destination.is_given && kernel.write_output != Support::Native) {
    return mode_reason(kernel, Mode::WriteOutput);
  }
  return {};
}

void copy_out(FallbackStep& step, const Layout& result, Place place,
              const Destination& destination) {
  const Layout& output = destination.layout;
  const DType summable = arithmetic_dtype(output.dtype);
  if (destination.write == Write::Overwrite ||
      (output.dtype == summable && !is_packed(result.dtype))) {
    step.add(prepare_copy(result, output, destination.write), {place}, {Place::output()});
    return;
  }
  // Storage dtypes have no addition: the sum is taken in a temporary, and stored from there.
  const Layout total = Layout::contiguous(summable, output.shape);
  const Place sum = step.copy_of(total, {});
  step.add(prepare_copy(result, total), {place}, {sum});
  const Place held = step.copy_of(total, {});
  step.add(prepare_copy(output, total), {Place::output()}, {held});
  step.add(prepare_copy(total, total, Write::Accumulate), {held}, {sum});
  step.add(prepare_copy(total, output), {sum}, {Place::output()});
}

/// A conversion, which counts `copy` each time it runs.
Tensor convert_and_count(const Tensor& x, DType dtype, const Output& out, const Layout& copy,
                         const std::string& reason) {
  if (Context::current().is_reference()) {
    count_copies(1, dense_bytes(copy.dtype, copy.shape), reason);
    return x.to(dtype);
  }
  const auto prepare = [&](const Signature& signature) {
    auto step = std::make_unique<FallbackStep>();
    step->count(copy, reason);
    step->add(kernels::prepare_copy_unless_in_place(signature.inputs[0], signature.output),
              {Place::input(0)}, {Place::output()});
    return StepPointer(std::move(step));
  };
  return dispatch({.name = {},
                   .row = table_row(Op::Convert, x.dtype(), dtype),
                   .inputs = {&x, 1},
                   .shape = x.shape(),
                   .order = inherited_order({&x, 1}, x.shape()),
                   .works_in_place = dtype == x.dtype()},
                  out, prepare);
}

}  // namespace

StepPointer prepare_with_fallback(const Request& request, const Destination& destination,
                                  Prepare prepare) {
  std::vector<Layout> inputs;
  inputs.reserve(request.inputs.size());
  for (const Tensor& input : request.inputs) inputs.push_back(layout_of(input));
  const Capability& row = request.row;
  const Capability& kernel = request.kernel_row != nullptr ? *request.kernel_row
                             : row.via                     ? table_row(row.op, *row.via)
                                                           : row;
  std::string obstacle = output_obstacle(kernel, destination);
  const auto is_readable = [&](const Layout& input) {
    return request.reads_any_dtype || input_obstacle(kernel, input).empty();
  };
  if (obstacle.empty() && std::ranges::all_of(inputs, is_readable)) {
    return prepare({kernel, inputs, destination.layout, destination.write});
  }

  auto step = std::make_unique<FallbackStep>();
  std::vector<Place> places;
  for (Layout& input : inputs) {
    places.push_back(Place::input(places.size()));
    if (is_readable(input)) continue;
    // A kernel that is never native gets copies in its own dtype, which it may overwrite.
    const DType dtype =
        kernel.result == Support::Native ? arithmetic_dtype(input.dtype) : kernel.dtype;
    const Layout copy = Layout::contiguous(dtype, input.shape);
    const Place place = step->copy_of(copy, input_obstacle(kernel, input));
    step->add(prepare_copy(input, copy), {places.back()}, {place});
    places.back() = place;
    input = copy;
  }
  std::vector<Place> outputs;
  while (outputs.size() <= request.other_results.size())
    outputs.push_back(Place::output(outputs.size()));
  if (obstacle.empty()) {
    step->add(prepare({kernel, inputs, destination.layout, destination.write}), places, outputs);
    return step;
  }
  const Layout result = Layout::contiguous(kernel.output, destination.layout.shape);
  const Place place = step->copy_of(result, std::move(obstacle));
  if (request.reads_output) {
    step->add(prepare_copy(destination.layout, result), {Place::output()}, {place});
  }
  outputs[0] = place;
  step->add(prepare({kernel, inputs, result, Write::Overwrite}), places, outputs);
  copy_out(*step, result, place, destination);
  return step;
}

Tensor counted_conversion(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  const bool widens = info(x.dtype()).bits <= info(dtype).bits;
  const DType wide = widens ? dtype : x.dtype();
  return convert_and_count(x, dtype, {}, Layout::contiguous(wide, x.shape()),
                           fmt::format("{} takes a copy in {}", widens ? x.dtype() : dtype, wide));
}

Tensor counted(const Tensor& temporary, const std::string& reason) {
  return convert_and_count(temporary, temporary.dtype(), into(temporary), layout_of(temporary),
                           reason);
}

}  // namespace tenon::detail
