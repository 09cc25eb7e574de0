// The values that a narrow dtype holds.
#pragma once

#include "tenon/dtype_limits.hpp"

namespace tenon::detail {

struct ValueRange {
  double low;
  double high;
};

/// The least and the greatest finite value of an integer or a float.
constexpr ValueRange finite_range(DType dtype) {
  if (is_float(dtype)) return {finfo(dtype).min, finfo(dtype).max};
  return {static_cast<double>(iinfo(dtype).min), static_cast<double>(iinfo(dtype).max)};
}

}  // namespace tenon::detail
