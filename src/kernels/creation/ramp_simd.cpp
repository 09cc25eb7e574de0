#include "kernels/creation/creation.hpp"
#include "kernels/instantiate.hpp"

#include "kernels/simd/position_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

/// Carries the fraction from one element to the next, which takes one division for the whole range.
template <class T>
void fractional_ramp(WholeRamp ramp, Range range, T* out) {
  __extension__ const auto owed = static_cast<unsigned __int128>(range.first) * ramp.remainder;
  auto fraction = static_cast<std::uint64_t>(owed % ramp.divisor);
  std::uint64_t value =
      ramp.start + (range.first * ramp.step) + static_cast<std::uint64_t>(owed / ramp.divisor);
  for (int64_t index = 0; index < range.count; ++index) {
    out[index] = static_cast<T>(value);
    fraction += ramp.remainder;
    const bool carries = fraction >= ramp.divisor;
    fraction -= carries ? ramp.divisor : 0;
    value += ramp.step + (carries ? 1 : 0);
  }
}

template <class T>
void whole_ramp(const WholeRamp& ramp, Range range, void* untyped) {
  auto* out = static_cast<T*>(untyped);
  if (ramp.remainder != 0) {
    fractional_ramp(ramp, range, out);
    return;
  }
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  const V stride = splat<V>(ramp.step * lanes_of<T>);
  V value =
      splat<V>(ramp.start + (range.first * ramp.step)) + (hn::Iota(D(), 0) * splat<V>(ramp.step));
  for (int64_t index = 0; index < range.count; index += lanes_of<T>) {
    store_bounded(value, out + index, range.count - index);
    value = value + stride;
  }
}

/// The parts of complex numbers alternate in the lanes.
template <int parts, bool rounds_down>
void real_ramp(const RealRamp& ramp, Range range, double* out) {
  using D = hn::ScalableTag<double>;
  using V = hn::Vec<D>;
  const auto broadcast = [](std::complex<double> value) HWY_ATTR {
    return hn::OddEven(splat<V>(parts == 2 ? value.imag() : value.real()), splat<V>(value.real()));
  };
  const V start = broadcast(ramp.start / ramp.scale);
  const V step = broadcast(ramp.step);
  const V scale = splat<V>(ramp.scale);
  V position = splat<V>(range.first) + hn::Floor(hn::Iota(D(), 0) / splat<V>(parts));
  const int64_t count = range.count * parts;
  for (int64_t index = 0; index < count; index += lanes_of<double>) {
    const V value = (start + (position * step)) * scale;
    store_bounded(rounds_down ? hn::Floor(value) : value, out + index, count - index);
    position = position + splat<V>(double{lanes_of<double>} / parts);
  }
}

struct RampFactory {
  template <Op op, DType dtype>
  static constexpr RampKernels make() {
    if constexpr (op == Op::Eye) {
      return {};  // It only moves bytes, whatever the dtype.
    } else if constexpr (is_integer(dtype)) {
      return {.whole = whole_ramp<ElementOf<unsigned_of(dtype)>>, .real = real_ramp<1, true>};
    } else {
      static_assert(is_float(real_dtype(dtype)));
      constexpr int parts = is_complex(dtype) ? 2 : 1;
      return {.whole = nullptr, .real = real_ramp<parts, false>};
    }
  }
};

RampKernels ramp_kernels(Op op, DType dtype) {
  return kernel_for<RampKernels, RampFactory, family::creation>(op, dtype);
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(ramp_kernels, (Op op, DType dtype), (op, dtype))
