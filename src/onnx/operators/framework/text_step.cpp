#include "onnx/operators/framework/text_step.hpp"

#include "core/execution/function_step.hpp"
#include "ops/dispatch/dispatch.hpp"

namespace tenon::onnx {

Tensor compute_text(std::vector<Tensor> inputs, DType dtype, const Shape& shape,
                    std::function<void(const TextFrame&)> work) {
  for (Tensor& input : inputs) input = input.contiguous();
  const Capability row = detail::with_output(detail::table_row(Op::Take, DType::I64), dtype);
  // A tracer would keep a result of constants, but its numbers mean other strings in the next run.
  const Tensor result = detail::new_result(dtype, shape);
  const auto run = [work = std::move(work)](const detail::Frame& frame) {
    work({frame, StringPool::current()});
  };
  return detail::dispatch(
      {.name = {}, .row = row, .inputs = inputs, .shape = shape, .kernel = "text"}, into(result),
      [&](const detail::Signature& /*signature*/) { return detail::step_of(run); });
}

}  // namespace tenon::onnx
