// Chooses the kernel of a matrix product.
#include "kernels/gemm/gemm.hpp"

#include "core/axes.hpp"
#include "kernels/gemm/blis.hpp"
#include "kernels/gemm/gemv.hpp"
#include "tenon/capabilities/selection.hpp"

namespace tenon::kernels {

Gemm Product::gemm(FunctionRef<MatrixStack(const Layout&)> stack) const {
  Gemm gemm{row, {stack(output)}, epilogue, int8};
  if (inputs.size() > first_term) gemm.terms.inputs.resize(inputs.size());
  for (std::size_t input = first_term; input < inputs.size(); ++input)
    gemm.terms.inputs[input] = stack(inputs[input].broadcast_to(output.shape));
  return gemm;
}

MatrixStack as_matrix(const Layout& layout) {
  const std::size_t last = layout.rank() - 1;
  return {layout.dtype, {}, {layout, axis_range(0, last)}, {layout, axis_range(last, last + 1)}};
}

GemmConfig gemm_config(const Capability& row, DType left, DType right, bool has_even_segments) {
  if (is_byte(row.dtype) && is_byte(left) && is_byte(right)) return int8_gemm_config();
  const bool are_bf16 = row.dtype == DType::BF16 && left == DType::BF16 && right == DType::BF16;
  return are_bf16 && has_even_segments && has_bf16_dots() ? bf16_gemm_config()
                                                          : plain_gemm_config(row.op, row.dtype);
}

StepPointer prepare_matmul(const MatrixStack& left, const MatrixStack& right, Gemm gemm) {
  const int64_t rows = left.rows.size();
  const int64_t depth = left.columns.size();
  gemm.row = row_with_room_to_count(gemm.row, depth);
  const bool has_parameters =
      gemm.int8.left_zero || gemm.int8.right_zero || gemm.int8.bias || gemm.int8.scale;
  if (StepPointer gemv = has_parameters ? nullptr : prepare_gemv(left, right, gemm)) return gemv;
  if constexpr (build_selection.has_blis) {
    if (suits_blis(left, right, gemm)) return prepare_blis(left, right, gemm);
  }
  // Pairing the steps of depth of a panel takes some rows and columns to pay.
  const bool pairs = depth % 2 == 0 && rows > 2 * GemmConfig::mr && gemm.row.dtype == DType::BF16 &&
                     right.columns.size() >= bf16_gemm_config().nr;
  auto panels = matrix_panels(gemm_config(gemm.row, left.dtype, right.dtype, pairs), right, rows,
                              gemm.conjugation);
  return prepare_gemm(matrix_rows(panels->config(), left), panels, gemm);
}

}  // namespace tenon::kernels
