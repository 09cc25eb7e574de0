// The register tile of each dtype.
#include "kernels/instantiate.hpp"
#include "kernels/product/tile.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/product/tile_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/product/plain_rule_inl.hpp"
#include "kernels/simd/stored_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

/// Widens its panel in registers.
template <DType dtype>
struct HalfRule : PlainRule<float> {
  static constexpr bool has_narrow_tiles = false;

  static HWY_INLINE V load(const std::byte* row, int64_t vector) {
    return Stored<dtype>::load(row, vector * lanes);
  }
};

struct Maker {
  template <Op op, DType dtype>
  static constexpr TileKernel make() {
    constexpr Capability row = capability(op, dtype);
    if constexpr (is_complex(dtype)) {
      static_assert(row.engine == Engine::Blis);
      return {};
    } else {
      constexpr DType sum = accumulator_dtype(row);
      using Rule = PlainRule<ElementOf<sum>>;
      constexpr int64_t columns = panel_vectors * Rule::lanes;
      TileKernel kernel{.columns = columns,
                        .lanes = Rule::has_narrow_tiles ? Rule::lanes : columns,
                        .granule = Rule::has_narrow_tiles ? 1 : columns,
                        .operand = sum,
                        .packed = sum,
                        .multiply = multiply_strip<Rule>};
      if constexpr (dtype != widened(dtype)) {
        kernel.packed = dtype;
        kernel.multiply_packed = multiply_strip<HalfRule<dtype>>;
      }
      return kernel;
    }
  }
};

TileKernel find_kernel(Op op, DType dtype) {
  return kernel_for<TileKernel, Maker, family::product>(op, dtype);
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels {

HWY_EXPORT(find_kernel);

TileKernel tile_kernel(Op op, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(find_kernel)(op, dtype);
}

}  // namespace tenon::kernels
#endif
