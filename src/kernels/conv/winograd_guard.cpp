#include "kernels/conv/winograd_guard.hpp"

namespace tenon::kernels {
namespace {

/// The bound, in roundings of f32.
constexpr float allowed_roundings = 0x1p11F;

/// The greatest errors that are measured, in roundings of `taps * sqrt(channels)` times the
/// greatest norm of a pixel.
struct ErrorGrowth {
  /// Where the terms of a sum have random signs.
  float random;
  /// Where they have one sign, for the root of each channel.
  float coherent;
  /// Where they are equal, and so round alike, for each channel.
  float equal;
};

constexpr ErrorGrowth growth_2x2{1, 1, 0.5F};
constexpr ErrorGrowth growth_4x4{4, 4, 2.5F};

/// Whether the guard passes an even image in which a third of the values are not 0.
bool passes_ordinary_images(const FilterProfile& profile, float channels) {
  const float sum = static_cast<float>(profile.taps) * channels / 3;
  float bound = 0;
  for (std::size_t index = 0; index < guard_thresholds.size(); ++index) {
    bound = std::max(
        bound, (guard_thresholds[index] * sum) - (profile.shortfalls[index] * std::sqrt(sum)));
  }
  return std::min(bound * profile.per_bound, sum * profile.per_sum) >= 2 * std::sqrt(channels / 3);
}

/// `filter` is [outputs, inputs, taps], and the taps count as `padded_taps` in the error.
std::optional<FilterProfile> profile_with(const PackedPanels& weights, int64_t group,
                                          const Shape& filter, int64_t padded_taps,
                                          const ErrorGrowth& growth) {
  FilterProfile profile{filter[2], std::vector<float>(filter[1]), std::vector<float>(filter[1])};
  guard_kernels(DType::F32).measure(weights, group, filter[0], profile);
  const auto channels = static_cast<float>(filter[1]);
  const float room = allowed_roundings / (static_cast<float>(padded_taps) * std::sqrt(channels));
  profile.per_bound = room / (profile.is_flat ? growth.equal * channels : growth.random);
  profile.per_sum = room * profile.least_mean / (growth.coherent * std::sqrt(channels));
  if (!profile.is_moderate || !passes_ordinary_images(profile, channels)) return std::nullopt;
  return profile;
}

}  // namespace

std::optional<FilterProfile> profile_of(const PackedPanels& weights, int64_t group,
                                        const Shape& filter, int side) {
  return profile_with(weights, group, {filter[0], filter[1], 9}, 9,
                      side == 2 ? growth_2x2 : growth_4x4);
}

std::optional<FilterProfile> line_profile_of(const PackedPanels& weights, const Shape& filter) {
  // A line's transforms magnify errors half as much as a square's, but its products may be paired.
  return profile_with(weights, 0, filter, round_up(filter[2], line_tile_side), growth_4x4);
}

}  // namespace tenon::kernels
