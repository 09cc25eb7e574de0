// Reading the records of packed codes. Compiled once per target.
#if defined(TENON_RECORD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_RECORD_INL
#undef TENON_RECORD_INL
#else
#define TENON_RECORD_INL
#endif

#include "kernels/quantize/code_kernels.hpp"
#include "kernels/simd/stored_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

using Words = hn::RebindToUnsigned<Floats>;
using WordVector = hn::Vec<Words>;

/// How many distant groups one row is multiplied by at once. Memory delivers more to several
/// streams.
inline constexpr int64_t streams = 4;

/// A format, with its offsets worked out.
class RecordReader {
 public:
  explicit HWY_INLINE RecordReader(const RecordFormat& format)
      : words(format.words()),
        pitch(format.record_bytes()),
        scales_offset_(format.scales_offset()),
        zeros_offset_(format.has_zero_points ? format.zeros_offset() : 0),
        scale_dtype_(format.scale_dtype),
        zero_(format.zero) {}

  static HWY_INLINE WordVector word(const std::byte* record, int64_t index) {
    const std::byte* first = record + (index * sizeof(WordVector));
    fetch_ahead(first);
    return hn::LoadU(Words(), reinterpret_cast<const std::uint32_t*>(first));
  }

  HWY_INLINE FloatVector scales(const std::byte* record) const {
    const std::byte* first = record + scales_offset_;
    fetch_ahead(first);
    if (HWY_LIKELY(scale_dtype_ == DType::F32)) return Stored<DType::F32>::load(first, 0);
    return scale_dtype_ == DType::F16 ? Stored<DType::F16>::load(first, 0)
                                      : Stored<DType::BF16>::load(first, 0);
  }

  HWY_INLINE FloatVector zeros(const std::byte* record) const {
    if (zeros_offset_ == 0) return hn::Set(Floats(), zero_);
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(record + zeros_offset_);
    return hn::ConvertTo(Floats(), resize_lanes<std::int32_t>(load(Floats(), bytes)));
  }

  int64_t words;
  std::ptrdiff_t pitch;

 private:
  /// The hardware alone stops at the end of every page.
  static HWY_INLINE void fetch_ahead(const std::byte* read) {
    constexpr std::uintptr_t distance = 1024;
    __builtin_prefetch(
        reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(read) + distance));
  }

  std::ptrdiff_t scales_offset_;
  /// 0 if there are none.
  std::ptrdiff_t zeros_offset_;
  DType scale_dtype_;
  float zero_;
};

/// Some groups that are multiplied together.
struct GroupStride {
  int64_t first;
  /// In groups, from each to the next.
  int64_t distance;
};

/// Calls `many` on `width` groups at a time, one from each of as many runs, and `one` on the rest.
template <int64_t width, class Many, class One>
HWY_INLINE void for_each_group_stride(int64_t groups, const Many& many, const One& one) {
  const int64_t run = groups / width;
  for (int64_t first = 0; first < run; ++first) many(GroupStride{first, run});
  for (int64_t first = run * width; first < groups; ++first) one(GroupStride{first, 0});
}

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
