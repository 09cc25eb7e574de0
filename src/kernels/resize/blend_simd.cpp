// The row kernels of resizing.
#include "kernels/instantiate.hpp"
#include "kernels/resize/blend.hpp"

#include "kernels/simd/position_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

/// Floats are weighed. Integers stand for any bits, and are picked.
template <class T>
struct Blending {
  using D = hn::CappedTag<T, blend_overrun>;
  using V = hn::Vec<D>;
  using Index = hwy::MakeSigned<T>;
  static constexpr int64_t lanes = hn::MaxLanes(D());
  static constexpr bool weighs = std::is_floating_point_v<T>;

  static HWY_INLINE V load(const std::byte* row, int64_t at, int64_t end) {
    return load_bounded(D(), reinterpret_cast<const T*>(row) + at, end - at);
  }

  static HWY_INLINE void put(V value, std::byte* row, int64_t at, int64_t end) {
    store_bounded(value, reinterpret_cast<T*>(row) + at, end - at);
  }

  /// Where an axis grows, the sources of a vector lie within one vector, and a shuffle finds them.
  static HWY_INLINE V gather(const T* line, int64_t size, const Index* indices) {
    const hn::RebindToSigned<D> signed_tag;
    const hn::RebindToUnsigned<D> unsigned_tag;
    const auto positions = hn::LoadU(signed_tag, indices);
    const auto start = static_cast<Index>(std::min<int64_t>(indices[0], size - lanes));
    const auto offsets = positions - hn::Set(signed_tag, start);
    const auto are_near = hn::BitCast(unsigned_tag, offsets) < hn::Set(unsigned_tag, lanes);
    if (start < 0 || !hn::AllTrue(unsigned_tag, are_near)) {
      return hn::GatherIndex(D(), line, positions);
    }
    return hn::TableLookupLanes(hn::LoadU(D(), line + start), hn::IndicesFromVec(D(), offsets));
  }

  static void elements(const Blend& given, const std::byte* line, int64_t size, std::byte* out) {
    const Blend blend = given;
    const auto* indices = reinterpret_cast<const Index*>(blend.indices);
    const T* sources = reinterpret_cast<const T*>(line);
    for (int64_t at = 0; at < blend.count; at += lanes) {
      V sum = hn::Zero(D());
      if constexpr (weighs) {
        for (int64_t tap = 0, entry = at; tap < blend.taps; ++tap, entry += blend.tap_pitch) {
          const V weight = hn::LoadU(D(), reinterpret_cast<const T*>(blend.weights) + entry);
          const V source = gather(sources, size, indices + entry);
          sum = hn::IfThenElse(weight == hn::Zero(D()), sum, hn::MulAdd(weight, source, sum));
        }
      } else {
        sum = gather(sources, size, indices + at);
      }
      put(sum, out, at, blend.count);
    }
  }

  static void rows(const Blend& given, ConstBlock source, int64_t width, Block out) {
    const Blend blend = given;
    const auto* indices = reinterpret_cast<const Index*>(blend.indices);
    for (int64_t row = 0; row < blend.count; ++row) {
      for (int64_t at = 0; at < width; at += lanes) {
        V sum = hn::Zero(D());
        if constexpr (weighs) {
          for (int64_t tap = 0, entry = row; tap < blend.taps; ++tap, entry += blend.tap_pitch) {
            const T weight = reinterpret_cast<const T*>(blend.weights)[entry];
            if (weight == 0) continue;
            sum = hn::MulAdd(splat<V>(weight), load(source.row(indices[entry]), at, width), sum);
          }
        } else {
          sum = load(source.row(indices[row]), at, width);
        }
        put(sum, out.row(row), at, width);
      }
    }
  }

  static void add(const std::byte* line, double weight, const std::byte* addend, std::byte* sums,
                  int64_t count) {
    const V factor = splat<V>(weight);
    for (int64_t at = 0; at < count; at += lanes) {
      const V before = addend == nullptr ? hn::Zero(D()) : load(addend, at, count);
      put(hn::MulAdd(factor, load(line, at, count), before), sums, at, count);
    }
  }

  static void round(std::byte* line, int64_t count, ValueRange bounds) {
    const V least = splat<V>(bounds.low);
    const V greatest = splat<V>(bounds.high);
    for (int64_t at = 0; at < count; at += lanes) {
      put(hn::Round(hn::Clamp(load(line, at, count), least, greatest)), line, at, count);
    }
  }
};

struct Factory {
  template <Op op, DType dtype>
  static constexpr ResizeKernels make() {
    using Bits = std::conditional_t<itemsize(dtype) == 8, std::uint64_t, std::uint32_t>;
    constexpr bool is_single = widened(dtype) == DType::F32 || itemsize(dtype) == 1;
    using Real = std::conditional_t<is_single, float, double>;
    return {.picking = {dtype_of<Bits>, Blending<Bits>::elements, Blending<Bits>::rows},
            .weighing = {dtype_of<Real>, Blending<Real>::elements, Blending<Real>::rows,
                         Blending<Real>::add, Blending<Real>::round}};
  }
};

ResizeKernels resize_kernels(DType dtype) {
  return kernel_for<ResizeKernels, Factory, family::resampling>(Op::Resize, dtype);
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(resize_kernels, (DType dtype), (dtype))
