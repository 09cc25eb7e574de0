// Formulas of comparison, classification, choice, truths and bits.
#include <cmath>

#include "reference/formula.hpp"

namespace tenon::reference {
namespace {

Integer shifted_left(Integer x, Integer count) {
  return count < 0 || count >= 64 ? 0 : static_cast<std::uint64_t>(x) << count;
}

Integer shifted_right(Integer x, Integer count) {
  return x >> (count < 0 || count > 64 ? 64 : count);
}

bool has_nan(Number x) {
  return std::isnan(x.real()) || std::isnan(x.imag());
}

bool has_infinity(Number x) {
  return std::isinf(x.real()) || std::isinf(x.imag());
}

/// The parts of `tolerances` are the relative and the absolute one.
template <bool equal_nan>
bool are_close(Number a, Number b, Number tolerances) {
  if (has_nan(a) || has_nan(b)) return equal_nan && has_nan(a) && has_nan(b);
  if (has_infinity(b)) return a == b;
  // In f64, as in NumPy: otherwise a near tie would depend on the width of long double.
  return static_cast<double>(std::abs(a - b)) <=
         static_cast<double>(tolerances.imag() + (tolerances.real() * std::abs(b)));
}

Formulas of_any_number(Function function, Formula<Number> formula) {
  return {.function = function, .complex = std::move(formula)};
}

template <class Connective>
Formulas logical(Op op, Connective connective) {
  return of_any_number(op, [=](Number a, Number b) { return connective(a != 0.0L, b != 0.0L); });
}

}  // namespace

std::vector<Formulas> logic_formulas() {
  return {
      of_any_number(Op::Compare, [](Number a, Number b) { return a == b; }),
      of_any_number(Function::variant(Op::Compare), [](Number a, Number b) { return a != b; }),
      {Op::CompareOrder, [](Real a, Real b) { return a < b; }},
      {Function::variant(Op::CompareOrder), [](Real a, Real b) { return a <= b; }},
      of_any_number(Op::Select,
                    [](Number truth, Number a, Number b) { return truth != 0.0L ? a : b; }),
      of_any_number(Op::Isnan, has_nan),
      of_any_number(Op::Isinf, has_infinity),
      of_any_number(Op::Isfinite, [](Number x) { return !has_nan(x) && !has_infinity(x); }),
      of_any_number(Op::Isclose, are_close<false>),
      of_any_number(Function::variant(Op::Isclose), are_close<true>),
      {Op::BitwiseAnd, {}, std::bit_and<Integer>()},
      {Op::BitwiseOr, {}, std::bit_or<Integer>()},
      {Op::BitwiseXor, {}, std::bit_xor<Integer>()},
      {Op::BitwiseInvert, {}, std::bit_not<Integer>()},
      {Op::BitwiseLeftShift, {}, shifted_left},
      {Op::BitwiseRightShift, {}, shifted_right},
      logical(Op::LogicalAnd, std::logical_and()),
      logical(Op::LogicalOr, std::logical_or()),
      logical(Op::LogicalXor, std::not_equal_to()),
      of_any_number(Op::LogicalNot, [](Number x) { return x == 0.0L; }),
  };
}

}  // namespace tenon::reference
