#include "ops/elementwise/expression.hpp"

#include <bit>
#include <functional>
#include <map>

#include "core/axes.hpp"
#include "core/tensor/context.hpp"
#include "kernels/elementwise/arithmetic_run.hpp"
#include "kernels/elementwise/formulas.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "ops/dispatch/promotion.hpp"
#include "tenon/ops/movement.hpp"

namespace tenon::detail {
namespace {

using kernels::ElementwiseCode;

/// What one pass holds. A few more steps may be needed to give a result its dtype.
constexpr std::size_t most_steps = kernels::max_instructions - 4;

DType computed_dtype(DType stored) {
  return kernels::widened(arithmetic_dtype(stored));
}

/// An operation on the row of `dtype`.
struct Call {
  ElementwiseFunction function;
  DType dtype;
};

struct Conversion {
  DType target;
};

struct View {};
struct ImaginaryPart {};

template <std::size_t size>
void copy_row(const void* const* inputs, void* output, std::size_t count) {
  std::memmove(output, inputs[0], count * size);
}

kernels::RowKernel copy_kernel(DType dtype) {
  constexpr std::array copies{copy_row<1>, copy_row<2>, copy_row<4>, copy_row<8>, copy_row<16>};
  return copies[std::countr_zero(itemsize(dtype))];
}

/// The activation in rows of the table.
Expression spelled_out(kernels::ActivationKind kind, const Expression& x) {
  switch (kind) {
    case kernels::ActivationKind::Gelu: return Expression::of(Op::Gelu, {x});
    case kernels::ActivationKind::TanhGelu:
      return Expression::of({"gelu", Op::Gelu, Form::Variant}, {x});
    case kernels::ActivationKind::Silu: return Expression::of(Op::Silu, {x});
    case kernels::ActivationKind::HardSwish: return clamp(x + 3, 0, 6) / 6 * x;
    case kernels::ActivationKind::Sigmoid: return sigmoid(x);
    default: return tanh(x);
  }
}

Op last_op(kernels::ActivationKind kind) {
  switch (kind) {
    case kernels::ActivationKind::Silu: return Op::Silu;
    case kernels::ActivationKind::HardSwish: return Op::Mul;
    case kernels::ActivationKind::Sigmoid: return Op::Sigmoid;
    case kernels::ActivationKind::Tanh: return Op::Tanh;
    default: return Op::Gelu;
  }
}

}  // namespace

struct Expression::Term {
  std::variant<Tensor, Scalar, Call, kernels::ActivationKind, Conversion, View, ImaginaryPart>
      content;
  DType dtype;
  std::vector<Expression> operands = {};
  std::optional<Shape> shape = {};

  /// Sets the shape, from the content and the operands.
  Term&& shaped() && {
    const auto* tensor = std::get_if<Tensor>(&content);
    shape = tensor != nullptr ? tensor->shape() : Shape();
    for (const Expression& operand : operands) {
      if (shape && !(operand.shape() && broadcast_with(*shape, *operand.shape()))) shape.reset();
    }
    return std::move(*this);
  }
};

/// Turns a formula into code, in which a term that is used twice is computed once.
class Expression::Compiler {
 public:
  /// The terms that earlier passes have computed.
  using Settled = std::map<const Term*, Tensor>;

  explicit Compiler(const Settled& settled) : settled_(settled) {}

  /// While the formula is too long for one pass, computes the longest part of it that is not.
  static Compiler of(const Term& formula, DType result, Settled& settled) {
    return fitted(settled, [&](Compiler& compiled) { compiled.result_of(formula, result); });
  }

  /// The same for whatever `emit_results` emits.
  static Compiler fitted(Settled& settled, const std::function<void(Compiler&)>& emit_results) {
    while (true) {
      Compiler compiled(settled);
      emit_results(compiled);
      if (compiled.fits()) return compiled;
      const Term& part = *compiled.longest_part_;
      settled.emplace(&part, of(part, part.dtype, settled).evaluate(part.dtype));
    }
  }

  bool fits() const { return steps_ <= most_steps; }

  /// Gives the code another output, of that dtype.
  void add_result(const Term& formula, DType result) {
    Value value = result_of(formula, result);
    if (!fits()) return;
    const ElementwiseCode::Instruction producer = code_.instructions()[value];
    if (producer.kernel == nullptr || is_result_[value])
      value = emit(copy_kernel(producer.dtype), std::array{value}, producer.dtype);
    is_result_[value] = true;
    code_.add_result(value);
  }

  Tensor evaluate(DType dtype, const Output& out = {}, std::span<const Tensor> others = {}) const {
    const Shape shape =
        out.tensor() != nullptr ? out.tensor()->shape() : common_shape(name_, inputs_);
    return dispatch(
        {.name = {},
         .row = with_output(row_ != nullptr ? *row_ : table_row(Op::Convert, dtype), dtype),
         .inputs = inputs_,
         .shape = shape,
         .order = inherited_order(inputs_, shape),
         .works_in_place = true,
         .other_results = others,
         .reads_any_dtype = true,
         .kernel = "fused"},
        out, [&](const Signature& signature) {
          std::vector<Layout> outputs{signature.output};
          for (const Tensor& other : others) outputs.push_back(layout_of(other));
          return kernels::prepare_elementwise(code_, signature.inputs, outputs);
        });
  }

  /// With a kernel as the last step, which gives that dtype.
  Code finish(DType dtype) && {
    steps_ = 0;
    auto last = static_cast<Value>(code_.result(0));
    last = convert(last, code_.instructions()[last].dtype, dtype);
    if (code_.instructions()[last].kernel == nullptr)
      emit(copy_kernel(dtype), std::array{last}, dtype);
    return {std::move(code_), std::move(inputs_)};
  }

 private:
  using Value = ElementwiseCode::Value;

  /// Storing converts, so a last conversion to the dtype of the result needs no step.
  Value result_of(const Term& formula, DType result) {
    const auto* conversion = std::get_if<Conversion>(&formula.content);
    const Term& last = conversion != nullptr && conversion->target == result
                           ? *formula.operands[0].term_
                           : formula;
    return value_of(last, last.dtype);
  }

  /// Steps past the limit are only counted.
  Value emit(kernels::RowKernel kernel, std::span<const Value> sources, DType dtype,
             std::optional<Op> op = {}) {
    return ++steps_ <= most_steps ? code_.apply(kernel, sources, dtype, op) : 0;
  }

  Value value_of(const Term& term, DType dtype) {
    const std::pair key(&term, dtype);
    if (const auto known = values_.find(key); known != values_.end()) return known->second;
    const auto settled = settled_.find(&term);
    const std::size_t before = steps_;
    const Value value =
        settled != settled_.end() ? load(settled->second, dtype) : compute(term, dtype);
    const std::size_t length = steps_ - before;
    if (settled == settled_.end() && !term.operands.empty() && length <= most_steps &&
        length > longest_length_) {
      longest_part_ = &term;
      longest_length_ = length;
    }
    values_.emplace(key, value);
    return value;
  }

  Value compute(const Term& term, DType dtype) {
    if (const auto* tensor = std::get_if<Tensor>(&term.content)) return load(*tensor, dtype);
    if (const auto* number = std::get_if<Scalar>(&term.content)) {
      return load(scalar_tensor(*number, dtype), dtype);
    }
    if (dtype != term.dtype) return convert(value_of(term, term.dtype), term.dtype, dtype);
    if (const auto* call = std::get_if<Call>(&term.content)) return apply(*call, term.operands);
    const Term& source = *term.operands[0].term_;
    if (const auto* kind = std::get_if<kernels::ActivationKind>(&term.content)) {
      const std::array operand{value_of(source, dtype)};
      row_ = &table_row(last_op(*kind), dtype);
      return emit(kernels::activation_row_kernel(*kind), operand, dtype);
    }
    if (const auto* conversion = std::get_if<Conversion>(&term.content)) {
      return convert(value_of(source, conversion->target), conversion->target, dtype);
    }
    const bool is_view = std::holds_alternative<View>(term.content);
    return emit(is_view ? copy_kernel(dtype) : kernels::imaginary_part_kernel(source.dtype),
                std::array{value_of(source, source.dtype)}, dtype);
  }

  Value load(const Tensor& tensor, DType dtype) {
    inputs_.push_back(tensor);
    return ++steps_ <= most_steps ? code_.load(inputs_.size() - 1, dtype) : 0;
  }

  Value convert(Value value, DType from, DType to) {
    if (from == to) return value;
    if (const kernels::RowKernel direct = kernels::direct_conversion(from, to)) {
      return emit(direct, std::array{value}, to);
    }
    if (is_complex(from) || is_complex(to)) {
      const DType middle = real_dtype(is_complex(from) ? from : to);
      return convert(convert(value, from, middle), middle, to);
    }
    // What is left is a narrow float, which is reached from f32 with one rounding.
    if (itemsize(from) > 2) {
      const bool is_long = is_integer(from) && itemsize(from) == 8;
      value = is_long ? emit(kernels::round_to_odd(from), std::array{value}, DType::F64)
                      : convert(value, from, DType::F64);
      value = emit(kernels::round_to_odd(DType::F64), std::array{value}, DType::F32);
    } else {
      value = convert(value, from, DType::F32);
    }
    return convert(value, DType::F32, to);
  }

  Value apply(const Call& call, const std::vector<Expression>& operands) {
    const kernels::RowKernels found = kernels::row_kernels(call.function.op, call.dtype);
    std::vector<Value> sources;
    sources.reserve(operands.size());
    for (const Expression& operand : operands) {
      sources.push_back(value_of(*operand.term_, found.operands[sources.size()]));
    }
    name_ = call.function.name;
    if (row_ == nullptr || row_->engine != Engine::Scalar)
      row_ = &table_row(call.function.op, call.dtype);
    if (found.check != nullptr) emit(found.check, sources, DType::Bool);
    return call.function.form == Form::Plain
               ? emit(found.apply, sources, found.result, call.function.op)
               : emit(found.variant, sources, found.result);
  }

  const Settled& settled_;
  /// That of the first scalar operation, or else of the last.
  const Capability* row_ = nullptr;
  ElementwiseCode code_;
  std::bitset<kernels::max_instructions> is_result_;
  std::size_t steps_ = 0;
  /// Of the terms that fit in one pass.
  const Term* longest_part_ = nullptr;
  std::size_t longest_length_ = 0;
  std::vector<Tensor> inputs_;
  std::map<std::pair<const Term*, DType>, Value> values_;
  /// Of the last operation, for errors.
  std::string_view name_ = "copy";
};

/// Computes a formula term by term with the tensor functions, as the reference backend must.
class Expression::Interpreter {
 public:
  Tensor value_of(const Expression& formula, DType dtype) {
    const Term& term = *formula.term_;
    if (const auto* tensor = std::get_if<Tensor>(&term.content)) return tensor->to(dtype);
    if (const auto* number = std::get_if<Scalar>(&term.content))
      return scalar_tensor(*number, dtype);
    if (!values_.contains(formula.term_)) values_.emplace(formula.term_, compute(term));
    return values_.at(formula.term_).to(dtype);
  }

 private:
  Tensor compute(const Term& term) {
    const Expression& first = term.operands[0];
    if (const auto* kind = std::get_if<kernels::ActivationKind>(&term.content))
      return value_of(spelled_out(*kind, first), term.dtype);
    if (const auto* conversion = std::get_if<Conversion>(&term.content))
      return value_of(first, conversion->target);
    if (std::holds_alternative<ImaginaryPart>(term.content))
      return value_of(first, first.dtype()).imag();
    const auto* call = std::get_if<Call>(&term.content);
    if (call == nullptr) return value_of(first, first.dtype()).view(term.dtype);
    std::vector<Tensor> operands;
    for (const Expression& operand : term.operands) {
      const bool is_condition = call->function.op == Op::Select && operands.empty();
      const DType computed =
          is_float(term.dtype) && !is_complex(call->dtype) ? term.dtype : call->dtype;
      operands.push_back(value_of(operand, is_condition ? DType::Bool : computed));
    }
    return detail::evaluate(call->function, call->dtype, operands, {});
  }

  std::map<std::shared_ptr<const Term>, Tensor> values_;
};

Expression::Expression(Term term) : term_(std::make_shared<const Term>(std::move(term).shaped())) {}

Expression::Expression(const Tensor& tensor)
    : Expression(Term{.content = tensor, .dtype = computed_dtype(tensor.dtype())}) {}

Expression::Expression(const Scalar& number)
    : Expression(Term{.content = number, .dtype = computed_dtype(number.dtype())}) {}

Expression Expression::of(const ElementwiseFunction& function,
                          std::initializer_list<Expression> operands) {
  std::optional<DType> common;
  for (const Expression& operand : std::span(operands).subspan(function.op == Op::Select ? 1 : 0)) {
    if (std::holds_alternative<Scalar>(operand.term_->content)) continue;
    common = common_dtype(function.name, common.value_or(operand.dtype()), operand.dtype());
  }
  const DType dtype = common.value_or(std::rbegin(operands)->dtype());
  return Expression(Term{.content = Call{function, dtype},
                         .dtype = supported_row(function.name, function.op, dtype).output,
                         .operands = operands});
}

Expression Expression::of_row(const Capability& row, Form form, std::vector<Expression> operands) {
  const Expression unrounded(Term{.content = Call{{to_string(row.op), row.op, form}, row.dtype},
                                  .dtype = kernels::row_kernels(row.op, row.dtype).result,
                                  .operands = std::move(operands)});
  return row.output == computed_dtype(row.output) ? unrounded : unrounded.to(row.output);
}

Expression activate(const Expression& x, const kernels::Activation& activation) {
  if (const auto* kind = std::get_if<kernels::ActivationKind>(&activation))
    return Expression(Expression::Term{.content = *kind, .dtype = DType::F32, .operands = {x}});
  const auto& [low, high, slope] = std::get<kernels::ClampBounds>(activation);
  Expression sloped = slope == 1 ? x : Expression::of(Op::LeakyRelu, {x, slope});
  if (high != kernels::ClampBounds().high) return clamp(sloped, low, high);
  if (low == 0) return Expression::of(Op::Relu, {sloped});
  return low == kernels::ClampBounds().low ? sloped : maximum(sloped, low);
}

const Tensor* Expression::tensor() const {
  return std::get_if<Tensor>(&term_->content);
}

DType Expression::dtype() const {
  return term_->dtype;
}

const std::optional<Shape>& Expression::shape() const {
  return term_->shape;
}

std::vector<Op> Expression::operations() const {
  if (const auto* kind = std::get_if<kernels::ActivationKind>(&term_->content))
    return spelled_out(*kind, term_->operands[0]).operations();
  std::vector<Op> all;
  if (const auto* call = std::get_if<Call>(&term_->content)) all.push_back(call->function.op);
  for (const Expression& operand : term_->operands) {
    for (const Op op : operand.operations()) all.push_back(op);
  }
  return all;
}

Expression Expression::to(DType dtype) const {
  return Expression(
      Term{.content = Conversion{dtype}, .dtype = computed_dtype(dtype), .operands = {*this}});
}

Expression Expression::view(DType dtype) const {
  return Expression(Term{.content = View(), .dtype = dtype, .operands = {*this}});
}

Expression Expression::imag() const {
  return Expression(
      Term{.content = ImaginaryPart(), .dtype = real_dtype(dtype()), .operands = {*this}});
}

Tensor Expression::evaluate(DType dtype) const {
  if (Context::current().is_reference()) return Interpreter().value_of(*this, dtype).clone();
  Compiler::Settled settled;
  return Compiler::of(*term_, dtype, settled).evaluate(dtype);
}

void Expression::evaluate_into(const Tensor& output) const {
  if (Context::current().is_reference()) {
    copy(evaluate(output.dtype()), into(output));
    return;
  }
  Compiler::Settled settled;
  Compiler::of(*term_, output.dtype(), settled).evaluate(output.dtype(), into(output));
}

void Expression::evaluate_into(std::span<const Expression> formulas,
                               std::span<const Tensor> outputs) {
  if (formulas.size() == 1) return formulas[0].evaluate_into(outputs[0]);
  Compiler::Settled settled;
  Compiler::fitted(settled, [&](Compiler& compiled) {
    for (std::size_t index = 0; index < formulas.size(); ++index)
      compiled.add_result(*formulas[index].term_, outputs[index].dtype());
  }).evaluate(outputs[0].dtype(), into(outputs[0]), outputs.subspan(1));
}

Expression::Code Expression::compile(DType dtype) const {
  Compiler::Settled settled;
  return Compiler::of(*term_, dtype, settled).finish(dtype);
}

}  // namespace tenon::detail
