// Python's operators on tensors, which mean what they do in NumPy.
#include <fmt/format.h>

#include "define.hpp"
#include "tenon/ops/contraction.hpp"
#include "tenon/ops/elementwise.hpp"

namespace tenon::python {
namespace {

using Binary = Tensor (*)(const Operand&, const Operand&, Out);
using Unary = Tensor (*)(In, Out);

enum class Form : std::uint8_t { Plain, Reflected, InPlace };

/// An object that is no operand gets its own turn.
OwnedOperand operand_or_pass(nb::handle other) {
  try {
    return read_operand(other);
  } catch (const nb::builtin_exception&) {
    throw nb::next_overload();
  }
}

Tensor product(const Operand& left, const Operand& right, Out out) {
  if (left.tensor() == nullptr || right.tensor() == nullptr) throw nb::next_overload();
  return matmul(*left.tensor(), *right.tensor(), out);
}

void define_operator(nb::class_<Tensor>& tensor, std::string_view stem, Binary function,
                     Form form) {
  constexpr std::array prefixes{"", "r", "i"};
  const std::string name = fmt::format("__{}{}__", prefixes[static_cast<std::size_t>(form)], stem);
  const auto apply = [function, form](nb::pointer_and_handle<Tensor> self, nb::handle other) {
    // Python then rebinds the name, as for a number.
    if (form == Form::InPlace && self.p->rank() == 0 && !self.p->is_writable())
      throw nb::next_overload();
    const OwnedOperand operand = operand_or_pass(other);
    Tensor result = compute([&] {
      if (form == Form::Reflected) return function(operand, *self.p, {});
      return function(*self.p, operand, form == Form::InPlace ? into(*self.p) : Output());
    });
    return form == Form::InPlace ? nb::borrow(self.h) : nb::cast(std::move(result));
  };
  const std::string signature =
      fmt::format("def {}(self, other: TensorLike, /) -> tenon.Tensor", name);
  tensor.def(name.c_str(), apply, nb::is_operator(), nb::sig(signature.c_str()));
}

}  // namespace

void bind_operators(nb::class_<Tensor>& tensor) {
  for (const auto& [stem, function] : Named<Binary>{{"add", add},
                                                    {"sub", sub},
                                                    {"mul", mul},
                                                    {"truediv", divide},
                                                    {"floordiv", floor_divide},
                                                    {"mod", mod},
                                                    {"pow", pow},
                                                    {"matmul", product},
                                                    {"and", bitwise_and},
                                                    {"or", bitwise_or},
                                                    {"xor", bitwise_xor},
                                                    {"lshift", bitwise_left_shift},
                                                    {"rshift", bitwise_right_shift}}) {
    for (const Form form : {Form::Plain, Form::Reflected, Form::InPlace})
      define_operator(tensor, stem, function, form);
  }
  for (const auto& [stem, function] : Named<Binary>{{"eq", equal},
                                                    {"ne", not_equal},
                                                    {"lt", less},
                                                    {"le", less_equal},
                                                    {"gt", greater},
                                                    {"ge", greater_equal}})
    define_operator(tensor, stem, function, Form::Plain);
  for (const auto& [name, function] : Named<Unary>{{"__neg__", neg},
                                                   {"__pos__", positive},
                                                   {"__abs__", abs},
                                                   {"__invert__", bitwise_invert}})
    tensor.def(name, [call = function](In self) { return call(self, {}); }, WithoutGil());
  tensor.attr("__hash__") = nb::none();
}

}  // namespace tenon::python
