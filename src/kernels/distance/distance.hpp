// The Euclidean distance from each row of a matrix to each row of another.
#pragma once

#include "core/execution/step.hpp"
#include "core/layout.hpp"
#include "kernels/block.hpp"

namespace tenon::kernels {

enum class Distance : bool { Plain, Squared };

/// The leading axes of the inputs broadcast to those of the output.
StepPointer prepare_distances(const Capability& row, std::span<const Layout> inputs,
                              const Layout& output, Distance distance);

struct DistanceTile {
  /// `columns` is a multiple of this many bytes, and `sums` has room for a multiple of
  /// `rows_at_once`.
  static constexpr int64_t column_bytes = 128;
  static constexpr int64_t rows_at_once = 4;

  /// A point to a row.
  ConstBlock left;
  /// A point to a column.
  ConstBlock right;
  Block sums;
  int64_t rows;
  int64_t columns;
  int64_t depth;
  /// Whether `sums` holds nothing yet, and whether its roots are then taken.
  bool is_first;
  bool takes_roots;
};

using DistanceKernel = void (*)(const DistanceTile&);

/// For f32 or f64.
DistanceKernel distance_kernel(DType dtype);

}  // namespace tenon::kernels
