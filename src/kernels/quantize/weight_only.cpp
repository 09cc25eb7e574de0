// Quantized weights as the right operand of the GEMM driver. For many rows it decodes a panel at a
// time into f32. One row, or rows that are rounded to int8, meet packed codes in registers.
#include <cstring>

#include "kernels/quantize/dequantize.hpp"
#include "kernels/quantize/packed_codes.hpp"

namespace tenon::kernels {
namespace {

GemmConfig decoding_config(int64_t kc) {
  GemmConfig config = plain_gemm_config(Op::DotGeneral, DType::F32);
  config.name = "dequantized_f32";
  config.kc = kc;
  return config;
}

/// Its panels are long in the direction in which the codes lie.
class DequantizedPanels : public RightOperand {
 public:
  DequantizedPanels(const QuantizedLayout& matrix, bool by_rows)
      : RightOperand(config_of(by_rows), matrix.codes.dtype),
        by_rows_(by_rows),
        line_size_(matrix.codes.shape[by_rows ? 1 : 0]),
        parts_(matrix.zero_points ? 3 : 2) {
    if (matrix.codes.shape[0] != 0)
      dequantizer_.emplace(by_rows ? matrix : matrix.permuted({1, 0}), DType::F32);
  }

  double traffic() const override { return 16; }

  Panel panel(const Request& request, TileScope& scope) const override {
    const QuantizedData data = QuantizedData::of(request.task.frame.inputs.subspan(1, parts_));
    const Range& steps = request.block.steps;
    const Range& columns = request.columns;
    // Rows that are not a power of two apart fall in all sets of the cache.
    const Block tile = take_block(scope, DType::F32, steps.count,
                                  round_up(columns.count, band) + (by_rows_ ? band : 0));
    // Stale lanes could be subnormal, which is slow.
    if (columns.count % band != 0) std::memset(tile.data, 0, steps.count * tile.row_pitch);
    if (by_rows_) {
      decode_lines(data, {steps, columns}, tile);
      return {tile};
    }
    const Block lines = take_block(scope, DType::F32, band, steps.count);
    for (int64_t column = 0; column < columns.count; column += band) {
      const Range part = piece(columns.first + column, band, columns.end());
      decode_lines(data, {part, steps}, lines);
      transpose_(lines.transposed(), tile.from(0, column), steps.count, part.count);
    }
    return {tile};
  }

 private:
  static constexpr int64_t band = 16;

  static GemmConfig config_of(bool by_rows) {
    GemmConfig config = decoding_config(by_rows ? 128 : 512);
    config.panels_together = by_rows ? 8 : 1;
    config.nc = std::max(config.nc, config.panels_together * config.nr);
    return config;
  }

  void decode_lines(const QuantizedData& data, const Region& region, const Block& lines) const {
    for (int64_t line = 0; line < region.rows.count; ++line) {
      const int64_t first = ((region.rows.first + line) * line_size_) + region.columns.first;
      dequantizer_.value()(data, {first, region.columns.count}, lines.row(line));
    }
  }

  bool by_rows_;
  int64_t line_size_;
  std::size_t parts_;
  std::optional<Dequantizer> dequantizer_;
  BlockCopy transpose_ = block_copy(sizeof(float));
};

class DecodedPanels : public RightOperand {
 public:
  explicit DecodedPanels(const PackedCodes& codes)
      : RightOperand(config_of(codes.format()), DType::U8), codes_(codes) {}

  double traffic() const override { return 6; }

  Panel panel(const Request& request, TileScope& scope) const override {
    const Range& steps = request.block.steps;
    const int64_t block = codes_.format().block;
    const Block tile = take_block(scope, DType::F32, round_up(steps.count, block), config().nr);
    std::get<FloatCodeKernels>(codes_.kernels())
        .decode(codes_.groups(request.columns, steps.first), divide_up(steps.count, block), tile);
    return {tile};
  }

 private:
  static GemmConfig config_of(const RecordFormat& format) {
    GemmConfig config = decoding_config(std::max<int64_t>(format.block, 128));
    config.kc_granule = format.block;
    return config;
  }

  const PackedCodes& codes_;
};

/// For microkernels that take the whole depth and any number of columns, in long runs of memory.
class CodeRecords : public RightOperand {
 public:
  CodeRecords(const PackedCodes& codes, int64_t rows)
      : RightOperand(config_of(codes, rows), DType::U8), codes_(codes) {}

  double traffic() const override { return codes_.format().bits / 8.0; }

  Panel panel(const Request& request, TileScope& /*scope*/) const override {
    return {.block = {codes_.groups(request.columns).records}, .format = &codes_};
  }

 private:
  static GemmConfig config_of(const PackedCodes& codes, int64_t rows) {
    const RecordFormat& format = codes.format();
    const bool rounds = std::holds_alternative<IntegerCodeKernels>(codes.kernels());
    // Memory delivers more to the four runs that one row reads at once.
    const int64_t nr = 4 * format.lanes;
    const int64_t nc = std::clamp<int64_t>(round_up(192 * 256 / rows, nr), 256, 4096);
    return {.name = rounds ? "codes_int8" : "codes_f32",
            .left = DType::F32,
            .nr = nr,
            .granule = format.lanes,
            .mr_granule = 12,
            .nc = nc,
            .kc = format.blocks * format.block,
            .kc_granule = format.block,
            .cost = rounds ? 0.5 : 3,
            .fuses = GemmConfig::Fuses::Nothing,
            .panels_together = nc / nr + 1,
            .takes_many_panels = true,
            .microkernel = rounds ? multiply_rounded : multiply_row};
  }

  static Groups groups_of(const MicrokernelArgs& args) {
    const RecordFormat& format = static_cast<const PackedCodes*>(args.format)->format();
    return {format, args.panel.data, args.columns / format.lanes};
  }
  template <class Kernels>
  static const Kernels& kernels_of(const MicrokernelArgs& args) {
    return std::get<Kernels>(static_cast<const PackedCodes*>(args.format)->kernels());
  }

  static void multiply_row(const MicrokernelArgs& args) {
    kernels_of<FloatCodeKernels>(args).multiply_row(
        groups_of(args), reinterpret_cast<const float*>(args.left.pointers[0]),
        args.out.row_as<float>(0));
  }
  static void multiply_rounded(const MicrokernelArgs& args) {
    kernels_of<IntegerCodeKernels>(args).multiply(
        groups_of(args), *reinterpret_cast<const RoundedRows*>(args.left.pointers[0]),
        args.left.rows, args.out);
  }

  const PackedCodes& codes_;
};

/// The left operand of `CodeRecords`, in whole blocks. Its one pointer leads to a row of f32, or to
/// `RoundedRows`.
class BlockedRows : public LeftOperand {
 public:
  BlockedRows(const GemmConfig& config, const PackedCodes& codes, const MatrixStack& matrix)
      : LeftOperand(config, matrix.dtype),
        format_(codes.format()),
        rounding_(std::get_if<IntegerCodeKernels>(&codes.kernels())),
        reader_(matrix.reader(DType::F32)),
        band_(even_block(matrix.rows.size(), std::max(config.mc, band_bytes / padded()),
                         config.mr_granule)) {}

  Depth depth(const GemmConfig& config) const override {
    return {config, 1, reader_.columns().size()};
  }
  bool copies() const override { return false; }
  int64_t band() const override { return band_; }
  std::size_t workspace_bytes() const override {
    if (rounding_ == nullptr) return padded() * sizeof(float);
    return checked_multiply(band_ * format_.blocks, format_.block + int64_t{sizeof(RoundedBlock)});
  }

  void prepare(const Frame& frame, const Range& rows) const override {
    if (rounding_ == nullptr)
      return load_padded(frame, 0, {0, padded()}, reinterpret_cast<float*>(frame.workspace));
    parallel_for(frame.threads, rows.count, Cost::of_bytes(padded() * sizeof(float)),
                 [&](Range own) {
                   TileScope scope;
                   auto* values = scope.take_array<float>(chunk);
                   for (int64_t row = own.first; row < own.end(); ++row) {
                     for (int64_t done = 0; done < padded(); done += chunk) {
                       const Range part = piece(done, chunk, padded());
                       load_padded(frame, rows.first + row, part, values);
                       rounding_->round(format_, values, part.count / format_.block,
                                        rounded(frame).from(format_, row, done / format_.block));
                     }
                   }
                 });
  }

  LeftRows gather(const GemmTask& task, const DepthBlock& block, std::int32_t /*zero_point*/,
                  TileScope& scope) const override {
    const void* first = task.frame.workspace;
    if (rounding_ != nullptr) {
      first = std::construct_at(scope.take_array<RoundedRows>(1),
                                rounded(task.frame).from(format_, task.region.rows.first % band_));
    }
    LeftRows rows = rows_of({static_cast<const std::byte*>(first)}, 1, block.steps.count, scope);
    rows.rows = task.region.rows.count;
    return rows;
  }

 private:
  static constexpr int64_t chunk = 2048;
  static constexpr int64_t band_bytes = 1 << 20;

  int64_t padded() const { return format_.blocks * format_.block; }
  RoundedRows rounded(const Frame& frame) const {
    return {reinterpret_cast<std::int8_t*>(frame.workspace),
            reinterpret_cast<RoundedBlock*>(frame.workspace + (band_ * padded()))};
  }

  /// Some columns of a row, with zeros past the last.
  void load_padded(const Frame& frame, int64_t row, const Range& columns, float* values) const {
    const Range present = piece(columns.first, columns.count, reader_.columns().size());
    reader_.load(frame.inputs[0], {{row, 1}, present},
                 dense_block(reinterpret_cast<std::byte*>(values), DType::F32, present.count));
    std::fill(values + present.count, values + columns.count, 0.0F);
  }

  RecordFormat format_;
  const IntegerCodeKernels* rounding_;
  MatrixReader reader_;
  int64_t band_;
};

StepPointer prepare_decoding(const Product& product,
                             const std::shared_ptr<const RightOperand>& right) {
  return prepare_gemm(matrix_rows(right->config(), as_matrix(product.inputs[0])), right,
                      product.gemm(&as_matrix));
}

}  // namespace

StepPointer prepare_weight_only(const Product& product, const QuantizedLayout& matrix) {
  return prepare_decoding(
      product, std::make_shared<DequantizedPanels>(matrix, matrix.codes.memory_order()[0] == 0));
}

StepPointer PackedCodes::prepare(const Product& product) const {
  const MatrixStack left = as_matrix(product.inputs[0]);
  if (left.rows.size() != 1 && std::holds_alternative<FloatCodeKernels>(kernels_))
    return prepare_decoding(product, std::make_shared<DecodedPanels>(*this));
  const auto right = std::make_shared<CodeRecords>(*this, left.rows.size());
  return prepare_gemm(std::make_unique<BlockedRows>(right->config(), *this, left), right,
                      product.gemm(&as_matrix));
}

}  // namespace tenon::kernels
