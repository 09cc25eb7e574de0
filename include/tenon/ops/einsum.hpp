// Einstein summation. Operands are read where they lie, and contracted two at a time in a planned
// order. Intermediates stay wide, so f16 and bf16 round once; 8-bit integers give i32.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "tenon/operand.hpp"

namespace tenon {

/// Subscripts as integers from 0 up: "ij,jk->ik" is `{.inputs = {{0, 1}, {1, 2}}, .output = {0,
/// 2}}`.
struct EinsumLabels {
  /// In a list of labels, `...`.
  static constexpr std::int64_t ellipsis = -1;
  /// As the whole output, what leaving out `->` means: the axes of the ellipsis, and then the
  /// labels that appear once, in rising order.
  static constexpr std::int64_t implicit = -2;

  std::vector<IntList> inputs = {};
  /// `{}` sums over everything.
  IntList output = {implicit};
};

struct EinsumOptions {
  /// The positions of the operands to conjugate.
  IntList conjugate = {};
};

/// One step of a plan: a product of two values, or a sum over the axes that one has to itself.
struct EinsumStep {
  /// The operands are numbered from 0, and the results of the steps follow them.
  IntList inputs;
  /// The size of its result.
  double elements;
  /// The terms that it adds up.
  double cost;
};

/// Checked subscripts and an order of contraction, for operands of given shapes and of any dtypes
/// and strides. The order has the least cost for up to 8 operands, and is greedy for more. A plan
/// never changes, so threads can share it.
class EinsumPlan {
 public:
  EinsumPlan(std::string_view subscripts, const std::vector<Shape>& shapes,
             const EinsumOptions& options = {});
  EinsumPlan(const EinsumLabels& labels, const std::vector<Shape>& shapes,
             const EinsumOptions& options = {});
  // Declaring these rules out moving, which would leave an empty plan behind.
  EinsumPlan(const EinsumPlan&) = default;
  EinsumPlan& operator=(const EinsumPlan&) = default;

  /// Contracts operands of the planned shapes.
  Tensor operator()(const std::vector<Tensor>& operands, const Output& out) const;
  [[nodiscard]] Tensor operator()(const std::vector<Tensor>& operands) const {
    return (*this)(operands, {});
  }

  /// The shape of the result.
  const Shape& shape() const;
  /// In the order in which they run. The last gives the result.
  std::vector<EinsumStep> steps() const;
  /// The cost of all steps together.
  double cost() const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// NumPy's `einsum`: `einsum("ij,jk->ik", {a, b})`. The result is never a view.
Tensor einsum(std::string_view subscripts, const std::vector<Tensor>& operands,
              const EinsumOptions& options, const Output& out);
[[nodiscard]] inline Tensor einsum(std::string_view subscripts, const std::vector<Tensor>& operands,
                                   const EinsumOptions& options = {}) {
  return einsum(subscripts, operands, options, Output());
}
/// The same with integer labels, of which there can be any number.
Tensor einsum(const EinsumLabels& labels, const std::vector<Tensor>& operands,
              const EinsumOptions& options, const Output& out);
[[nodiscard]] inline Tensor einsum(const EinsumLabels& labels, const std::vector<Tensor>& operands,
                                   const EinsumOptions& options = {}) {
  return einsum(labels, operands, options, Output());
}

/// The same without options: `einsum("ij->j", {a}, into(y))`.
Tensor einsum(std::string_view subscripts, const std::vector<Tensor>& operands,
              std::same_as<Output> auto const& out) {
  return einsum(subscripts, operands, {}, out);
}
Tensor einsum(const EinsumLabels& labels, const std::vector<Tensor>& operands,
              std::same_as<Output> auto const& out) {
  return einsum(labels, operands, {}, out);
}

}  // namespace tenon
