// Small codes as a stream of bits, the first in the lowest.
#pragma once

#include <cstdint>

#include "tenon/tensor.hpp"

namespace tenon::detail {

/// Each group of codes becomes one number in base `radix`, whose least digit is the first code. The
/// numbers follow one another with no gap. Plain codes of n bits are groups of 1 in base 2^n.
class DigitPacking {
 public:
  /// Throws `ErrorCode::InvalidFile` unless the radix is from 2 to 256 and a group fits in an i64.
  DigitPacking(std::int64_t radix, std::int64_t group_size);

  std::int64_t radix() const { return radix_; }
  std::int64_t group_size() const { return group_size_; }
  int group_bits() const { return group_bits_; }
  /// How many words of that dtype hold so many codes.
  std::int64_t words(std::int64_t codes, DType word) const;

  /// Packs u8 codes along their last axis into unsigned words. Unused bits are zero.
  Tensor pack(const Tensor& codes, DType word) const;
  /// The inverse. The last axis must have just the words that hold `count` codes.
  Tensor unpack(const Tensor& words, std::int64_t count) const;

 private:
  std::int64_t radix_;
  std::int64_t group_size_;
  int group_bits_ = 0;
};

}  // namespace tenon::detail
