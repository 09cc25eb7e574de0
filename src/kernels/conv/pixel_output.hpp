// The epilogue of the kernels that sum a vector of channels for a few pixels, in NHWC.
#pragma once

#include "kernels/conv/bands.hpp"

namespace tenon::kernels {

/// What is done in registers. Each pointer is at channel 0 of the first pixel.
struct PixelEpilogue {
  const float* bias;
  const std::byte* residual;
  const ClampBounds* clamp;
  std::byte* out;

  /// The same, that many bytes further on in the output.
  PixelEpilogue after(int64_t bytes) const {
    return {bias, residual != nullptr ? residual + bytes : nullptr, clamp, out + bytes};
  }
};

class PixelOutput {
 public:
  /// All terms but a bias lie as the output does.
  explicit PixelOutput(const Product& product);

  /// The output, as one matrix.
  const MatrixStack& matrix() const { return output_; }
  /// At the first pixel.
  PixelEpilogue epilogue(const Frame& frame, TileScope& scope) const;
  bool has_tail() const { return !tail_.is_empty(); }
  /// Does the rest, for pixels that lie evenly.
  void run_tail(const Frame& frame, const Region& region) const;

 private:
  MatrixStack output_;
  std::optional<TermReader> bias_;
  std::optional<std::size_t> residual_;
  std::optional<ClampBounds> clamp_;
  EpilogueTail tail_;
  Transfer widen_{output_.dtype, DType::F32};
  Transfer narrow_{DType::F32, output_.dtype};
};

}  // namespace tenon::kernels
