// Operations that rescale each row by statistics of that row: softmax, and layer, RMS and group
// norm.
#pragma once

#include <optional>

#include "core/axes.hpp"
#include "core/execution/step.hpp"
#include "core/layout.hpp"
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

/// Rows, or the same part of each. The `data` of `weight` and `bias` may be null, and `out` may be
/// `x`.
struct NormTile {
  ConstBlock x;
  ConstBlock weight;
  ConstBlock bias;
  Block out;
  int64_t rows;
  int64_t columns;
  double epsilon;
  /// How many neighbours in a row share an element of the weight and of the bias.
  int64_t stretch = 1;
};

/// The most elements of one block of a sum.
inline constexpr int64_t longest_norm_part = 4096;

struct NormKernels {
  /// For whole rows.
  void (*whole)(const NormTile& tile);
  // For rows that come part by part.
  Summary (*summarise)(const std::byte* x, int64_t count);
  Summary (*merge)(const Summary& first, const Summary& second);
  void (*finish)(const NormTile& tile, const Summary* summaries);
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
