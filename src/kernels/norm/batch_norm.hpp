// Normalising by given statistics, in one pass.
#pragma once

#include "kernels/norm/normalise.hpp"

namespace tenon::kernels {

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
