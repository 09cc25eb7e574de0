#include "kernels/conv/pixel_output.hpp"

#include "kernels/conv/im2col.hpp"

namespace tenon::kernels {

PixelOutput::PixelOutput(const Product& product) : output_(image_matrices(product.output, 1)) {
  auto [row, terms, rest, int8, conjugation] = gemm_of(product, 1);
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
  constexpr int64_t most_elements = 1 << 15;
  const Range& channels = region.columns;
  const int64_t most = divide_up(most_elements, channels.count);
  for (int64_t first = region.rows.first; first < region.rows.end(); first += most) {
    const Range pixels = piece(first, most, region.rows.end());
    const Block stored = Block{frame.outputs[0] + output_.rows.offset(first), output_.rows.pitch(),
                               pitch_of(output_.dtype)}
                             .from(0, channels.first);
    TileScope scope;
    const bool is_wide = output_.dtype == DType::F32;
    const Block wide =
        is_wide ? stored : take_block(scope, DType::F32, pixels.count, channels.count);
    if (!is_wide) widen_(stored, wide, pixels.count, channels.count);
    tail_({frame, 0, {pixels, channels}}, wide);
    if (!is_wide) narrow_(wide, stored, pixels.count, channels.count);
  }
}

}  // namespace tenon::kernels
