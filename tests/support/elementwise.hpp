// Probes of elementwise functions, made from a scalar formula for each kind of number.
#pragma once

#include <array>

#include "support/probe.hpp"

namespace tenon::test {

/// A formula on up to three operands. It converts from a lambda that takes as many as it needs.
template <class T>
class Formula {
 public:
  using Operands = std::array<T, 3>;

  Formula() = default;
  template <class Function>
  Formula(Function function)
      : apply_([function](const Operands& x) -> T {
          if constexpr (std::is_invocable_v<Function, T>) {
            return static_cast<T>(function(x[0]));
          } else if constexpr (std::is_invocable_v<Function, T, T>) {
            return static_cast<T>(function(x[0], x[1]));
          } else {
            return static_cast<T>(function(x[0], x[1], x[2]));
          }
        }) {}

  explicit operator bool() const { return static_cast<bool>(apply_); }
  T operator()(const Operands& operands) const { return apply_(operands); }

 private:
  std::function<T(const Operands&)> apply_;
};

/// A function of the library on one to three tensors.
struct Callee {
  Callee(Tensor (*function)(const Tensor&, const Output&));
  Callee(Tensor (*function)(const Operand&, const Operand&, const Output&));
  Callee(Tensor (*function)(const Operand&, const Operand&, const Operand&, const Output&));

  std::size_t arity;
  std::function<Tensor(const Tensors&, const Output&)> call;
};

struct Elementwise {
  Op op;
  std::string name;
  Callee function;
  /// It serves integers too, if there is no formula for them.
  Formula<Real> real = {};
  /// For bools too. The result is wrapped afterwards.
  Formula<Integer> integer = {};
  Formula<Number> complex = {};
  Accuracy accuracy = {};
  Domain domain = {.has_extremes = true};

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
