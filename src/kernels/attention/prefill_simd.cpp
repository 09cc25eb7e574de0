// The kernels of attention on many queries.
#include "kernels/attention/prefill.hpp"
#include "kernels/instantiate.hpp"

#include "kernels/attention/prefill_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

struct PrefillFactory {
  template <Op op, DType dtype>
  static constexpr PrefillKernels make() {
    using T = ElementOf<widened(dtype)>;
    return Prefill<T>::kernels(multiply_panel<WeightedMeanRule<T>>);
  }
};

constexpr Family attention{.first = Op::Attention, .last = Op::Attention};

PrefillKernels prefill_kernels(DType dtype) {
  return kernel_for<PrefillKernels, PrefillFactory, attention>(Op::Attention, dtype);
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(prefill_kernels, (DType dtype), (dtype))
