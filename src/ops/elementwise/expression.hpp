// Elementwise formulas of several steps that run in one pass, with no whole temporary.
#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <vector>

#include "kernels/gemm/epilogue.hpp"
#include "ops/elementwise/elementwise.hpp"

namespace tenon::detail {

/// A formula over tensors, which broadcast and promote as in the tensor API. Floats narrower than
/// f32 are computed in f32, and are rounded only by `to` and `evaluate`. No tensor may be packed.
/// A formula of over 128 operands and steps takes several passes, and so has whole temporaries.
class Expression {
 public:
  explicit Expression(const Tensor& tensor);
  /// A number takes the dtype of the operands beside it, whatever its own kind.
  template <Element T>
  Expression(T number) : Expression(Scalar(number)) {}
  explicit Expression(const Scalar& number);

  /// One row of the table, whose operands meet in one dtype.
  static Expression of(const ElementwiseFunction& function,
                       std::initializer_list<Expression> operands);

  /// Just what the tensor function of that row gives: its operands meet in the dtype of the row,
  /// and its result is rounded.
  static Expression of_row(const Capability& row, Form form, std::vector<Expression> operands);

  /// Null unless it is only a tensor.
  const Tensor* tensor() const;
  /// What it is computed in.
  DType dtype() const;
  /// Nothing if its tensors do not broadcast.
  const std::optional<Shape>& shape() const;
  /// The rows of the table that it stands for, with repeats.
  std::vector<Op> operations() const;
  /// Converted to a dtype that is not packed.
  Expression to(DType dtype) const;
  /// The same bits as another dtype of the size of `dtype()`.
  Expression view(DType dtype) const;

  /// Of complex numbers.
  Expression imag() const;

  /// Computes it, and converts the result to a dtype that is not packed.
  Tensor evaluate(DType dtype) const;
  /// The same, into a tensor of the result's shape. That may be an operand; any other overlap with
  /// one takes a fallback copy.
  void evaluate_into(const Tensor& output) const;
  /// The same for several in one pass, into tensors of one shape. No operand may overlap those.
  static void evaluate_into(std::span<const Expression> formulas, std::span<const Tensor> outputs);

  struct Code {
    kernels::ElementwiseCode code;
    std::vector<Tensor> inputs;
  };
  /// For a step that computes it as it goes. The last value is the result, in that dtype.
  Code compile(DType dtype) const;

  using Ref = const Expression&;
  friend Expression operator+(Ref a, Ref b) { return of(Op::Add, {a, b}); }
  friend Expression operator-(Ref a, Ref b) { return of(Op::Sub, {a, b}); }
  friend Expression operator*(Ref a, Ref b) { return of(Op::Mul, {a, b}); }
  friend Expression operator/(Ref a, Ref b) { return of(Op::Div, {a, b}); }
  friend Expression operator&(Ref a, Ref b) { return of(Op::BitwiseAnd, {a, b}); }
  friend Expression operator<(Ref a, Ref b) { return of(Op::CompareOrder, {a, b}); }
  friend Expression operator>(Ref a, Ref b) { return b < a; }
  friend Expression equal(Ref a, Ref b) { return of(Op::Compare, {a, b}); }
  friend Expression where(Ref condition, Ref a, Ref b) { return of(Op::Select, {condition, a, b}); }
  friend Expression clamp(Ref x, Ref low, Ref high) { return of(Op::Clamp, {x, low, high}); }
  friend Expression minimum(Ref a, Ref b) { return of(Op::Minimum, {a, b}); }
  friend Expression maximum(Ref a, Ref b) { return of(Op::Maximum, {a, b}); }
  friend Expression pow(Ref base, Ref exponent) { return of(Op::Pow, {base, exponent}); }
  friend Expression copysign(Ref a, Ref b) { return of(Op::Copysign, {a, b}); }
  friend Expression abs(Ref x) { return of(Op::Abs, {x}); }
  friend Expression round(Ref x) { return of(Op::Round, {x}); }
  friend Expression isnan(Ref x) { return of(Op::Isnan, {x}); }
  friend Expression isinf(Ref x) { return of(Op::Isinf, {x}); }
  friend Expression expm1(Ref x) { return of(Op::Expm1, {x}); }
  friend Expression tanh(Ref x) { return of(Op::Tanh, {x}); }
  friend Expression sigmoid(Ref x) { return of(Op::Sigmoid, {x}); }
  friend Expression softplus(Ref x) { return of(Op::Softplus, {x}); }

  /// For f32.
  friend Expression activate(Ref x, const kernels::Activation& activation);

 private:
  struct Term;
  class Compiler;
  class Interpreter;

  explicit Expression(Term term);

  std::shared_ptr<const Term> term_;
};

}  // namespace tenon::detail
