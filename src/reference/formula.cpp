#include "reference/formula.hpp"

#include <algorithm>

#include "core/execution/table.hpp"
#include "core/fail.hpp"

namespace tenon::reference {

const Formulas& formulas_of(Function function) {
  static const std::array families{arithmetic_formulas(), logic_formulas(), math_formulas()};
  for (const std::vector<Formulas>& family : families) {
    const auto found = std::ranges::find(family, function, &Formulas::function);
    if (found != family.end()) return *found;
  }
  detail::fail(ErrorCode::Unsupported, "{} has no scalar formula", to_string(function.op));
}

void elementwise(Function function, DType dtype, const Shape& shape, Sources operands, Sink out) {
  // A bool has one bit.
  if (function.op == Op::BitwiseInvert && is_bool(dtype)) function = Op::LogicalNot;
  const auto& [unused, real, integer, complex] = formulas_of(function);
  const DType output = detail::table_row(function.op, dtype).output;
  const bool is_whole = !is_float(real_dtype(dtype)) && !is_float(output) && integer;
  // An integer becomes the float that its function computes in.
  const bool rounds = is_integer(dtype) && is_float(output);
  std::vector<Source> inputs;
  for (const Source& operand : operands) inputs.push_back(operand.broadcast_to(shape));
  for (int64_t position = 0, count = shape.numel(); position < count; ++position) {
    Formula<Number>::Operands numbers{};
    Formula<Real>::Operands reals{};
    Formula<Integer>::Operands integers{};
    for (std::size_t input = 0; input < inputs.size(); ++input) {
      numbers[input] = inputs[input][position];
      reals[input] = rounds ? rounded(numbers[input].real(), output) : numbers[input].real();
      if (is_whole) integers[input] = static_cast<Integer>(reals[input]);
    }
    if (is_whole) {
      out(position, wrapped(integer(integers), output));
    } else {
      out(position, is_complex(dtype) || !real ? complex(numbers) : real(reals));
    }
  }
}

}  // namespace tenon::reference
