// Batches of matrix products, over operands of any layout and dtype.
#pragma once

#include <memory>
#include <optional>

#include "core/step.hpp"
#include "kernels/access/matrix.hpp"
#include "kernels/product/activation.hpp"
#include "kernels/window/window.hpp"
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

  int64_t size() const { return batch.size() * rows.size() * columns.size(); }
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
  /// For packed f32 weights and an alpha of 1: a further term, which is the second input, and an
  /// activation.
  std::optional<MatrixStack> residual = {};
  std::optional<Activation> activation = {};
};

/// Chooses between BLIS and the tile kernel, by the row's engine and the shape.
StepPointer prepare_matrix_product(const MatrixStack& left, const Product& product);

/// The left operand is the windows of `image`. The batch is the groups, the rows are the output
/// pixels, and the depth runs over the taps and, within each, over a group's channels.
StepPointer prepare_convolution(const Layout& image, const Window& window, const Product& product);

}  // namespace tenon::kernels
