// The microkernel that takes bf16 two steps of depth at a time.
#include "kernels/gemm/microkernel.hpp"
#include "kernels/instantiate.hpp"
#include "kernels/simd/dot_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm/microkernels/bf16_microkernel_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/gemm/microkernels/bf16_rule_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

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
  return kernel_for<GemmConfig, Op::DotGeneral, DType::BF16>([&]() -> GemmConfig {
    constexpr int64_t nr = panel_vectors * PairedRule::lanes;
    return {.name = "bf16_dot",
            .left = DType::BF16,
            .sum = DType::F32,
            .nr = nr,
            .lanes = PairedRule::has_narrow_tiles ? PairedRule::lanes : nr,
            .granule = PairedRule::has_narrow_tiles ? 1 : nr,
            .kr = 2,
            .cost = 0.5,
            .fuses = GemmConfig::Fuses::Epilogue,
            .microkernel = multiply_pairs<PairedRule>,
            .pack_right = pack_pairs};
  });
}

bool has_bf16_dots() {
  return HWY_NATIVE_DOT_BF16;
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(bf16_gemm_config, (), ())
TENON_EXPORT(has_bf16_dots, (), ())
