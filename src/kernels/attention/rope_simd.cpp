// The row kernels of RoPE.
#include "kernels/attention/rope.hpp"

#include "kernels/instantiate.hpp"
#include "kernels/simd/lanes_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

template <class T>
void turn_halves(const TokenTurn& turn) {
  const hn::ScalableTag<T> tag;
  constexpr int64_t lanes = hn::MaxLanes(tag);
  for (int64_t at = 0; at < turn.pairs; at += lanes) {
    const int64_t count = std::min(lanes, turn.pairs - at);
    const auto cosine = load_first(tag, reinterpret_cast<const T*>(turn.cosines) + at, count);
    const auto sine = load_first(tag, reinterpret_cast<const T*>(turn.sines) + at, count);
    for (int64_t head = 0; head < turn.count; ++head) {
      T* first = turn.heads.row_as<T>(head) + at;
      T* second = first + turn.pairs;
      const auto real = load_first(tag, first, count);
      const auto imaginary = load_first(tag, second, count);
      store_first(hn::NegMulAdd(imaginary, sine, real * cosine), tag, first, count);
      store_first(hn::MulAdd(real, sine, imaginary * cosine), tag, second, count);
    }
  }
}

template <class T>
void turn_neighbours(const TokenTurn& turn) {
  const hn::ScalableTag<T> tag;
  constexpr int64_t lanes = hn::MaxLanes(tag);
  for (int64_t at = 0; at < turn.pairs; at += lanes / 2) {
    const int64_t count = std::min(lanes / 2, turn.pairs - at);
    const auto cosine = load_first(tag, reinterpret_cast<const T*>(turn.cosines) + at, count);
    const auto sine = load_first(tag, reinterpret_cast<const T*>(turn.sines) + at, count);
    const auto straight = hn::InterleaveWholeLower(tag, cosine, cosine);
    const auto crossed = hn::InterleaveWholeLower(tag, hn::Neg(sine), sine);
    for (int64_t head = 0; head < turn.count; ++head) {
      T* pairs = turn.heads.row_as<T>(head) + (2 * at);
      const auto x = load_first(tag, pairs, 2 * count);
      store_first(hn::MulAdd(hn::Reverse2(tag, x), crossed, x * straight), tag, pairs, 2 * count);
    }
  }
}

TurnKernel turn_kernel(DType dtype, bool is_interleaved) {
  return kernel_for<TurnKernel, Op::RotaryEmbedding, wide_floats>(widened(dtype), [&]<class T>() {
    return is_interleaved ? turn_neighbours<T> : turn_halves<T>;
  });
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(turn_kernel, (DType dtype, bool is_interleaved), (dtype, is_interleaved))
