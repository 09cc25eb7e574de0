// The row kernel of local response normalisation.
#include "kernels/reduce/local_response.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/reduce/local_response_simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/math_inl.hpp"
#include "kernels/simd/position_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

using V = hn::Vec<hn::ScalableTag<float>>;

template <class Raise>
HWY_INLINE void divide(const ResponseRow row, const LocalResponse& response, const Raise& raise) {
  const V scale = splat<V>(response.scale);
  const V bias = splat<V>(response.bias);
  for_each_vector<float>(row.count, [&](auto at) HWY_ATTR {
    V sum = splat<V>(0);
    for (int64_t tap = 0; tap < row.taps; ++tap) {
      const V neighbour = at.load(row.neighbours + (tap * row.pitch));
      sum = hn::MulAdd(neighbour, neighbour, sum);
    }
    at.store(at.load(row.x) / raise(hn::MulAdd(sum, scale, bias)), row.out);
  });
}

/// Nearly every model has the power 0.75.
void respond(const ResponseRow& row, const LocalResponse& response) {
  if (response.power == 0.75) {
    divide(row, response, [](V base) HWY_ATTR {
      const V root = hn::Sqrt(base);
      return root * hn::Sqrt(root);
    });
  } else {
    const V power = splat<V>(response.power);
    divide(row, response, [&](V base) HWY_ATTR { return exp(power * log(base)); });
  }
}

ResponseKernel find_kernel() {
  return respond;
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels {

HWY_EXPORT(find_kernel);

ResponseKernel response_kernel() {
  return HWY_DYNAMIC_DISPATCH(find_kernel)();
}

}  // namespace tenon::kernels
#endif
