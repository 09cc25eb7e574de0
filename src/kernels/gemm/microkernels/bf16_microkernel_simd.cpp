// The microkernel that takes bf16 two steps of depth at a time.
#include <cstring>

#include "kernels/gemm/microkernel.hpp"
#include "kernels/simd/dot_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm/microkernels/bf16_microkernel_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/gemm/microkernels/plain_rule_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

struct PairedRule : PlainRule<float> {
  using Halves = hn::Repartition<hwy::bfloat16_t, D>;
  using Pairs = hn::Vec<Halves>;
  static constexpr bool is_unrolled = HWY_NATIVE_DOT_BF16;
  static constexpr bool has_narrow_tiles = false;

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

void multiply_pairs(const MicrokernelArgs& given) {
  MicrokernelArgs args = given;
  args.left.segment_depth /= 2;
  multiply_panel<PairedRule>(args);
}

void pack_pairs(const PackArgs& args) {
  const hn::Rebind<std::uint16_t, PairedRule::D> d;
  for (int64_t row = 0; row < args.rows; row += 2) {
    const auto* first = args.source.row_as<const std::uint16_t>(row);
    const auto* second = args.source.row_as<const std::uint16_t>(row + 1);
    auto* pairs = args.out.row_as<std::uint16_t>(row / 2);
    for (int64_t at = 0; at < args.columns; at += PairedRule::lanes)
      hn::StoreInterleaved2(hn::LoadU(d, first + at), hn::LoadU(d, second + at), d,
                            pairs + (2 * at));
  }
}

GemmConfig bf16_gemm_config() {
  constexpr int64_t nr = panel_vectors * PairedRule::lanes;
  return {.name = "bf16_dot",
          .left = DType::BF16,
          .sum = DType::F32,
          .nr = nr,
          .granule = nr,
          .kr = 2,
          .cost = 0.5,
          .fuses = GemmConfig::Fuses::Epilogue,
          .microkernel = multiply_pairs,
          .pack_right = pack_pairs};
}

bool has_bf16_dots() {
  return HWY_NATIVE_DOT_BF16;
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(bf16_gemm_config, (), ())
TENON_EXPORT(has_bf16_dots, (), ())
