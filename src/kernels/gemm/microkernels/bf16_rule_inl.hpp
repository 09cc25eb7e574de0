// The rule of the microkernel that takes pairs of bf16. Compiled once per target.
#if defined(TENON_BF16_RULE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_BF16_RULE_INL
#undef TENON_BF16_RULE_INL
#else
#define TENON_BF16_RULE_INL
#endif

#include <cstring>

#include "kernels/gemm/microkernels/plain_rule_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

struct PairedRule : PlainRule<float> {
  using Halves = hn::Repartition<hwy::bfloat16_t, D>;
  using Pairs = hn::Vec<Halves>;
  static constexpr bool is_unrolled = HWY_NATIVE_DOT_BF16;
  static constexpr bool has_narrow_tiles = HWY_NATIVE_DOT_BF16;

  static HWY_INLINE Pairs broadcast(const std::byte* row, int64_t index) {
    std::uint32_t pair = 0;
    std::memcpy(&pair, row + (index * sizeof pair), sizeof pair);
    return hn::BitCast(Halves(), hn::Set(hn::RebindToUnsigned<D>(), pair));
  }
  static HWY_INLINE Pairs load(const std::byte* row, int64_t vector) {
    return hn::BitCast(Halves(), PlainRule::load(row, vector));
  }
  static HWY_INLINE V add(V sum, Pairs left, Pairs right) {
    if constexpr (!HWY_NATIVE_DOT_BF16) return sum + hn::WidenMulPairwiseAdd(D(), left, right);
    // The instruction sums both products of a lane, and leaves the second sum alone.
    V unused = hn::Zero(D());
    return hn::ReorderWidenMulAccumulate(D(), left, right, sum, unused);
  }
};

/// An odd depth must be followed by zeros.
template <class Rule>
void multiply_pairs(const MicrokernelArgs& given) {
  MicrokernelArgs args = given;
  args.left.segment_depth = divide_up(args.left.segment_depth, 2);
  multiply_panel<Rule>(args);
}

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
