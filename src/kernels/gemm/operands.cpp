#include "kernels/gemm/operands.hpp"

namespace tenon::kernels {
namespace {

/// Up to this many rows, copying a panel does not pay.
constexpr int64_t few_rows = 2 * GemmConfig::mr;

class MatrixRows : public LeftOperand {
 public:
  MatrixRows(const GemmConfig& config, const MatrixStack& matrices)
      : LeftOperand(config, matrices.dtype),
        batch_(matrices.batch),
        read_(config.is_int8() ? matrices.dtype : config.left),
        reader_(matrices.reader(read_)) {}

  Depth depth(const GemmConfig& config) const override {
    return {config, 1, reader_.columns().size()};
  }
  bool copies() const override { return !reader_.is_direct() || read_ != packer().dtype(); }

  LeftRows gather(const GemmTask& task, const DepthBlock& block, std::int32_t /*zero_point*/,
                  TileScope& scope) const override {
    const Range& rows = task.region.rows;
    const int64_t depth = block.steps.count;
    ConstBlock found =
        reader_.read(task.frame.inputs[0] + batch_.offset(task.batch), {rows, block.steps},
                     take_block(scope, read_, rows.count, depth));
    if (read_ != packer().dtype() || depth != block.padded.count) {
      const Block packed = take_block(scope, packer().dtype(), rows.count, block.padded.count);
      packer()(found, packed, rows.count, depth);
      found = packed;
    }
    return rows_of(found, rows.count, depth, scope);
  }

 private:
  AxisGroup batch_;
  DType read_;
  MatrixReader reader_;
};

class MatrixPanels : public RightOperand {
 public:
  MatrixPanels(const GemmConfig& config, const MatrixStack& matrices, Conjugation conjugation)
      : RightOperand(config, matrices.dtype),
        batch_(matrices.batch),
        packer_(config, matrices, config.right, conjugation) {
    if (config.widening_microkernel != nullptr && matrices.dtype == config.packed &&
        matrices.columns.pitch() == pitch_of(matrices.dtype))
      halves_.emplace(config, matrices, config.packed);
  }

  double traffic() const override { return 2 * static_cast<double>(itemsize(stored())); }

  Panel panel(const Request& request, TileScope& scope) const override {
    const auto& [task, block, columns, column_sums, is_paired] = request;
    const PanelPacker::Source source{task.frame.inputs[1] + batch_.offset(task.batch), block,
                                     columns, column_sums};
    const int64_t rows = task.region.rows.count;
    if (halves_ && rows <= few_rows && columns.count == config().nr)
      return {halves_->read(source, rows, scope), {}, config().widening_microkernel};
    return {packer_.read(source, rows, scope)};
  }

 private:
  AxisGroup batch_;
  PanelPacker packer_;
  /// Set if the microkernel can widen the operand where it lies.
  std::optional<PanelPacker> halves_;
};

}  // namespace

LeftPacker::LeftPacker(const GemmConfig& config, DType stored)
    : dtype_(config.left),
      granule_(config.depth_granule),
      pack_(config.pack_left),
      is_copy_(stored == dtype_),
      transfer_(stored, pack_ != nullptr ? stored : dtype_) {
  if (config.is_int8() && (stored == DType::I8) != (dtype_ == DType::I8))
    offset_ = stored == DType::I8 ? sign_bit : -sign_bit;
}

void LeftPacker::operator()(const ConstBlock& source, const Block& out, int64_t rows,
                            int64_t columns) const {
  const bool is_contiguous = source.column_pitch == 1 || columns == 1;
  if (pack_ == nullptr || (is_copy_ && !is_contiguous))
    return transfer_(source, out, rows, columns);
  const std::uint8_t flip = offset_ != 0 ? sign_bit : 0;
  if (is_contiguous) return pack_({source, out, rows, columns, flip});
  TileScope scope;
  const Block bytes = take_block(scope, DType::U8, rows, columns);
  transfer_(source, bytes, rows, columns);
  pack_({bytes, out, rows, columns, flip});
}

void LeftPacker::fill(std::byte* elements, int64_t count, std::int32_t zero_point) const {
  if (dtype_ == DType::I16) {
    std::fill_n(reinterpret_cast<std::int16_t*>(elements), count, zero_point);
  } else {
    std::memset(elements, zero_point, count * itemsize(dtype_));
  }
}

std::unique_ptr<LeftOperand> matrix_rows(const GemmConfig& config, const MatrixStack& matrices) {
  return std::make_unique<MatrixRows>(config, matrices);
}

PanelPacker::PanelPacker(const GemmConfig& config, const MatrixStack& matrices, DType dtype,
                         Conjugation conjugation)
    : config_(config),
      dtype_(dtype),
      reader_(matrices.reader(config.is_int8() ? matrices.dtype : dtype)),
      flip_(matrices.dtype == DType::U8 ? sign_bit : 0),
      conjugation_(conjugation) {}

void PanelPacker::pack_segment(const Source& source, const Range& steps, const Block& panel) const {
  const Region region{steps, source.columns};
  const int64_t width = round_up(source.columns.count, config_.lanes);
  const auto load = [&](const Block& tile) {
    if (width != source.columns.count) std::memset(tile.data, 0, steps.count * tile.row_pitch);
    reader_.load(source.matrix, region, tile);
    return ConstBlock(tile);
  };
  if (config_.pack_right == nullptr) {
    load(panel);
    return;
  }
  TileScope scope;
  const Block tile = take_block(scope, dtype_, steps.count, width);
  config_.pack_right(
      {width == source.columns.count ? reader_.read(source.matrix, region, tile) : load(tile),
       panel, steps.count, width, flip_, source.column_sums, conjugation_});
}

void PanelPacker::pack(const Source& source, const Block& panel) const {
  const DepthBlock& block = source.block;
  if (block.steps.count == block.padded.count) return pack_segment(source, block.steps, panel);
  const int64_t rows = block.padded.count / block.segments.count / config_.kr;
  for (int64_t index = 0; index < block.segments.count; ++index) {
    pack_segment(source, {block.steps.first + (index * block.within.count), block.within.count},
                 panel.from(index * rows, 0));
  }
}

Block PanelPacker::pack(const Source& source, TileScope& scope) const {
  Block panel = config_.panel_at(nullptr, dtype_, source.columns.count);
  panel.data = scope.take(source.block.padded.count / config_.kr * panel.row_pitch);
  pack(source, panel);
  return panel;
}

ConstBlock PanelPacker::read(const Source& source, int64_t rows, TileScope& scope) const {
  const auto& [matrix, block, columns, column_sums] = source;
  if (rows > few_rows || config_.pack_right != nullptr || columns.count % config_.lanes != 0)
    return pack(source, scope);
  return reader_.read(matrix, {block.steps, columns},
                      take_block(scope, dtype_, block.steps.count, columns.count));
}

std::shared_ptr<const RightOperand> matrix_panels(GemmConfig config, const MatrixStack& matrices,
                                                  int64_t rows, Conjugation conjugation) {
  constexpr int64_t cached_bytes = 1 << 20;
  const int64_t row_bytes = matrices.columns.size() * pitch_of(matrices.dtype);
  if (!config.is_int8()) {
    // Copying a panel takes more rows to pay.
    config.mc *= 2;
    // Memory gives a few long rows at its full rate, and many short ones at half of that.
    if (rows <= few_rows && matrices.columns.pitch() == pitch_of(matrices.dtype) &&
        row_bytes >= 2048 && matrices.rows.size() * row_bytes > cached_bytes) {
      config.kc = 16;
      config.nc = 16384 / pitch_of(config.sum);
    }
  }
  return std::make_shared<MatrixPanels>(config, matrices, conjugation);
}

}  // namespace tenon::kernels
