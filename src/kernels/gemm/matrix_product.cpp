#include "core/integer_math.hpp"
#include "core/tensor/context.hpp"
#include "kernels/gemm/blis.hpp"
#include "kernels/gemm/byte_product.hpp"
#include "kernels/gemm/driver.hpp"
#include "kernels/gemm/gemv.hpp"

namespace tenon::kernels {
namespace {

/// With a side shorter than this, what BLIS spends on packing and locking does not pay.
constexpr int64_t least_blis_side = 256;

class MatrixRows : public LeftOperand {
 public:
  MatrixRows(const MatrixStack& matrix, DType dtype)
      : batch_(matrix.batch), reader_(matrix.reader(dtype)), dtype_(dtype) {}

  int64_t depth() const override { return reader_.columns().size(); }

  Range depth_block(int64_t first, int64_t limit) const override {
    return piece(first, even_block(depth(), limit, least_segment_depth), depth());
  }

  LeftRows gather(const std::byte* base, int64_t batch, const Region& region,
                  const LeftScratch& scratch) const override {
    const ConstBlock block = reader_.read(base + batch_.offset(batch), region,
                                          dense_block(scratch.tile, dtype_, region.columns.count));
    for (int64_t row = 0; row < region.rows.count; ++row) scratch.pointers[row] = block.row(row);
    return {.pointers = scratch.pointers,
            .rows = region.rows.count,
            .segments = 1,
            .segment_depth = region.columns.count};
  }

 private:
  AxisGroup batch_;
  MatrixReader reader_;
  DType dtype_;
};

bool suits_inner_products(const Product& product) {
  constexpr int64_t least_depth = 32;
  const MatrixStack& right = product.right;
  if (product.output.rows.size() != 1) return false;
  return (right.rows.size() >= least_depth && right.rows.pitch() == pitch_of(right.dtype)) ||
         (!product.conjugate_right &&
          suits_column_dots(right.dtype, right.columns, right.rows, product));
}

/// Whether enough rows pass by each panel to pay for pairing its steps of depth.
bool suits_bf16_dots(const MatrixStack& left, const Product& product) {
  return !product.packed && left.dtype == DType::BF16 && product.right.dtype == DType::BF16 &&
         product.row.dtype == DType::BF16 && left.columns.size() % 2 == 0 &&
         left.rows.size() > 2 * TileKernel::rows && has_bf16_dots() &&
         product.output.columns.size() >= paired_tile_kernel().columns;
}

StepPointer choose_kernel(const MatrixStack& left, Product product) {
  if (!product.packed && product.output.columns.size() == 1)
    return prepare_inner_products(left, product);
  if (!product.packed && suits_inner_products(product))
    return prepare_inner_products_of_row(left, product);
  if (const auto bytes = as_byte_product(left, product)) return prepare_byte_matrices(left, *bytes);
  const int64_t shortest_side =
      std::min({left.rows.size(), left.columns.size(), product.output.columns.size()});
  if (product.row.engine == Engine::Blis && !product.packed && shortest_side >= least_blis_side &&
      Context::current().allows_locks() && is_blis_as_wide())
    return prepare_blis_product(left, product);
  product.pairs_depth = suits_bf16_dots(left, product);
  return prepare_tile_product(std::make_unique<MatrixRows>(left, left_dtype(product)), product);
}

}  // namespace

bool have_same_strides(const MatrixStack& one, const MatrixStack& other) {
  const auto match = [](const AxisGroup& first, const AxisGroup& second) {
    return first.is_linear() && second.is_linear() && first.pitch() == second.pitch();
  };
  return one.dtype == other.dtype && match(one.batch, other.batch) && match(one.rows, other.rows) &&
         match(one.columns, other.columns);
}

StepPointer prepare_matrix_product(const MatrixStack& left, const Product& product) {
  return choose_kernel(left, with_room_to_count(product, left.columns.size()));
}

}  // namespace tenon::kernels
