// What operations take, and where they put their result.
#pragma once

#include <optional>
#include <utility>

#include "tenon/scalar.hpp"
#include "tenon/tensor.hpp"

namespace tenon {

/// A parameter that is a tensor or a C++ number. A number takes the dtype of the tensors beside it
/// where its kind fits. Like a reference, an Operand must not outlive its tensor.
class Operand {
 public:
  Operand(const Tensor& tensor) : tensor_(&tensor) {}
  Operand(const Scalar& scalar) : scalar_(scalar) {}
  template <Element T>
  Operand(T value) : scalar_(value) {}

  /// Null for a number.
  const Tensor* tensor() const { return tensor_; }
  const Scalar& scalar() const { return scalar_; }

 private:
  const Tensor* tensor_ = nullptr;
  Scalar scalar_ = false;
};

/// An operand that keeps its tensor alive, for options, which may outlive an expression.
class OwnedOperand {
 public:
  OwnedOperand(const Operand& operand) : scalar_(operand.scalar()) {
    if (operand.tensor() != nullptr) tensor_ = *operand.tensor();
  }
  OwnedOperand(Tensor tensor) : tensor_(std::move(tensor)) {}
  OwnedOperand(const Scalar& scalar) : scalar_(scalar) {}
  template <Element T>
  OwnedOperand(T value) : scalar_(value) {}

  operator Operand() const { return tensor_ ? Operand(*tensor_) : Operand(scalar_); }

 private:
  std::optional<Tensor> tensor_;
  Scalar scalar_ = false;
};

/// Where an operation puts its result: by default in a new, contiguous tensor. Either way the
/// operation returns the tensor that it wrote. Each operation has a form without an output too,
/// whose result may not be discarded.
class Output {
 public:
  Output() = default;

  /// Null if the result is to be a new tensor.
  const Tensor* tensor() const { return tensor_ ? &*tensor_ : nullptr; }
  bool accumulates() const { return accumulates_; }

 private:
  friend Output into(Tensor tensor);
  friend Output accumulate_into(Tensor tensor);

  std::optional<Tensor> tensor_;
  bool accumulates_ = false;
};

/// Overwrites `tensor`, which has the result's shape. It may be any writable view, and may overlap
/// the inputs. Its dtype may differ from the result's, but not be of a lower kind. A wider one
/// gets each value before it is narrowed.
[[nodiscard]] inline Output into(Tensor tensor) {
  Output output;
  output.tensor_ = std::move(tensor);
  return output;
}

/// `x[mask]` is a copy, so writing to it would be lost. Use `masked_assign` or `scatter`.
template <std::same_as<SelectedCopy> Copy>
Output into(Copy&&) = delete;
template <std::same_as<SelectedCopy> Copy>
Output accumulate_into(Copy&&) = delete;

/// Adds the result to what `tensor` holds. For bools, adding is logical or.
[[nodiscard]] inline Output accumulate_into(Tensor tensor) {
  Output output = into(std::move(tensor));
  output.accumulates_ = true;
  return output;
}

}  // namespace tenon
