// Vectors run along the channels where those are contiguous. Elsewhere a few channels go side by
// side, which shares the cost of reading the taps.
#include <array>

#include "kernels/sampling/sampling_step.hpp"

#include "kernels/instantiate.hpp"
#include "kernels/simd/lanes_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

template <TapFold fold, class V>
HWY_INLINE V combine(V total, V weight, V source) {
  if constexpr (fold == TapFold::Sum) {
    return hn::MulAdd(weight, source, total);
  } else {
    const V term = hn::Mul(weight, source);
    return hn::IfThenElse(hn::Or(hn::Gt(term, total), hn::IsNaN(term)), term, total);
  }
}

/// Folds the channels from `first` on, `width` vectors at a time. Returns the first that is left.
template <TapFold fold, class D, int width>
int64_t fold_channels(const TapBatch& given, int64_t first) {
  using T = hn::TFromD<D>;
  constexpr int64_t lanes = hn::MaxLanes(D());
  const TapBatch batch = given;
  for (; first + (width * lanes) <= batch.channels; first += width * lanes) {
    const std::byte* image = batch.image + (first * batch.channel_pitch);
    const Tap* tap = batch.taps;
    for (int64_t pixel = 0; pixel < std::ssize(batch.counts); ++pixel) {
      T* row = batch.totals.row_as<T>(pixel) + first;
      std::array<hn::Vec<D>, width> totals;
      for (int part = 0; part < width; ++part) totals[part] = hn::LoadU(D(), row + (part * lanes));
      for (const Tap* end = tap + batch.counts[pixel]; tap != end; ++tap) {
        const auto weight = hn::Set(D(), static_cast<T>(tap->weight));
        for (int part = 0; part < width; ++part) {
          const std::byte* source = image + tap->offset + (part * lanes * batch.channel_pitch);
          totals[part] = combine<fold>(totals[part], weight,
                                       hn::LoadU(D(), reinterpret_cast<const T*>(source)));
        }
      }
      for (int part = 0; part < width; ++part) hn::StoreU(totals[part], D(), row + (part * lanes));
    }
  }
  return first;
}

template <TapFold fold, class T>
void fold_taps(const TapBatch& batch) {
  int64_t done = 0;
  if (batch.channel_pitch == sizeof(T)) {
    done = fold_channels<fold, hn::ScalableTag<T>, 4>(batch, done);
    done = fold_channels<fold, hn::ScalableTag<T>, 1>(batch, done);
  }
  done = fold_channels<fold, hn::CappedTag<T, 1>, 4>(batch, done);
  fold_channels<fold, hn::CappedTag<T, 1>, 1>(batch, done);
}

TapKernel tap_kernel(TapFold fold, DType dtype) {
  using enum TapFold;
  return kernel_for<TapKernel, Op::GridSample, DType::I64>([&] {
    if (dtype == DType::F32) return fold == Sum ? fold_taps<Sum, float> : fold_taps<Max, float>;
    return fold == Sum ? fold_taps<Sum, double> : fold_taps<Max, double>;
  });
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(tap_kernel, (TapFold fold, DType dtype), (fold, dtype))
