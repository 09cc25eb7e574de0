// Products of matrices of bytes.
#include "core/memory/tile_scope.hpp"
#include "kernels/gemm/tile_step.hpp"

namespace tenon::kernels {
namespace {

class MatrixBytes : public LeftBytes {
 public:
  MatrixBytes(const MatrixStack& matrix, const ByteProduct& product)
      : LeftBytes(matrix.dtype, product),
        batch_(matrix.batch),
        reader_(matrix.reader(matrix.dtype)) {}

  Depth depth() const override { return {1, reader_.columns().size()}; }

  void gather(const Request& request) const override {
    const Region region{request.rows, request.depth.within};
    const int64_t rows = region.rows.count;
    const int64_t depth = region.columns.count;
    const std::byte* matrix = request.data + batch_.offset(request.batch);
    const Block staged = dense_block(request.scratch.tile, tile().operand, request.depth.padded());
    if (suits_tile(depth)) {
      point_at(request.scratch.pointers, reader_.read(matrix, region, staged), rows);
      return;
    }
    TileScope scope;
    const Block bytes = dense_block(scope.take(rows * depth), dtype(), depth);
    stage(reader_.read(matrix, region, bytes), staged, rows, depth);
    point_at(request.scratch.pointers, staged, rows);
  }

 private:
  AxisGroup batch_;
  MatrixReader reader_;
};

}  // namespace

std::optional<ByteProduct> as_byte_product(const MatrixStack& left, const Product& product) {
  const bool has_factors = product.alpha.to<double>() != 1 || product.beta.to<double>() != 1;
  if (!is_byte(left.dtype) || !is_byte(product.right.dtype) || product.packed || has_factors ||
      product.output.dtype != DType::I32 || (product.addend && !product.addend_is_output))
    return std::nullopt;
  ByteProduct bytes{.output = product.output, .right = {product.right, 1}};
  if (product.addend) bytes.residual = {*product.addend, ByteOperand::in_output};
  return bytes;
}

StepPointer prepare_byte_matrices(const MatrixStack& left, const ByteProduct& product) {
  return prepare_byte_tiles(std::make_unique<MatrixBytes>(left, product), product);
}

}  // namespace tenon::kernels
