// Storing the sums of a filter. Compiled once per target.
#if defined(TENON_FINISH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_FINISH_INL
#undef TENON_FINISH_INL
#else
#define TENON_FINISH_INL
#endif

#include "kernels/filter/filter.hpp"
#include "kernels/product/rectify_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

using Floats = hn::ScalableTag<float>;
using FloatVector = hn::Vec<Floats>;
inline constexpr int64_t float_lanes = hn::MaxLanes(Floats());

/// One vector of the channels of a pixel. Only the last may be partial.
template <bool is_partial>
struct Channels {
  int64_t first;
  int64_t count = float_lanes;

  HWY_INLINE FloatVector load(const float* pixel) const {
    return is_partial ? hn::LoadN(Floats(), pixel + first, count)
                      : hn::LoadU(Floats(), pixel + first);
  }

  HWY_INLINE void finish(FloatVector sum, const Finish& to) const {
    if (to.bias != nullptr) sum = sum + load(to.bias);
    if (to.residual != nullptr) sum = sum + load(to.residual);
    rectify<FloatVector>(to.rectifier, [&](const auto& change) HWY_ATTR { change(sum); });
    is_partial ? hn::StoreN(sum, Floats(), to.out + first, count)
               : hn::StoreU(sum, Floats(), to.out + first);
  }
};

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
