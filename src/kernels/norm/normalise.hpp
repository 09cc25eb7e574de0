// Softmax, and layer, RMS and group norm, which rescale each row by its own statistics; and batch
// norm, which is given them.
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

/// All the operands have the shape of the images, and the weight and the bias are the same along
/// `operands.axes`: every axis but that of the channels.
StepPointer prepare_group_norm(const Capability& row, const Normalisation& operands, int64_t groups,
                               const Layout& output);

/// Normalises each column of an f32 tile. The weight and the bias have an element for each row.
using ColumnNormKernel = void (*)(const NormTile& tile);

ColumnNormKernel column_norm_kernel(Op op);

/// `scale` is to be `weight / sqrt(variance + epsilon)`. `weight` may be null.
struct ScaleRow {
  const std::byte* variance;
  const std::byte* weight;
  std::byte* scale;
  int64_t count;
  double epsilon;
};

/// `out` is to be `(x - mean) * scale + bias`. `bias` may be null, and `out` may be `x`.
struct BatchNormTile {
  ConstBlock x;
  Block out;
  int64_t rows;
  int64_t columns;
  const std::byte* mean;
  const std::byte* scale;
  const std::byte* bias;
};

struct BatchNormKernels {
  void (*make_scales)(const ScaleRow& row);
  /// The parameters have an element for each row.
  void (*by_row)(const BatchNormTile& tile);
  /// The parameters have an element for each column.
  void (*by_column)(const BatchNormTile& tile);
};

/// They take and give `widened(dtype)`.
BatchNormKernels batch_norm_kernels(DType dtype);

struct GivenStatistics {
  Layout mean;
  Layout variance;
};

/// The inputs of the step are `x`, the mean and the variance, then the weight and the bias where
/// they are set. All have the shape of `x`, and the parameters are the same along `operands.axes`.
StepPointer prepare_batch_norm(const Capability& row, const Normalisation& operands,
                               const GivenStatistics& statistics, const Layout& output);

}  // namespace tenon::kernels
