#include "tenon/ops/elementwise.hpp"

#include <array>

#include <cmath>

#include "core/fail.hpp"
#include "core/sequence.hpp"
#include "kernels/elementwise/formulas.hpp"
#include "ops/dispatch.hpp"
#include "ops/promotion.hpp"

namespace tenon {
namespace {

using namespace detail;
using kernels::Program;

/// A function of the API, and where its kernel is found.
struct Function {
  std::string_view name;
  Op op;
  kernels::RowKernel kernels::RowKernels::* kernel = &kernels::RowKernels::apply;
};

StepPointer prepare(const Function& function, const Signature& signature) {
  const Capability& row = signature.row;
  std::array<DType, kernels::max_arity> dtypes{};
  dtypes.fill(kernels::operand_dtype(row));
  DType result = kernels::widened(row.output);
  const kernels::RowKernels found = kernels::row_kernels(row.op, row.dtype);
  kernels::RowKernel kernel = found.*function.kernel;
  if (row.op == Op::Select) {
    // Halves move as they are, unless they are to be added to something.
    if (signature.write == kernels::Write::Overwrite) result = row.dtype;
    dtypes = {DType::Bool, result, result};
    kernel = kernels::row_kernels(Op::Select, result).apply;
  }
  const std::span operands(dtypes.data(), signature.inputs.size());
  StepPointer step = kernels::prepare_elementwise(
      Program::of(kernel, operands, result), signature.inputs, signature.output, signature.write);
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

Tensor evaluate(const Function& function, DType dtype, std::span<const Tensor> inputs,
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

Tensor unary(Op op, const Tensor& x, const Output& out) {
  return evaluate({to_string(op), op}, x.dtype(), {&x, 1}, out);
}

Tensor binary(Op op, const Operand& a, const Operand& b, const Output& out) {
  const std::string_view name = to_string(op);
  const DType dtype = common_dtype(name, std::array{a, b});
  return evaluate({name, op}, dtype,
                  std::array{to_tensor(name, a, dtype), to_tensor(name, b, dtype)}, out);
}

Tensor compare(const Function& function, const Operand& a, const Operand& b, const Output& out) {
  const DType dtype = common_dtype(function.name, std::array{a, b});
  // An integer outside the range of the dtype compares with its values as an infinity does.
  const auto is_outside = [&](const Operand& x) {
    return x.tensor() == nullptr && !fits(x.scalar(), dtype);
  };
  const auto tensor = [&](const Operand& x) {
    if (!is_outside(x)) return to_tensor(function.name, x, dtype);
    return scalar_tensor(std::copysign(HUGE_VAL, x.scalar().to<double>()), DType::F32);
  };
  return evaluate(function, is_outside(a) || is_outside(b) ? DType::F32 : dtype,
                  std::array{tensor(a), tensor(b)}, out);
}

constexpr auto variant = &kernels::RowKernels::variant;

}  // namespace

Tensor add(const Operand& a, const Operand& b, const Output& out) {
  return binary(Op::Add, a, b, out);
}
Tensor sub(const Operand& a, const Operand& b, const Output& out) {
  return binary(Op::Sub, a, b, out);
}
Tensor mul(const Operand& a, const Operand& b, const Output& out) {
  return binary(Op::Mul, a, b, out);
}
Tensor div(const Operand& a, const Operand& b, const Output& out) {
  return binary(Op::Div, a, b, out);
}
Tensor rem(const Operand& a, const Operand& b, const Output& out) {
  return binary(Op::Rem, a, b, out);
}
Tensor mod(const Operand& a, const Operand& b, const Output& out) {
  return binary(Op::Mod, a, b, out);
}
Tensor maximum(const Operand& a, const Operand& b, const Output& out) {
  return binary(Op::Maximum, a, b, out);
}
Tensor minimum(const Operand& a, const Operand& b, const Output& out) {
  return binary(Op::Minimum, a, b, out);
}
Tensor pow(const Operand& base, const Operand& exponent, const Output& out) {
  return binary(Op::Pow, base, exponent, out);
}

Tensor neg(const Tensor& x, const Output& out) {
  return unary(Op::Neg, x, out);
}
Tensor conj(const Tensor& x, const Output& out) {
  return unary(Op::Conj, x, out);
}
Tensor abs(const Tensor& x, const Output& out) {
  return unary(Op::Abs, x, out);
}
Tensor sign(const Tensor& x, const Output& out) {
  return unary(Op::Sign, x, out);
}
Tensor exp(const Tensor& x, const Output& out) {
  return unary(Op::Exp, x, out);
}
Tensor expm1(const Tensor& x, const Output& out) {
  return unary(Op::Expm1, x, out);
}
Tensor log(const Tensor& x, const Output& out) {
  return unary(Op::Log, x, out);
}
Tensor log1p(const Tensor& x, const Output& out) {
  return unary(Op::Log1p, x, out);
}
Tensor sin(const Tensor& x, const Output& out) {
  return unary(Op::Sin, x, out);
}
Tensor cos(const Tensor& x, const Output& out) {
  return unary(Op::Cos, x, out);
}
Tensor tanh(const Tensor& x, const Output& out) {
  return unary(Op::Tanh, x, out);
}
Tensor sqrt(const Tensor& x, const Output& out) {
  return unary(Op::Sqrt, x, out);
}
Tensor rsqrt(const Tensor& x, const Output& out) {
  return unary(Op::Rsqrt, x, out);
}
Tensor erf(const Tensor& x, const Output& out) {
  return unary(Op::Erf, x, out);
}
Tensor relu(const Tensor& x, const Output& out) {
  return unary(Op::Relu, x, out);
}
Tensor sigmoid(const Tensor& x, const Output& out) {
  return unary(Op::Sigmoid, x, out);
}

Tensor equal(const Operand& a, const Operand& b, const Output& out) {
  return compare({"equal", Op::Compare}, a, b, out);
}
Tensor not_equal(const Operand& a, const Operand& b, const Output& out) {
  return compare({"not_equal", Op::Compare, variant}, a, b, out);
}
Tensor less(const Operand& a, const Operand& b, const Output& out) {
  return compare({"less", Op::CompareOrder}, a, b, out);
}
Tensor less_equal(const Operand& a, const Operand& b, const Output& out) {
  return compare({"less_equal", Op::CompareOrder, variant}, a, b, out);
}
Tensor greater(const Operand& a, const Operand& b, const Output& out) {
  return compare({"greater", Op::CompareOrder}, b, a, out);
}
Tensor greater_equal(const Operand& a, const Operand& b, const Output& out) {
  return compare({"greater_equal", Op::CompareOrder, variant}, b, a, out);
}

Tensor clamp(const Operand& x, const Operand& low, const Operand& high, const Output& out) {
  const DType dtype = common_dtype("clamp", std::array{x, low, high});
  return evaluate({"clamp", Op::Clamp}, dtype,
                  std::array{to_tensor("clamp", x, dtype), to_tensor("clamp", low, dtype),
                             to_tensor("clamp", high, dtype)},
                  out);
}

Tensor where(const Tensor& condition, const Operand& a, const Operand& b, const Output& out) {
  if (!is_bool(condition.dtype())) {
    reject("where: the condition must be bool, not {}", condition.dtype());
  }
  const DType dtype = common_dtype("where", std::array{a, b});
  return evaluate({"where", Op::Select}, dtype,
                  std::array{condition, to_tensor("where", a, dtype), to_tensor("where", b, dtype)},
                  out);
}

}  // namespace tenon
