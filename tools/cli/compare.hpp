// Comparing an output with the expected one.
#pragma once

#include <optional>
#include <string>

#include "tenon/onnx/value.hpp"

namespace tenon::cli {

/// What is not set has its default, widened to the rounding of the dtype.
struct Tolerance {
  std::optional<double> relative;
  std::optional<double> absolute;
  /// In a Fourier transform, every output has the rounding error of the largest.
  bool is_spectrum = false;
  /// Whether the absolute tolerance is by default the relative one times the largest expected
  /// value, since the rounding of a whole model leaves the small elements of a result few digits.
  bool is_scaled = false;
};

/// How they differ; nothing if they agree. Integers compare exactly, and NaN equals NaN.
std::optional<std::string> difference(const onnx::Value& actual, const onnx::Value& expected,
                                      const Tolerance& tolerance);

/// Both are infinite where there is no distance, as between shapes or strings that differ.
struct Deviation {
  /// The greatest of any element.
  double absolute = 0;
  /// The Euclidean length of the difference, over that of what is expected.
  double relative = 0;
};

Deviation deviation(const onnx::Value& actual, const onnx::Value& expected);

}  // namespace tenon::cli
