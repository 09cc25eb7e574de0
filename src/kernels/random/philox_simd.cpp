#include "kernels/random/philox.hpp"

#include "kernels/simd/position_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

// A 32-bit word is the low half of a 64-bit lane. The high half is never read, so it may hold
// anything, and a product needs no shuffle.
using D = hn::ScalableTag<std::uint64_t>;
using V = hn::Vec<D>;
using Words = hn::ScalableTag<std::uint32_t>;

constexpr int rounds = 10;
constexpr std::uint32_t first_multiplier = 0xD251'1F53;
constexpr std::uint32_t second_multiplier = 0xCD9E'8D57;
constexpr std::uint64_t first_key_step = 0x9E37'79B9;
constexpr std::uint64_t second_key_step = 0xBB67'AE85;

HWY_INLINE V multiply(V word, std::uint32_t multiplier) {
  return hn::MulEven(hn::BitCast(Words(), word), hn::Set(Words(), multiplier));
}

HWY_INLINE V join(V low, V high) {
  const auto shifted = hn::BitCast(Words(), hn::ShiftLeft<32>(high));
  return hn::BitCast(D(), hn::OddEven(shifted, hn::BitCast(Words(), low)));
}

void philox(PhiloxState state, std::int64_t count, std::byte* out) {
  constexpr std::int64_t lanes = lanes_of<std::uint64_t>;
  static_assert(lanes * philox_block_bytes <= philox_slack_bytes);
  for (std::int64_t block = 0; block < count; block += lanes) {
    const V position = hn::Iota(D(), 0) + splat<V>(state.position + block);
    std::array words{position, hn::ShiftRight<32>(position), splat<V>(state.stream),
                     splat<V>(state.stream >> 32)};
    HWY_UNROLL(10)
    for (int round = 0; round < rounds; ++round) {
      const V first_key = splat<V>(state.key + (round * first_key_step));
      const V second_key = splat<V>((state.key >> 32) + (round * second_key_step));
      const V first = multiply(words[0], first_multiplier);
      const V second = multiply(words[2], second_multiplier);
      words = {hn::Xor3(words[1], first_key, hn::ShiftRight<32>(second)), second,
               hn::Xor3(words[3], second_key, hn::ShiftRight<32>(first)), first};
    }
    hn::StoreInterleaved2(join(words[0], words[1]), join(words[2], words[3]), D(),
                          reinterpret_cast<std::uint64_t*>(out + (block * philox_block_bytes)));
  }
}

PhiloxKernel philox_kernel() {
  return philox;
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(philox_kernel, (), ())
