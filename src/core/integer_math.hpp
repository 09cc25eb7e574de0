// Rounding and overflow checks for sizes.
#pragma once

#include <cstdint>

namespace tenon::detail {

constexpr std::int64_t divide_up(std::int64_t value, std::int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
  return divide_up(value, multiple) * multiple;
}

/// The size, a multiple of `granule`, of the most even blocks of about `limit` that cover `total`.
constexpr std::int64_t even_block(std::int64_t total, std::int64_t limit,
                                  std::int64_t granule = 1) {
  return total == 0 ? granule : round_up(divide_up(total, divide_up(total, limit)), granule);
}

// These throw `ErrorCode::LimitExceeded` on overflow.
std::int64_t checked_multiply(std::int64_t left, std::int64_t right);
std::int64_t checked_add(std::int64_t left, std::int64_t right);

}  // namespace tenon::detail
