// The path that every elementwise function takes to `dispatch`.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "ops/dispatch/dispatch.hpp"

namespace tenon::detail {

/// A function of the API, and where its kernel is found.
struct ElementwiseFunction {
  /// The function that has the name of its operation.
  ElementwiseFunction(Op op) : name(to_string(op)), op(op) {}
  ElementwiseFunction(std::string_view name, Op op, Form form = Form::Plain)
      : name(name), op(op), form(form) {}

  std::string_view name;
  Op op;
  Form form = Form::Plain;
  /// Set if its operands are known to have a result, as where a divisor is a number other than 0.
  bool cannot_fail = false;
};

/// Runs the row of `dtype`. The inputs broadcast, and are converted to what its kernel takes.
Tensor evaluate(const ElementwiseFunction& function, DType dtype, std::span<const Tensor> inputs,
                const Output& out);

Tensor unary(const ElementwiseFunction& function, const Tensor& x, const Output& out);

/// Runs the row of the dtype that the operands meet in.
Tensor binary(const ElementwiseFunction& function, const Operand& a, const Operand& b,
              const Output& out);

}  // namespace tenon::detail
