// Products of any layout and dtype: what they are, and how one becomes a step.
#pragma once

#include <memory>

#include "kernels/gemm/operands.hpp"
#include "kernels/window/window.hpp"

namespace tenon::kernels {

/// The sums of an int8 product are `(left - left_zero) * (right - right_zero) + bias`, and wrap in
/// i32. With a scale they become `sums * scale + shift` in f32, which may be requantized. Each
/// member is the number of an input.
struct Int8Parameters {
  /// The same all along a row. For a convolution it is the same everywhere.
  std::optional<std::size_t> left_zero = {};
  /// These four are the same all down a column.
  std::optional<std::size_t> right_zero = {};
  std::optional<std::size_t> bias = {};
  std::optional<std::size_t> scale = {};
  std::optional<std::size_t> shift = {};
  /// With it, the epilogue only adds the bytes of its residual.
  std::optional<Requantization> requantization = {};
};

/// All of a batch of matrix products but their operands.
struct Gemm {
  Capability row;
  Terms terms;
  Epilogue epilogue = {};
  Int8Parameters int8 = {};
  Conjugation conjugation = {};

  /// For `Step::operations`.
  double operations(int64_t depth) const {
    const MatrixStack& output = terms.output;
    const int64_t sums = output.batch.size() * output.rows.size() * output.columns.size();
    return 2 * static_cast<double>(sums) * static_cast<double>(depth);
  }
};

/// A matrix product or a convolution, in the layouts of its tensors.
struct Product {
  Capability row;
  /// The left operand or the image, the parts of weights that are not packed, and then the terms,
  /// which broadcast to the output.
  std::vector<Layout> inputs;
  std::size_t first_term;
  Layout output;
  Epilogue epilogue = {};
  Int8Parameters int8 = {};
  /// Empty for a matrix product.
  Window window = {};

  /// `stack` shows a layout of the output's shape as matrices.
  Gemm gemm(FunctionRef<MatrixStack(const Layout&)> stack) const;
};

/// One matrix, whose columns are the last axis.
MatrixStack as_matrix(const Layout& layout);

/// Constant weights, laid out once for the kernel that suits them.
class PackedWeights : public std::enable_shared_from_this<PackedWeights> {
 public:
  PackedWeights() = default;
  PackedWeights(const PackedWeights&) = delete;
  PackedWeights& operator=(const PackedWeights&) = delete;
  virtual ~PackedWeights() = default;

  /// They must outlive the step.
  virtual StepPointer prepare(const Product& product) const = 0;
};

/// The config for operands of those dtypes. Dot instructions for bf16 need `has_even_segments`.
GemmConfig gemm_config(const Capability& row, DType left, DType right, bool has_even_segments);

/// The left operand was made for the config of the right one.
StepPointer prepare_gemm(std::unique_ptr<LeftOperand> left,
                         std::shared_ptr<const RightOperand> right, const Gemm& gemm);

/// For the first two inputs. It chooses among GEMV, BLIS and the driver.
StepPointer prepare_matmul(const MatrixStack& left, const MatrixStack& right, Gemm gemm);

}  // namespace tenon::kernels
