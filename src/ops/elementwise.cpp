#include "ops/elementwise.hpp"

#include <array>
#include <vector>

#include "core/sequence.hpp"
#include "kernels/elementwise/formulas.hpp"
#include "ops/dispatch.hpp"
#include "ops/promotion.hpp"

namespace tenon::detail {
namespace {

using kernels::Program;

StepPointer prepare(const ElementwiseFunction& function, const Signature& signature) {
  const kernels::RowKernels found = kernels::row_kernels(signature.row.op, signature.row.dtype);
  const kernels::RowKernel kernel = function.form == Form::Plain ? found.apply : found.variant;
  const std::span operands(found.operands.data(), signature.inputs.size());
  StepPointer step =
      kernels::prepare_elementwise(Program::of(kernel, operands, found.result), signature.inputs,
                                   signature.output, signature.write);
  if (found.check == nullptr) return step;

  // The whole check comes first, so that a failure leaves the output untouched.
  std::vector<Place> inputs;
  while (inputs.size() < operands.size()) inputs.push_back(Place::input(inputs.size()));
  auto checked = std::make_unique<Sequence>();
  checked->add(kernels::prepare_check(Program::of(found.check, operands, DType::Bool),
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
  return dispatch({.name = function.name,
                   .row = row,
                   .inputs = inputs,
                   .shape = shape,
                   .order = inherited_order(inputs, shape),
                   .works_in_place = true},
                  out, [&](const Signature& signature) { return prepare(function, signature); });
}

Tensor unary(const ElementwiseFunction& function, const Tensor& x, const Output& out) {
  return evaluate(function, x.dtype(), {&x, 1}, out);
}

Tensor binary(const ElementwiseFunction& function, const Operand& a, const Operand& b,
              const Output& out) {
  const std::string_view name = function.name;
  const DType dtype = common_dtype(name, std::array{a, b});
  // Where integers give a float, a number need not fit their dtype.
  const DType output = table_row(function.op, dtype).output;
  const DType of_numbers = is_integer(dtype) && is_float(output) ? output : dtype;
  return evaluate(function, dtype,
                  std::array{to_tensor(name, a, of_numbers), to_tensor(name, b, of_numbers)}, out);
}

}  // namespace tenon::detail
