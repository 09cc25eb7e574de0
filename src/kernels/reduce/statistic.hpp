// Reductions that summarise each tile in two numbers, and merge those: variance, logsumexp and
// norms.
#pragma once

#include "kernels/reduce/reduction.hpp"

namespace tenon::kernels {

struct Statistic {
  bool operator==(const Statistic&) const = default;

  /// Of a norm.
  double order = 2;
  /// A variance divides by the count less this.
  double correction = 0;
  /// Makes a variance a standard deviation.
  bool takes_root = false;
  /// Gives a real variance a second output, laid out as the first, for the means.
  bool gives_means = false;
};

/// For the rows of variance, logsumexp and norm. The order is not 0.
StepPointer prepare_statistic(const Capability& row, const Statistic& statistic,
                              const ReductionOperands& operands);

/// The same without a step, for a few f32 or f64 without gaps that give one result.
void summarise_few(const Capability& row, const Statistic& statistic, const std::byte* elements,
                   int64_t count, std::byte* result);

/// Kernels read and write summaries in whole vectors, so their arrays have a multiple of this many.
inline constexpr int64_t summary_granule = 64;
/// The most rows that `down_columns` takes.
inline constexpr int64_t tallest_strip = 128;

/// A summary for each result, or for each part of a complex one. The centre is a mean or an
/// extreme, and the spread a sum of terms taken relative to it.
struct Summaries {
  double* centres;
  double* spreads;
};

/// A block of real elements, or of the parts of complex ones.
struct StatisticTile {
  ConstBlock block;
  int64_t rows;
  /// Counts both parts of a complex element.
  int64_t columns;
  int64_t parts;
  double order;
};

/// Two sets of summaries that are to become one.
struct Merger {
  /// The elements behind each summary of the first set, and of the second.
  double first_count;
  double second_count;
  double order;
};

struct StatisticKernels {
  /// Of the tiles. If it is real and the row complex, the tiles hold magnitudes.
  DType dtype;
  void (*along_rows)(const StatisticTile& tile, const Summaries& out);
  void (*down_columns)(const StatisticTile& tile, const Summaries& out);
  void (*merge)(const Summaries& totals, const Summaries& next, int64_t size, const Merger& merger);
  /// Leaves one summary for each of `size` pairs of parts.
  void (*join_parts)(const Summaries& totals, int64_t size);
  /// Replaces the spreads with the results, for summaries of `count` elements.
  void (*finish)(const Summaries& totals, int64_t size, double count, const Statistic& statistic);
};

StatisticKernels statistic_kernels(const Capability& row, const Statistic& statistic);

}  // namespace tenon::kernels
