#include "ops/dispatch/composition.hpp"

#include "core/execution/copy_counter.hpp"
#include "core/fail.hpp"
#include "core/tensor/context.hpp"
#include "ops/dispatch/promotion.hpp"
#include "tenon/compile.hpp"
#include "tenon/ops/movement.hpp"

namespace tenon::detail {
namespace {

/// Why a result of that dtype cannot be written where it belongs; empty if it can.
std::string_view composed_output_obstacle(const Request& request, DType dtype, const Output& out) {
  const Tensor* given = out.tensor();
  if ((given != nullptr ? given->dtype() : request.row.output) != dtype)
    return "an output of another dtype takes a copy";
  if (given == nullptr) return {};
  if (out.accumulates()) return "accumulation takes a copy";
  const auto overlaps = [&](const Tensor& input) { return may_overlap(input, *given); };
  return std::ranges::any_of(request.inputs, overlaps)
             ? "an output that overlaps an input takes a copy"
             : "";
}

}  // namespace

Tensor in_arithmetic(const Tensor& x) {
  const DType dtype = arithmetic_dtype(x.dtype());
  if (dtype == x.dtype()) return x;
  count_copies(1, dense_bytes(dtype, x.shape()),
               fmt::format("{} takes a copy in {}", x.dtype(), dtype));
  return x.to(dtype);
}

Tensor compose(const Request& request, const Output& out, Composition composition) {
  const Tensor* given = out.tensor();
  std::optional<Capability> wider;
  if (given != nullptr) {
    check_output(request, *given);
    wider = unrounded_row(request.row, given->dtype());
  }
  const DType dtype = arithmetic_dtype(wider.value_or(request.row).output);
  return explained(
      [&] { return request.name; },
      [&] {
        if (Context::current().is_reference())
          fail(ErrorCode::Unsupported, "the reference backend has no code for this");
        std::vector<Tensor> inputs;
        for (const Tensor& input : request.inputs) inputs.push_back(in_arithmetic(input));
        const std::string_view obstacle = composed_output_obstacle(request, dtype, out);
        if (!obstacle.empty()) count_copies(1, dense_bytes(dtype, request.shape), obstacle);
        Tensor result =
            given != nullptr && obstacle.empty() ? *given : new_result(dtype, request.shape);
        composition(inputs, result);
        if (obstacle.empty()) return result;
        if (given == nullptr) return result.to(request.row.output);
        if (!out.accumulates()) return copy(result, out);
        // The sum is rounded to the output's dtype, and its term is not. Unlike `add`, a copy can
        // accumulate in a dtype that the build leaves out.
        const Tensor held = in_arithmetic(*given);
        const Tensor sum =
            new_result(common_dtype(request.name, held.dtype(), dtype), request.shape);
        copy(held, into(sum));
        return copy(copy(result, accumulate_into(sum)), into(*given));
      });
}

void fused(std::int64_t elements, FunctionRef<void()> body) {
  constexpr std::int64_t least_fused = 2048;
  // A plan holds on to its workspace, so only those of modest calls are kept.
  constexpr std::int64_t most_kept = 1 << 20;
  static const auto kept = compile([](FunctionRef<void()> call) { call(); });
  if (elements < least_fused) return body();
  if (elements <= most_kept) return kept(body);
  compile(body)();
}

Tensor compose_fused(const Request& request, const Output& out, Composition composition) {
  return compose(request, out, [&](std::span<const Tensor> inputs, const Tensor& result) {
    std::int64_t elements = result.numel();
    for (const Tensor& input : inputs) elements = std::max(elements, input.numel());
    fused(elements, [&] { composition(inputs, result); });
  });
}

ReducedAxes::ReducedAxes(std::string_view caller, const Tensor& x, const Axes& given, bool keepdims)
    : axes(resolve_axes(caller, given, x.shape().size())), keeps_dims(keepdims) {
  const AxisSet reduced = axis_set(axes);
  for (std::size_t axis = 0; axis < x.shape().size(); ++axis) {
    if (!reduced[axis] || keepdims) shape.push_back(reduced[axis] ? 1 : x.shape()[axis]);
  }
}

}  // namespace tenon::detail
