// Probes of elementwise functions, which the formulas of the reference backend check.
#pragma once

#include "reference/formula.hpp"
#include "support/probe.hpp"

namespace tenon::test {

/// A function of the library on one to three tensors.
struct Callee {
  Callee(Tensor (*function)(const Tensor&, const Output&));
  Callee(Tensor (*function)(const Operand&, const Operand&, const Output&));
  Callee(Tensor (*function)(const Operand&, const Operand&, const Operand&, const Output&));

  std::size_t arity;
  std::function<Tensor(const Tensors&, const Output&)> call;
};

struct Elementwise {
  reference::Function formula;
  std::string name;
  Callee function;
  Accuracy accuracy = {};
  Domain domain = {.has_extremes = true};
  /// The last operand of the formula, where the function has it as an option.
  std::optional<Number> option = {};
  /// Whether the formula takes the two operands the other way round.
  bool is_mirrored = false;
  Op op = formula.op;

  /// The exact result for operands that meet in `dtype`.
  Expected reference(const Arrays& inputs, DType dtype) const;
};

/// With the last rounding, 4 ULP.
inline constexpr Accuracy math_accuracy{.ulps = 3.5};

/// A constant of this type adds probes for its functions, and adds them to the list below.
struct ElementwiseList {
  explicit ElementwiseList(const std::vector<Elementwise>& list);
};

/// For the tests of accuracy and of mixed dtypes; chosen as `chosen_probes()` are.
std::vector<Elementwise> chosen_elementwise();

}  // namespace tenon::test
