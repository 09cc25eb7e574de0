#include "core/integer_math.hpp"

#include "core/fail.hpp"

namespace tenon::detail {

std::int64_t checked_multiply(std::int64_t left, std::int64_t right) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(left, right, &product)) {
    fail(ErrorCode::LimitExceeded, "the size {} * {} overflows 64 bits", left, right);
  }
  return product;
}

std::int64_t checked_add(std::int64_t left, std::int64_t right) {
  std::int64_t sum = 0;
  if (__builtin_add_overflow(left, right, &sum)) {
    fail(ErrorCode::LimitExceeded, "the size {} + {} overflows 64 bits", left, right);
  }
  return sum;
}

}  // namespace tenon::detail
