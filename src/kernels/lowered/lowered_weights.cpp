// The right operand of a lowered product: the usual panels of bf16 or int8, the latter with scales.
#include <cstring>

#include "kernels/conv/im2col.hpp"
#include "kernels/lowered/lowered.hpp"

namespace tenon::kernels {
namespace {

class LoweredPanels : public PackedWeights, public RightOperand {
 public:
  LoweredPanels(const LoweredFormat& format, const LoweredMatrix& matrix, ThreadPool& threads)
      : RightOperand(format.config, matrix.layout.dtype),
        format_(format),
        segments_(matrix.layout.shape[0] / format.segment),
        panels_(format.is_int8() ? int8_gemm_config() : format.config, as_matrix(matrix.layout),
                format.segment, matrix.data, threads) {
    if (format.is_int8()) keep_scales(matrix);
  }

  StepPointer prepare(const Product& product) const override {
    return prepare_gemm(lowered_rows(format_, product), {shared_from_this(), this},
                        product.window.empty() ? product.gemm(&as_matrix) : gemm_of(product, 1));
  }

  Panel panel(const Request& request, TileScope& scope) const override {
    Panel panel = panels_.panel(request, scope);
    if (format_.is_int8()) {
      const ConstBlock scales = scales_at(request.columns.first, request.block.segments.first);
      panel.format = std::construct_at(scope.take_array<PanelScales>(1),
                                       PanelScales{scales, scales.from(0, config().nr)});
    }
    return panel;
  }
  double traffic() const override { return panels_.traffic(); }
  bool is_streamed(int64_t rows) const override { return panels_.is_streamed(rows); }

 private:
  /// For each panel and segment, the scales and then the sums of the codes.
  Block scales_at(int64_t column, int64_t segment) const {
    return dense_block(scales_.data(), DType::F32, 2 * config().nr)
        .from((column / config().nr * segments_) + segment, 0);
  }

  void keep_scales(const LoweredMatrix& matrix) {
    const int64_t columns = matrix.layout.shape[1];
    const int64_t nr = config().nr;
    const std::size_t bytes = dense_bytes(DType::F32, {2, segments_, round_up(columns, nr)});
    scales_ = WeightMemory(bytes);
    std::memset(scales_.data(), 0, bytes);
    for (int64_t segment = 0; segment < segments_; ++segment) {
      for (int64_t column = 0; column < columns; column += nr) {
        const int64_t first = (segment * columns) + column;
        const int64_t count = std::min(nr, columns - column);
        auto* out = scales_at(column, segment).row_as<float>(0);
        std::copy_n(matrix.scales + first, count, out);
        std::copy_n(matrix.code_sums + first, count, out + nr);
      }
    }
  }

  LoweredFormat format_;
  /// Of all the taps.
  int64_t segments_;
  PackedPanels panels_;
  WeightMemory scales_;
};

}  // namespace

std::optional<LoweredFormat> LoweredFormat::of(DType dtype, int64_t channels) {
  if (dtype == DType::BF16) {
    if (!has_bf16_dots()) return std::nullopt;
    GemmConfig config = bf16_gemm_config();
    config.kc *= 2;
    config.kc_granule = config.kr;
    const int64_t segment = even_block(channels, config.kc, config.kr);
    return LoweredFormat{config, segment, divide_up(channels, segment)};
  }
  const std::optional<ScaledInt8Kernels> kernels = scaled_int8_kernels();
  if (!kernels) return std::nullopt;
  const int64_t segment =
      even_block(channels, ScaledInt8Kernels::longest_segment, ScaledInt8Kernels::granule);
  return LoweredFormat{kernels->config, segment, divide_up(channels, segment),
                       kernels->quantize_rows};
}

std::shared_ptr<const PackedWeights> lowered_weights(const LoweredFormat& format,
                                                     const LoweredMatrix& matrix,
                                                     ThreadPool& threads) {
  return std::make_shared<LoweredPanels>(format, matrix, threads);
}

}  // namespace tenon::kernels
