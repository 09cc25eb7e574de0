// The values that a narrow dtype holds.
#pragma once

#include <cmath>

#include "tenon/dtype.hpp"

namespace tenon::detail {

struct ValueRange {
  double low;
  double high;
};

/// The least and the greatest finite value of an integer dtype, or of a signed float of at most
/// 8 bits.
inline ValueRange finite_range(DType dtype) {
  switch (dtype) {
    case DType::F4E2M1: return {-6, 6};
    case DType::F8E4M3FN: return {-448, 448};
    case DType::F8E4M3FNUZ: return {-240, 240};
    case DType::F8E5M2:
    case DType::F8E5M2FNUZ: return {-57344, 57344};
    default: break;
  }
  const double count = std::ldexp(1, info(dtype).bits);
  const double low = is_signed_integer(dtype) ? -count / 2 : 0;
  return {low, low + count - 1};
}

}  // namespace tenon::detail
