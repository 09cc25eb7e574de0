// Rows of bools, in which any byte but 0 is true. Compiled once per target.
#if defined(TENON_TRUTH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_TRUTH_INL
#undef TENON_TRUTH_INL
#else
#define TENON_TRUTH_INL
#endif

#include "kernels/simd/lanes_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

/// The source of a fold that gives 0 and 1.
struct Truths {
  using Element = std::uint8_t;
  using D = hn::ScalableTag<Element>;

  static HWY_INLINE hn::Vec<D> load(const Element* first) {
    return hn::Min(hn::LoadU(D(), first), hn::Set(D(), 1));
  }
  static HWY_INLINE hn::Vec<D> load(const Element* first, int64_t count) {
    return hn::Min(load_part(D(), first, count), hn::Set(D(), 1));
  }
};

/// The position of the first that is `wanted`, or `count`.
template <bool wanted>
int64_t find_truth(const std::byte* elements, int64_t count) {
  const Truths::D d;
  constexpr int64_t lanes = hn::MaxLanes(d);
  const auto* row = reinterpret_cast<const std::uint8_t*>(elements);
  for (int64_t index = 0; index < count; index += lanes) {
    const auto is_false = load_first(d, row + index, std::min(lanes, count - index)) == hn::Zero(d);
    const auto found = wanted ? hn::Not(is_false) : is_false;
    if (!hn::AllFalse(d, found))
      return std::min<int64_t>(index + hn::FindKnownFirstTrue(d, found), count);
  }
  return count;
}

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
