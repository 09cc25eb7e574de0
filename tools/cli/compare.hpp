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
};

/// How they differ; nothing if they agree. Integers compare exactly, and NaN equals NaN.
std::optional<std::string> difference(const onnx::Value& actual, const onnx::Value& expected,
                                      const Tolerance& tolerance);

}  // namespace tenon::cli
