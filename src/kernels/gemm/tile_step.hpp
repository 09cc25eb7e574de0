// Drives the tile for bytes over a whole product.
#pragma once

#include "kernels/gemm/byte_product.hpp"
#include "kernels/gemm/driver.hpp"
#include "kernels/gemm/packed_bytes.hpp"

namespace tenon::kernels {

/// Shows the tile the rows of a left operand.
class LeftBytes {
 public:
  struct Request {
    const std::byte* data;
    int64_t batch;
    Range rows;
    DepthBlock depth;
    /// As u8.
    std::int32_t zero_point;
    /// Its tile has room for one more row than is asked for, of `Depth::most` operands.
    LeftScratch scratch;
  };

  LeftBytes(DType dtype, const ByteProduct& product)
      : dtype_(dtype), tile_(product.packed ? product.packed->tile() : byte_tile_kernel()) {}
  LeftBytes(const LeftBytes&) = delete;
  LeftBytes& operator=(const LeftBytes&) = delete;
  virtual ~LeftBytes() = default;

  DType dtype() const { return dtype_; }
  const ByteTileKernel& tile() const { return tile_; }
  virtual Depth depth() const = 0;
  /// Sets the pointers of the scratch, as `LeftRows` has them.
  virtual void gather(const Request& request) const = 0;

 protected:
  /// Whether the tile can read segments of that depth where they lie.
  bool suits_tile(int64_t depth) const {
    return dtype_ == tile_.operand && depth % byte_depth_granule == 0;
  }

  void stage(const ConstBlock& source, const Block& out, int64_t rows, int64_t columns) const {
    tile_.stage({source, rows, columns, dtype_ == DType::I8 ? sign_bit : std::uint8_t{0}}, out);
  }

  static void point_at(const std::byte** pointers, ConstBlock rows, int64_t count) {
    std::generate_n(pointers, count, [&, row = 0]() mutable { return rows.row(row++); });
  }

 private:
  DType dtype_;
  ByteTileKernel tile_;
};

StepPointer prepare_byte_tiles(std::unique_ptr<LeftBytes> left, const ByteProduct& product);

}  // namespace tenon::kernels
