#include "ops/elementwise/elementwise.hpp"

#include "core/execution/sequence.hpp"
#include "kernels/elementwise/elementwise_step.hpp"
#include "kernels/elementwise/formulas.hpp"
#include "ops/dispatch/promotion.hpp"
#include "ops/elementwise/direct_elementwise.hpp"
#include "reference/formula.hpp"

namespace tenon::detail {
namespace {

using kernels::ElementwiseCode;

StepPointer prepare(const ElementwiseFunction& function, const Signature& signature) {
  kernels::RowKernels found = kernels::row_kernels(signature.row.op, signature.row.dtype);
  const auto is_of_row = [&](const Layout& input) { return input.dtype == signature.row.dtype; };
  if (signature.write == kernels::Write::Overwrite &&
      std::ranges::all_of(signature.inputs, is_of_row))
    found = kernels::without_widening(found, signature.row);
  const kernels::RowKernel kernel = function.form == Form::Plain ? found.apply : found.variant;
  const std::span operands(found.operands.data(), signature.inputs.size());
  const std::optional<Op> op =
      function.form == Form::Plain ? std::optional(function.op) : std::nullopt;
  StepPointer step =
      kernels::prepare_elementwise(ElementwiseCode::of(kernel, operands, found.result, op),
                                   signature.inputs, signature.output, signature.write);
  if (found.check == nullptr || function.cannot_fail) return step;

  // The whole check comes first, so that a failure leaves the output untouched.
  std::vector<Place> inputs;
  while (inputs.size() < operands.size()) inputs.push_back(Place::input(inputs.size()));
  auto checked = std::make_unique<Sequence>();
  checked->add(kernels::prepare_check(ElementwiseCode::of(found.check, operands, DType::Bool),
                                      signature.inputs, signature.output.shape),
               inputs, {});
  checked->add(std::move(step), inputs, {Place::output()});
  return checked;
}

}  // namespace

Tensor evaluate(const ElementwiseFunction& function, DType dtype, std::span<const Tensor> inputs,
                const Output& out) {
  const Capability& row = supported_row(function.name, function.op, dtype);
  const Shape shape = common_shape(function.name, inputs);
  const auto by_formula = [&](reference::Sources sources, reference::Sink result) {
    const bool is_plain = function.form == Form::Plain;
    reference::elementwise(is_plain ? function.op : reference::Function::variant(function.op),
                           dtype, shape, sources, result);
  };
  // An error must be thrown by the call that causes it.
  const bool can_wait =
      Deferral::active != nullptr && row.result == Support::Native &&
      (function.cannot_fail || kernels::row_kernels(row.op, dtype).check == nullptr);
  const Fusable fusable{Fusable::Kind::Elementwise, function.form};
  return dispatch(
      {.name = function.name,
       .row = row,
       .inputs = inputs,
       .shape = shape,
       .order = inherited_order(inputs, shape),
       .works_in_place = true,
       .fusable = can_wait ? &fusable : nullptr},
      out, [&](const Signature& signature) { return prepare(function, signature); }, by_formula);
}

Tensor unary(const ElementwiseFunction& function, const Tensor& x, const Output& out) {
  const Operand operand(x);
  if (const DirectElementwise<1> call(function, {&operand}, out); call.is_possible())
    return call.run();
  return evaluate(function, x.dtype(), {&x, 1}, out);
}

Tensor binary(const ElementwiseFunction& function, const Operand& a, const Operand& b,
              const Output& out) {
  if (const DirectElementwise<2> call(function, {&a, &b}, out); call.is_possible())
    return call.run();
  const std::string_view name = function.name;
  const DType dtype = common_dtype(name, std::array{a, b});
  // Where integers give a float, a number need not fit their dtype.
  const DType output = table_row(function.op, dtype).output;
  const DType of_numbers = is_integer(dtype) && is_float(output) ? output : dtype;
  ElementwiseFunction checked = function;
  checked.cannot_fail = is_integer(dtype) && b.tensor() == nullptr && b.scalar().to<double>() > 0;
  return evaluate(checked, dtype,
                  std::array{to_tensor(name, a, of_numbers), to_tensor(name, b, of_numbers)}, out);
}

}  // namespace tenon::detail
