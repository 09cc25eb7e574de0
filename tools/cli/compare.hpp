// Comparing an output with the expected one.
#pragma once

#include <optional>
#include <string>

#include "tenon/tensor.hpp"

namespace tenon::cli {

/// What is not set has its default, widened to the rounding of the dtype.
struct Tolerance {
  std::optional<double> relative;
  std::optional<double> absolute;
};

/// How they differ; nothing if they agree. Integers compare exactly, and NaN equals NaN.
std::optional<std::string> difference(const Tensor& actual, const Tensor& expected,
                                      const Tolerance& tolerance);

}  // namespace tenon::cli
