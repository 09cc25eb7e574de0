// Batches of matrix products, over operands of any layout and dtype.
#pragma once

#include <memory>
#include <optional>

#include "core/execution/step.hpp"
#include "kernels/access/matrix.hpp"
#include "kernels/gemm/activator.hpp"

#include "tenon/capabilities/row.hpp"
#include "tenon/scalar.hpp"

namespace tenon::kernels {

class PackedWeights;

/// A tensor as a batch of matrices.
struct MatrixStack {
  DType dtype = DType::F32;
  AxisGroup batch;
  AxisGroup rows;
  AxisGroup columns;

  MatrixReader reader(DType computed) const { return {dtype, rows, columns, computed}; }
  MatrixWriter writer(DType computed) const { return {dtype, rows, columns, computed}; }
};

/// `output = alpha * left * right + beta * addend`. The inputs of its step are the left operand,
/// the right one unless it is packed, and the addend unless it is absent or is the output.
struct Product {
  Capability row;
  MatrixStack output;
  MatrixStack right = {};
  /// If set, it stands in for `right`.
  std::shared_ptr<const PackedWeights> packed = {};
  std::optional<MatrixStack> addend = {};
  bool addend_is_output = false;
  Scalar alpha = 1;
  Scalar beta = 1;
  bool conjugate_left = false;
  bool conjugate_right = false;
  /// Whether a right operand that is not packed goes to the paired tile kernel.
  bool pairs_depth = false;
  /// For packed f32 weights and an alpha of 1: a further term, which is the second input, and an
  /// activation.
  std::optional<MatrixStack> residual = {};
  Activator activator = {};

  /// For `Step::operations`.
  double operations(int64_t depth) const {
    const int64_t sums = output.batch.size() * output.rows.size() * output.columns.size();
    return 2 * static_cast<double>(sums) * static_cast<double>(depth);
  }
};

/// Whether two stacks of one shape have the same dtype and pitches.
bool have_same_strides(const MatrixStack& one, const MatrixStack& other);

/// Chooses the kernel, by the row's engine and the shape.
StepPointer prepare_matrix_product(const MatrixStack& left, const Product& product);

}  // namespace tenon::kernels
