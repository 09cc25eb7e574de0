// Scalar references for reductions, scans and normalisations. Axes are in range, and not negative.
#pragma once

#include <optional>

#include "reference/source.hpp"
#include "tenon/capabilities/op.hpp"

namespace tenon::reference {

struct Reduction {
  /// `Op::Nonzero` counts.
  Op op;
  /// Of a norm.
  Real order = 2;
  /// A variance divides by the count less this.
  Real correction = 0;
  /// Makes a variance a standard deviation.
  bool takes_root = false;
};

/// Of all the elements.
Number fold(const Reduction& reduction, const Source& x);
void reduce(const Reduction& reduction, const Source& x, const IntList& axes, Sink out);

struct Scan {
  Op op;
  std::size_t axis;
  bool include_initial;
  bool exclusive;
  bool reverse;
};

void scan(const Scan& scan, const Source& x, Sink out);

struct Normalisation {
  /// Softmax, LogSoftmax, LayerNorm or RmsNorm, for `normalise`.
  Op op;
  Real epsilon = 0;
  std::optional<Source> weight = {};
  std::optional<Source> bias = {};
};

/// The weight and the bias broadcast.
void normalise(const Normalisation& layer, const Source& x, const IntList& axes, Sink out);
// In these two, each parameter has one value for each channel.
void group_norm(const Normalisation& layer, const Source& x, int64_t groups, Sink out);
void batch_norm(const Normalisation& layer, const Source& x, const Source& mean,
                const Source& variance, Sink out);

}  // namespace tenon::reference
