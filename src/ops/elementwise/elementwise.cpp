#include "ops/elementwise/elementwise.hpp"

#include <array>
#include <vector>

#include "core/execution/sequence.hpp"
#include "core/tensor/context.hpp"
#include "kernels/elementwise/elementwise_step.hpp"
#include "kernels/elementwise/formulas.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "ops/dispatch/promotion.hpp"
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
  StepPointer step =
      kernels::prepare_elementwise(ElementwiseCode::of(kernel, operands, found.result),
                                   signature.inputs, signature.output, signature.write);
  if (found.check == nullptr) return step;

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

/// The elements of tensors that have one shape and the very strides of a new one, and otherwise 0.
std::int64_t plain_count(const Tensor& a, const Tensor& b) {
  if (a.shape().size() != b.shape().size() || a.dtype() != b.dtype()) return 0;
  const std::int64_t* const sizes = a.shape().data();
  std::int64_t count = 1;
  for (std::size_t axis = a.shape().size(); axis-- > 0; count *= sizes[axis]) {
    if (sizes[axis] != b.shape()[axis] || a.strides()[axis] != count || b.strides()[axis] != count)
      return 0;
  }
  return count;
}

/// A call on operands that are alike and small, for which a step would cost more than its kernel.
class DirectCall {
 public:
  /// Only if `is_possible()` may it run. A unary function has its operand twice.
  DirectCall(const ElementwiseFunction& function, const Tensor& a, const Tensor& b)
      : a_(a), b_(b), count_(plain_count(a, b)) {
    const DType dtype = a.dtype();
    const Capability& row = table_row(function.op, dtype);
    if (count_ == 0 || count_ * kernels::pitch_of(dtype) > kernels::task_bytes ||
        row.result != Support::Native || !Context::is_plain())
      return;
    kernels::RowKernels found = kernels::row_kernels(row.op, dtype);
    if (found.on_halves != nullptr) found = kernels::without_widening(found, row);
    if (found.operands[0] != dtype || found.result != row.output || found.check != nullptr) return;
    kernel_ = function.form == Form::Plain ? found.apply : found.variant;
    result_ = found.result;
  }

  bool is_possible() const { return kernel_ != nullptr; }

  Tensor run() const {
    Tensor result =
        TensorAccess::make_like(new_storage(count_ * itemsize(result_), Reuse::No), a_, result_);
    const std::array<const void*, 2> inputs{TensorAccess::data(a_), TensorAccess::data(b_)};
    kernel_(inputs.data(), TensorAccess::data(result), count_);
    return result;
  }

 private:
  const Tensor& a_;
  const Tensor& b_;
  std::int64_t count_;
  kernels::RowKernel kernel_ = nullptr;
  DType result_{};
};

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
  return dispatch(
      {.name = function.name,
       .row = row,
       .inputs = inputs,
       .shape = shape,
       .order = inherited_order(inputs, shape),
       .works_in_place = true},
      out, [&](const Signature& signature) { return prepare(function, signature); }, by_formula);
}

Tensor unary(const ElementwiseFunction& function, const Tensor& x, const Output& out) {
  if (out.tensor() == nullptr) {
    if (const DirectCall call(function, x, x); call.is_possible()) return call.run();
  }
  return evaluate(function, x.dtype(), {&x, 1}, out);
}

Tensor binary(const ElementwiseFunction& function, const Operand& a, const Operand& b,
              const Output& out) {
  if (out.tensor() == nullptr && a.tensor() != nullptr && b.tensor() != nullptr) {
    if (const DirectCall call(function, *a.tensor(), *b.tensor()); call.is_possible())
      return call.run();
  }
  const std::string_view name = function.name;
  const DType dtype = common_dtype(name, std::array{a, b});
  // Where integers give a float, a number need not fit their dtype.
  const DType output = table_row(function.op, dtype).output;
  const DType of_numbers = is_integer(dtype) && is_float(output) ? output : dtype;
  return evaluate(function, dtype,
                  std::array{to_tensor(name, a, of_numbers), to_tensor(name, b, of_numbers)}, out);
}

}  // namespace tenon::detail
