// Elementwise operations, as a scalar formula for each kind of number.
#pragma once

#include <array>

#include "reference/source.hpp"
#include "tenon/capabilities/op.hpp"

namespace tenon::reference {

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

/// One of the two functions that may share a row.
struct Function {
  Function(Op op) : op(op) {}
  static Function variant(Op op) {
    Function function(op);
    function.is_variant = true;
    return function;
  }
  friend bool operator==(const Function&, const Function&) = default;

  Op op;
  bool is_variant = false;
};

struct Formulas {
  Function function;
  /// It serves integers too, if there is no formula for them.
  Formula<Real> real = {};
  /// For bools too. The result is wrapped afterwards.
  Formula<Integer> integer = {};
  /// It serves every dtype, if there is no other.
  Formula<Number> complex = {};
};

const Formulas& formulas_of(Function function);

/// The operands meet in `dtype`, and broadcast to `shape`.
void elementwise(Function function, DType dtype, const Shape& shape, Sources operands, Sink out);

}  // namespace tenon::reference
