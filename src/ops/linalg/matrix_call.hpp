// The path that every factorisation takes to `dispatch`.
#pragma once

#include "kernels/linalg/linear_algebra.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "tenon/ops/linear_algebra.hpp"

namespace tenon::detail {

inline constexpr std::string_view matrix_copy_reason =
    "a factorisation takes a copy of an operand that it may not overwrite";

/// Throws unless it is a matrix or a batch of them, and square if that is asked.
void expect_matrices(std::string_view caller, const Tensor& x, bool are_square);

/// The right-hand sides of a system, as matrices.
struct RightSides {
  /// Throws unless they suit the matrices `a`.
  RightSides(std::string_view caller, const Tensor& a, const Tensor& b);

  /// Gives a solution for `matrices` the rank that the caller expects.
  Tensor shaped(const Tensor& solution) const {
    return is_vector ? solution.squeeze(-1) : solution;
  }

  bool is_vector;
  Tensor matrices;
  /// What the two batches broadcast to.
  Shape batch;
};

/// A checked call on a batch of matrices, which are its first input.
class MatrixCall {
 public:
  /// The sizes of one result for each matrix.
  struct Part {
    Shape shape;
    /// Whether it is real for complex matrices too.
    bool is_real = false;
  };

  /// The right-hand sides have the batch of the matrices.
  MatrixCall(std::string_view name, Op op, const MatrixOperand& x,
             const std::optional<Tensor>& right = {});

  /// `out` takes the first part. The others have its dtype, or the stand-in of a storage dtype. The
  /// statuses follow them, if the problem gives any.
  std::vector<Tensor> run(const std::vector<Part>& parts, const Output& out);

  kernels::MatrixProblem problem{};

 private:
  bool can_overwrite(const Output& out) const;
  StepPointer prepare(const Signature& signature, std::span<const Tensor> others) const;

  std::string_view name_;
  std::vector<Tensor> inputs_;
  Capability row_;
};

/// The R of the thin QR factorisation, without forming Q.
Tensor qr_triangle(std::string_view caller, const MatrixOperand& x);

}  // namespace tenon::detail
