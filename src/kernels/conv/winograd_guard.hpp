// Decides for each tile of outputs whether Winograd's method keeps every one of them within 2^-13
// of the sum of its own terms' magnitudes.
//
// Weights are scaled so that each output channel has a mean square of 1, and the image so that each
// input channel has weights of a like size. Let z be the magnitudes in a window, and u those of the
// weights. For any t, the terms sum to at least `t * sum(z) - norm(max(t - u, 0)) * norm(z)`. The
// rounding error of a whole tile grows with the greatest norm of a pixel in its patch. The guard
// compares the two. So a hole, a spike or a value that is not finite sends just its tiles to the
// plain product, and a sparse filter never takes the method at all.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "kernels/gemm/packed_panels.hpp"

namespace tenon::kernels {

inline constexpr std::array guard_thresholds{0.02F, 0.04F, 0.08F, 0.16F, 0.32F, 0.64F};

/// What the guard knows of the filter of one group.
struct FilterProfile {
  int64_t taps;
  /// For each input channel, the size of its weights. The second is never 0, so that a channel with
  /// no weights still shows a value that would overflow in a transform.
  std::vector<float> scales;
  std::vector<float> positive_scales;
  /// For each threshold t, the greatest `norm(max(t - u, 0))` of any output channel.
  std::array<float, guard_thresholds.size()> shortfalls{};
  /// The least mean of u.
  float least_mean = 1;
  /// Whether some output channel has nearly the same weights for every input, or just the same for
  /// many.
  bool is_flat = false;
  /// Whether all the weights are finite, and too small to overflow a sum that the guard allows.
  bool is_moderate = true;
  /// A pixel's norm may be this many times the bound on a window's terms, and this many times the
  /// sum of the window's z.
  float per_bound = 0;
  float per_sum = 0;
};

/// `filter` is [outputs, inputs] of the group. Nothing if it is so sparse or uneven that the guard
/// would refuse ordinary images.
std::optional<FilterProfile> profile_of(const PackedPanels& weights, int64_t group,
                                        const Shape& filter, int side);

/// The same for a filter of one axis, [outputs, inputs, taps].
std::optional<FilterProfile> line_profile_of(const PackedPanels& weights, const Shape& filter);

inline constexpr int64_t line_tile_side = 4;

/// The pixels under the tiles of one axis.
struct PixelSequence {
  /// Those that lie inside the image, and where among all.
  ConstBlock pixels;
  Range inside;
  /// That exist.
  int64_t outputs;
};

/// The pixels under some tiles that lie side by side.
struct PatchRun {
  /// For each row, its first pixel inside the image at the group's first channel; or null.
  std::array<const std::byte*, 6> rows;
  std::ptrdiff_t pixel_pitch;
  /// The columns that lie inside the image.
  Range inside;
  int64_t side;
  /// The outputs that exist.
  int64_t output_rows;
  int64_t output_columns;
};

struct GuardKernels {
  /// Fills in all but the last two members, for the output channels of one group.
  void (*measure)(const PackedPanels& weights, int64_t group, int64_t outputs,
                  FilterProfile& profile);
  /// Clears the flag of each tile that must be computed plainly.
  void (*judge)(const PatchRun& run, const FilterProfile& profile, std::span<bool> flags);
  /// Sets the flag of each tile that need not be, and clears the others.
  void (*judge_line)(const PixelSequence& sequence, const FilterProfile& profile,
                     std::span<bool> flags);
};

/// For an image of f32, f16 or bf16.
GuardKernels guard_kernels(DType dtype);

}  // namespace tenon::kernels
