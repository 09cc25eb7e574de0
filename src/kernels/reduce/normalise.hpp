// Operations that rescale each row by statistics of that row: softmax, and layer, RMS and group
// norm.
#pragma once

#include <optional>

#include "core/axes.hpp"
#include "core/layout.hpp"
#include "core/step.hpp"
#include "kernels/block.hpp"
#include "tenon/capabilities/row.hpp"

namespace tenon::kernels {

/// The statistics of part of a row.
struct Summary {
  double count = 0;
  /// For softmax the maximum; for layer and group norm the mean; for RMS norm 0.
  double centre = 0;
  /// The sum of `exp(x - centre)`, or of `(x - centre)^2`.
  double spread = 0;
};

/// Part of a row. `weight` and `bias` may be null, and `out` may be `x`.
struct NormRow {
  const std::byte* x;
  const std::byte* weight;
  const std::byte* bias;
  std::byte* out;
  int64_t count;
  double epsilon;
};

struct NormKernels {
  /// For a row that fits a tile.
  void (*whole)(const NormRow& row);
  // For a longer row, part by part.
  Summary (*summarise)(const std::byte* x, int64_t count);
  Summary (*merge)(const Summary& first, const Summary& second);
  void (*finish)(const NormRow& row, const Summary& summary);
};

/// They take and give `widened(dtype)`. Batch norm has kernels of its own.
NormKernels norm_kernels(Op op, DType dtype);

/// The inputs of the step are `x`, then `weight` and `bias` where they are set.
struct Normalisation {
  Layout x;
  AxisSet axes;
  std::optional<Layout> weight = {};
  std::optional<Layout> bias = {};
  double epsilon = 0;
};

StepPointer prepare_normalisation(const Capability& row, const Normalisation& operands,
                                  const Layout& output);

}  // namespace tenon::kernels
