#include "kernels/conv/pixel_output.hpp"

#include "kernels/conv/im2col.hpp"

namespace tenon::kernels {

PixelOutput::PixelOutput(const Product& product) : output_(image_matrices(product.output, 1)) {
  auto [row, terms, rest, int8, conjugation] =
      product.gemm([](const Layout& layout) { return image_matrices(layout, 1); });
  if (rest.term() && terms[*rest.term()].rows.is_uniform())
    bias_.emplace(terms, *rest.take_term(), DType::F32);
  residual_ = rest.take_term();
  clamp_ = rest.take_clamp();
  tail_ = {rest, terms, DType::F32};
}

PixelEpilogue PixelOutput::epilogue(const Frame& frame, TileScope& scope) const {
  const GemmTask first_pixel{frame, 0, {{0, 1}, {0, output_.columns.size()}}};
  return {bias_ ? bias_->read(first_pixel, scope).row_as<const float>(0) : nullptr,
          residual_ ? frame.inputs[*residual_] : nullptr, clamp_ ? &*clamp_ : nullptr,
          frame.outputs[0]};
}

void PixelOutput::run_tail(const Frame& frame, const Region& region) const {
  const auto& [pixels, channels] = region;
  const Block stored = Block{frame.outputs[0] + output_.rows.offset(pixels.first),
                             output_.rows.pitch(), pitch_of(output_.dtype)}
                           .from(0, channels.first);
  if (output_.dtype == DType::F32) return tail_({frame, 0, region}, stored);
  TileScope scope;
  const Block wide = take_block(scope, DType::F32, pixels.count, channels.count);
  widen_(stored, wide, pixels.count, channels.count);
  tail_({frame, 0, region}, wide);
  narrow_(wide, stored, pixels.count, channels.count);
}

}  // namespace tenon::kernels
