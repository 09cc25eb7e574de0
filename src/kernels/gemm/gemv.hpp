// Products with one column or row, which would leave the register tile all but empty.
#pragma once

#include "kernels/gemm/product.hpp"

namespace tenon::kernels {

/// Bools are counted in u32, and a count that wrapped would read as false: so deep a product of
/// them is counted in u64.
Product with_room_to_count(Product product, int64_t depth);

/// For a product whose output has one column, and whose right operand is not packed.
StepPointer prepare_inner_products(const MatrixStack& left, const Product& product);

/// The same for an output of one row. It suits a right operand that lies down its columns, or that
/// `suits_column_dots`.
StepPointer prepare_inner_products_of_row(const MatrixStack& left, Product product);

/// As the first, with a column of ones for the right operand, which is not an input of the step.
StepPointer prepare_row_sums(const MatrixStack& left, const Product& product);

/// Whether a matrix with those axes, times a vector, is best swept a few rows at a time.
bool suits_column_dots(DType dtype, const AxisGroup& sums, const AxisGroup& depth,
                       const Product& product);

}  // namespace tenon::kernels
