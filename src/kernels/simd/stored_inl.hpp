// Whole f32 vectors, in memory that holds f32, f16 or bf16. Compiled once per target.
#if defined(TENON_STORED_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_STORED_INL
#undef TENON_STORED_INL
#else
#define TENON_STORED_INL
#endif

#include "kernels/simd/minifloat_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

using Floats = hn::ScalableTag<float>;
using FloatVector = hn::Vec<Floats>;
inline constexpr int64_t float_lanes = hn::MaxLanes(Floats());

/// With `is_partial`, only the first `count` elements are touched.
template <DType dtype>
struct Stored {
  using Format = std::conditional_t<dtype == DType::F16, HalfFloat, BrainFloat>;
  using Element = std::conditional_t<dtype == DType::F32, float, std::uint16_t>;
  using D = hn::Rebind<Element, Floats>;

  template <bool is_partial = false>
  static HWY_INLINE FloatVector load(const std::byte* base, int64_t index,
                                     int64_t count = float_lanes) {
    const Element* first = reinterpret_cast<const Element*>(base) + index;
    const auto elements = is_partial ? load_first(D(), first, count) : hn::LoadU(D(), first);
    if constexpr (dtype == DType::F32) {
      return elements;
    } else {
      return Format::Decode::apply(elements);
    }
  }

  template <bool is_partial = false>
  static HWY_INLINE void store(FloatVector value, std::byte* base, int64_t index,
                               int64_t count = float_lanes) {
    Element* first = reinterpret_cast<Element*>(base) + index;
    is_partial ? store_first(encode(value), D(), first, count)
               : hn::StoreU(encode(value), D(), first);
  }

 private:
  static HWY_INLINE hn::Vec<D> encode(FloatVector value) {
    if constexpr (dtype == DType::F32) {
      return value;
    } else {
      return Format::Encode::apply(value);
    }
  }
};

/// Halves as the source of a fold.
template <DType dtype>
struct HalfLanes {
  using Element = std::uint16_t;
  using D = Floats;

  static HWY_INLINE FloatVector load(const Element* first) {
    return Stored<dtype>::load(reinterpret_cast<const std::byte*>(first), 0);
  }
  static HWY_INLINE FloatVector load(const Element* first, int64_t count) {
    return Stored<dtype>::template load<true>(reinterpret_cast<const std::byte*>(first), 0, count);
  }
};

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
