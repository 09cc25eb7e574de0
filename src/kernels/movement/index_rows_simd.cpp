#include "kernels/movement/selection.hpp"

#include "kernels/simd/lanes_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

using Indices = hn::ScalableTag<int64_t>;
using Bytes = hn::ScalableTag<std::uint8_t>;
constexpr std::size_t index_lanes = hn::MaxLanes(Indices());
constexpr std::size_t byte_lanes = hn::MaxLanes(Bytes());

bool all_within(std::span<const int64_t> indices, int64_t low, int64_t end) {
  const Indices d;
  auto is_outside = hn::MaskFalse(d);
  std::size_t at = 0;
  for (; at + index_lanes <= indices.size(); at += index_lanes) {
    const auto index = hn::LoadU(d, &indices[at]);
    is_outside = hn::Or(is_outside, hn::Or(index<hn::Set(d, low), index> hn::Set(d, end - 1)));
  }
  for (; at < indices.size(); ++at) {
    if (indices[at] < low || indices[at] >= end) return false;
  }
  return hn::AllFalse(d, is_outside);
}

void add_offsets(std::span<const int64_t> indices, int64_t size, int64_t pitch, int64_t* offsets) {
  const Indices d;
  std::size_t at = 0;
  for (; at + index_lanes <= indices.size(); at += index_lanes) {
    const auto index = hn::LoadU(d, &indices[at]);
    const auto from_start = index + (hn::BroadcastSignBit(index) & hn::Set(d, size));
    hn::StoreU(hn::LoadU(d, offsets + at) + (from_start * hn::Set(d, pitch)), d, offsets + at);
  }
  for (; at < indices.size(); ++at) {
    offsets[at] += (indices[at] + (indices[at] < 0 ? size : 0)) * pitch;
  }
}

HWY_INLINE auto are_true(const std::uint8_t* mask) {
  return hn::LoadU(Bytes(), mask) != hn::Zero(Bytes());
}

int64_t count_true(std::span<const std::uint8_t> mask) {
  std::size_t count = 0;
  std::size_t at = 0;
  for (; at + byte_lanes <= mask.size(); at += byte_lanes) {
    count += hn::CountTrue(Bytes(), are_true(&mask[at]));
  }
  for (; at < mask.size(); ++at) count += mask[at] != 0 ? 1 : 0;
  return static_cast<int64_t>(count);
}

int64_t compress_ramp(std::span<const std::uint8_t> mask, Ramp ramp, int64_t* kept) {
  const Indices d;
  const hn::Rebind<std::uint8_t, Indices> narrow;
  const auto number = [&](std::size_t at) {
    return ramp.start + (static_cast<int64_t>(at) * ramp.step);
  };
  const auto rise = hn::Iota(d, 0) * hn::Set(d, ramp.step);
  std::size_t count = 0;
  std::size_t at = 0;
  for (; at + byte_lanes <= mask.size(); at += byte_lanes) {
    if (hn::AllFalse(Bytes(), are_true(&mask[at]))) continue;
    for (std::size_t part = at; part < at + byte_lanes; part += index_lanes) {
      const auto is_true = resize_lanes<int64_t>(hn::LoadU(narrow, &mask[part])) != hn::Zero(d);
      count += hn::CompressStore(hn::Set(d, number(part)) + rise, is_true, d, kept + count);
    }
  }
  for (; at < mask.size(); ++at) {
    kept[count] = number(at);
    count += mask[at] != 0 ? 1 : 0;
  }
  return static_cast<int64_t>(count);
}

IndexRows index_rows() {
  return {all_within, add_offsets, count_true, compress_ramp};
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(index_rows, (), ())
