// The row kernels of rotary embedding.
#include "kernels/attention/rotary.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attention/rotary_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/stored_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

void turn_halves(const TokenTurn& turn) {
  const Floats tag;
  for (int64_t at = 0; at < turn.pairs; at += float_lanes) {
    const int64_t count = std::min(float_lanes, turn.pairs - at);
    const FloatVector cosine = hn::LoadN(tag, turn.cosines + at, count);
    const FloatVector sine = hn::LoadN(tag, turn.sines + at, count);
    for (int64_t head = 0; head < turn.count; ++head) {
      float* first = turn.heads.row_as<float>(head) + at;
      float* second = first + turn.pairs;
      const FloatVector real = hn::LoadN(tag, first, count);
      const FloatVector imaginary = hn::LoadN(tag, second, count);
      hn::StoreN(hn::NegMulAdd(imaginary, sine, real * cosine), tag, first, count);
      hn::StoreN(hn::MulAdd(real, sine, imaginary * cosine), tag, second, count);
    }
  }
}

void turn_neighbours(const TokenTurn& turn) {
  const Floats tag;
  for (int64_t at = 0; at < turn.pairs; at += float_lanes / 2) {
    const int64_t count = std::min(float_lanes / 2, turn.pairs - at);
    const FloatVector cosine = hn::LoadN(tag, turn.cosines + at, count);
    const FloatVector sine = hn::LoadN(tag, turn.sines + at, count);
    const FloatVector straight = hn::InterleaveWholeLower(tag, cosine, cosine);
    const FloatVector crossed = hn::InterleaveWholeLower(tag, hn::Neg(sine), sine);
    for (int64_t head = 0; head < turn.count; ++head) {
      float* pairs = turn.heads.row_as<float>(head) + (2 * at);
      const FloatVector x = hn::LoadN(tag, pairs, 2 * count);
      hn::StoreN(hn::MulAdd(hn::Reverse2(tag, x), crossed, x * straight), tag, pairs, 2 * count);
    }
  }
}

TurnKernel find_turn_kernel(bool is_interleaved) {
  return is_interleaved ? turn_neighbours : turn_halves;
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels {

HWY_EXPORT(find_turn_kernel);

TurnKernel turn_kernel(bool is_interleaved) {
  return HWY_DYNAMIC_DISPATCH(find_turn_kernel)(is_interleaved);
}

}  // namespace tenon::kernels
#endif
