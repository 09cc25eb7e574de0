#include "kernels/quantize/weight_only.hpp"

#include <cstring>

#include "core/integer_math.hpp"
#include "core/memory/tile_scope.hpp"
#include "core/parallel/stop.hpp"
#include "kernels/gemm/microkernel.hpp"
#include "kernels/quantize/dequantize.hpp"

namespace tenon::kernels {
namespace {

using PackedPointer = std::shared_ptr<const PackedCodes>;

Block take_floats(TileScope& scope, int64_t rows, int64_t columns) {
  return dense_block(scope.take(rows * columns * sizeof(float)), DType::F32, columns);
}

/// Decodes the matrix a tile at a time, and passes the left rows by that with the f32 tile kernel.
class TiledStep : public WeightOnlyStep {
 public:
  /// A tile is at most that many panels of the kernel wide.
  TiledStep(const WeightOnlyProduct& product, int64_t tile_depth, int64_t panels)
      : WeightOnlyStep(product), tile_depth_(tile_depth), tile_width_(panels * kernel_.columns) {}

 private:
  /// The rows of `region` are steps of depth.
  virtual void decode(const Frame& frame, const Region& region, const Block& tile) const = 0;

  void sum(const Frame& frame, const Region& region, const Block& sums) const override {
    TileScope scope;
    const auto& [rows, columns] = region;
    if (depth() == 0) std::memset(sums.data, 0, rows.count * sums.row_pitch);
    const Block left_tile = take_floats(scope, rows.count, tile_depth_);
    const Block tile = take_floats(scope, tile_depth_, tile_width_);
    auto** pointers = scope.take_array<const std::byte*>(rows.count);
    for (int64_t done = 0; done < depth(); done += tile_depth_) {
      detail::check_stop();
      const Range steps = piece(done, tile_depth_, depth());
      const ConstBlock block = left().read(frame.inputs[0], {rows, steps}, left_tile);
      for (int64_t row = 0; row < rows.count; ++row) pointers[row] = block.row(row);
      for (int64_t column = 0; column < columns.count; column += tile_width_) {
        const Range part = piece(columns.first + column, tile_width_, columns.end());
        decode(frame, {steps, part}, tile);
        const Block own = sums.from(0, column);
        multiply({.left = {pointers, rows.count, 1, steps.count},
                  .panel = tile,
                  .addend = done == 0 ? Block{} : own,
                  .out = own,
                  .columns = part.count});
      }
    }
  }

  /// `whole` may be wider than a panel.
  void multiply(const MicrokernelArgs& whole) const {
    MicrokernelArgs strip = whole;
    for (int64_t column = 0; column < whole.columns; column += kernel_.columns) {
      strip.panel = whole.panel.from(0, column);
      strip.addend = whole.addend.from(0, column);
      strip.out = whole.out.from(0, column);
      strip.columns = std::min(kernel_.columns, whole.columns - column);
      kernel_.multiply(strip);
    }
  }

  TileKernel kernel_ = tile_kernel(Op::DotGeneral, DType::F32);
  int64_t tile_depth_;
  int64_t tile_width_;
};

/// Its tiles are long in the direction in which the codes lie.
class UnpackedStep : public TiledStep {
 public:
  UnpackedStep(const WeightOnlyProduct& product, const QuantizedLayout& matrix, bool by_rows)
      : TiledStep(product, by_rows ? 128 : 512, by_rows ? 7 : 1),
        by_rows_(by_rows),
        line_size_(matrix.codes.shape[by_rows ? 1 : 0]) {
    if (depth() != 0) dequantizer_.emplace(by_rows ? matrix : matrix.permuted({1, 0}), DType::F32);
  }

 private:
  void decode(const Frame& frame, const Region& region, const Block& tile) const override {
    // Stale lanes could be subnormal, which is slow.
    if (region.columns.count % 16 != 0)
      std::memset(tile.data, 0, region.rows.count * tile.row_pitch);
    if (by_rows_) {
      decode_lines(frame, region, tile);
      return;
    }
    TileScope scope;
    constexpr int64_t band = 16;
    const Block lines = take_floats(scope, band, region.rows.count);
    for (int64_t column = 0; column < region.columns.count; column += band) {
      const Range part = piece(region.columns.first + column, band, region.columns.end());
      decode_lines(frame, {part, region.rows}, lines);
      transpose_(lines.transposed(), tile.from(0, column), region.rows.count, part.count);
    }
  }

  void decode_lines(const Frame& frame, const Region& region, const Block& lines) const {
    const QuantizedData data = QuantizedData::of(parts(frame));
    for (int64_t line = 0; line < region.rows.count; ++line) {
      const int64_t first = ((region.rows.first + line) * line_size_) + region.columns.first;
      dequantizer_.value()(data, {first, region.columns.count}, lines.row(line));
    }
  }

  bool by_rows_;
  int64_t line_size_;
  std::optional<Dequantizer> dequantizer_;
  BlockCopy transpose_ = block_copy(sizeof(float));
};

class PanelStep : public TiledStep {
 public:
  PanelStep(const WeightOnlyProduct& product, PackedPointer matrix)
      : TiledStep(product, std::max<int64_t>(matrix->format().block, 128), 1),
        matrix_(std::move(matrix)) {}

 private:
  void decode(const Frame& /*frame*/, const Region& region, const Block& tile) const override {
    std::get<FloatCodeKernels>(matrix_->kernels())
        .decode(matrix_->groups(region.columns, region.rows.first),
                divide_up(region.rows.count, matrix_->format().block), tile);
  }

  PackedPointer matrix_;
};

/// For one row, which meets the codes in registers.
class RowStep : public WeightOnlyStep {
 public:
  RowStep(const WeightOnlyProduct& product, PackedPointer matrix)
      : WeightOnlyStep(product), matrix_(std::move(matrix)) {}

  std::size_t workspace_bytes() const override { return padded_depth() * sizeof(float); }

 private:
  int64_t padded_depth() const { return matrix_->format().blocks * matrix_->format().block; }

  void prepare_left(const Frame& frame) const override {
    load_padded(frame, 0, {0, padded_depth()}, reinterpret_cast<float*>(frame.workspace));
  }

  void sum(const Frame& frame, const Region& region, const Block& sums) const override {
    std::get<FloatCodeKernels>(matrix_->kernels())
        .multiply_row(matrix_->groups(region.columns),
                      reinterpret_cast<const float*>(frame.workspace), sums.row_as<float>(0));
  }

  PackedPointer matrix_;
};

/// Rounds the left operand to bytes in its workspace.
class IntegerStep : public WeightOnlyStep {
 public:
  IntegerStep(const WeightOnlyProduct& product, PackedPointer matrix)
      : WeightOnlyStep(product),
        matrix_(std::move(matrix)),
        format_(matrix_->format()),
        kernels_(std::get<IntegerCodeKernels>(matrix_->kernels())),
        blocks_(checked_multiply(rows(), format_.blocks)) {}

  std::size_t workspace_bytes() const override {
    return checked_multiply(blocks_, format_.block + int64_t{sizeof(RoundedBlock)});
  }

 private:
  static constexpr int64_t chunk = 2048;

  RoundedRows rounded(const Frame& frame) const {
    return {reinterpret_cast<std::int8_t*>(frame.workspace),
            reinterpret_cast<RoundedBlock*>(frame.workspace + (blocks_ * format_.block))};
  }

  void prepare_left(const Frame& frame) const override {
    const int64_t padded = format_.blocks * format_.block;
    frame.threads.run_ranges(rows(), divide_up(8 * chunk, padded), [&](int64_t first, int64_t end) {
      TileScope scope;
      auto* values = scope.take_array<float>(chunk);
      for (int64_t row = first; row < end; ++row) {
        for (int64_t done = 0; done < padded; done += chunk) {
          const Range part = piece(done, chunk, padded);
          load_padded(frame, row, part, values);
          kernels_.round(format_, values, part.count / format_.block,
                         rounded(frame).from(format_, row, done / format_.block));
        }
      }
    });
  }

  void sum(const Frame& frame, const Region& region, const Block& sums) const override {
    kernels_.multiply(matrix_->groups(region.columns),
                      rounded(frame).from(format_, region.rows.first), region.rows.count, sums);
  }

  PackedPointer matrix_;
  RecordFormat format_;
  IntegerCodeKernels kernels_;
  /// Of all the rows.
  int64_t blocks_;
};

}  // namespace

StepPointer prepare_weight_only(const WeightOnlyProduct& product, const QuantizedLayout& matrix) {
  return std::make_unique<UnpackedStep>(product, matrix, matrix.codes.memory_order()[0] == 0);
}

StepPointer prepare_weight_only(const WeightOnlyProduct& product, PackedPointer matrix) {
  if (std::holds_alternative<IntegerCodeKernels>(matrix->kernels()))
    return std::make_unique<IntegerStep>(product, std::move(matrix));
  if (product.left.shape.numel() == product.left.shape.back())
    return std::make_unique<RowStep>(product, std::move(matrix));
  return std::make_unique<PanelStep>(product, std::move(matrix));
}

}  // namespace tenon::kernels
