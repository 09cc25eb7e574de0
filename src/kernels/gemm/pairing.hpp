// Paired products: Winograd's inner product of 1968, for CPUs whose adders can work beside their
// FMA units. With
//   a0 b0 + a1 b1 = (a0 + b1)(a1 + b0) - a0 a1 - b0 b1,
// two additions and two FMAs do three steps of depth: one of each third of a block. The cross terms
// a0 a1 and b0 b1 are summed once for each row and column. Every other pair is subtracted instead,
// so that they cancel as they go. Rows, and columns that need it, are first scaled by powers of two
// to the size that is typical of the weights, which the guard calls 1.
//
// A guard keeps each sum within 2^-13 of its terms' magnitudes, whichever way each rounding goes.
// The error is at most a row's share plus a panel's. With z = min(|a| / c, 1), and for any t, the
// terms come to at least `c * (t * sum(z) - sum(max(t - |b|, 0)))`. A row for which that is too
// little is multiplied plainly, so no row's bits depend on another's.
#pragma once

#include "kernels/gemm/microkernel.hpp"

namespace tenon::kernels {

inline constexpr int64_t paired_columns = 64;
inline constexpr int64_t paired_tile_rows = 4;
/// Of a block.
inline constexpr int64_t most_paired_depth = 384;
/// The guard leaves room for the roundings that join so many blocks.
inline constexpr int64_t most_paired_blocks = 64;
inline constexpr std::array pairing_thresholds{0.04F, 0.1F, 0.2F, 0.4F, 0.75F};

/// What is known of a whole panel of f32, for one block of depth.
struct alignas(64) PanelProfile {
  using Columns = std::array<float, paired_columns>;

  /// What scales a column, and what undoes that: 0 for a column of zeros.
  Columns scales;
  Columns units;
  /// A sum begins at `starts`, and the cross terms bring that to `ends`.
  Columns starts;
  Columns ends;
  /// The most that they add to the error of a sum, in roundings of 1.
  float error;
  /// For each threshold t, the greatest `sum(max(t - |b|, 0))` of any column.
  std::array<float, pairing_thresholds.size()> shortfalls;
  /// Otherwise the scales are all 1.
  bool needs_scaling;
  /// Whether the guard would pass ordinary rows.
  bool is_promising;
};

struct WeightProfile {
  /// A power of two.
  float typical_size = 1;
  /// By matrix, whole panel and block of depth.
  std::vector<PanelProfile> panels;
};

/// The left rows of a block, scaled. The lists have an element for each row, in whole vectors.
struct PairedRows {
  const float* thirds;
  const float* units;
  const float* half_cross_sums;
  const float* errors;
  /// `sum(z)`
  const float* counts;
};

/// The `format` of the microkernel's arguments, which are otherwise those of the plain one.
/// The panel is dense.
struct PairedOperands {
  PairedRows rows;
  const PanelProfile* panel;
  /// For when the guard refuses every row.
  Microkernel plain;
};

struct PairingKernels {
  /// The `typical_size` of weights like these.
  float (*size_of)(const ConstBlock& panel, int64_t depth);
  PanelProfile (*profile)(const ConstBlock& panel, int64_t depth, float typical_size);
  PairedRows (*pack_rows)(const LeftRows& left, float typical_size, TileScope& scope);
  Microkernel microkernel;
};

/// Nothing unless the CPU gains by them, as Zen 4 does.
std::optional<PairingKernels> pairing_kernels();

}  // namespace tenon::kernels
