// Conversions of single f16 and bf16 values. Tensors convert in kernels/convert.cpp.
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "tenon/dtype.hpp"

namespace tenon {
namespace {

constexpr unsigned sign_bit = 0x8000;

struct HalfFormat {
  int mantissa_bits;
  int bias;

  unsigned infinity() const { return ((2U * bias) + 1) << mantissa_bits; }

  std::uint16_t encode(double value) const {
    const unsigned sign = std::signbit(value) ? sign_bit : 0;
    if (std::isnan(value)) return sign | infinity() | (1U << (mantissa_bits - 1));
    const int exponent = std::max(std::ilogb(value), 1 - bias);
    if (exponent > bias) return sign | infinity();
    // A mantissa that rounds up to the next power of two carries into the exponent.
    const double units = std::nearbyint(std::ldexp(std::abs(value), mantissa_bits - exponent));
    return sign | (((exponent + bias - 1) << mantissa_bits) + static_cast<unsigned>(units));
  }

  float decode(std::uint16_t bits) const {
    const unsigned magnitude = bits & ~sign_bit;
    const int field = std::max(static_cast<int>(magnitude >> mantissa_bits), 1);
    const unsigned units = magnitude - ((field - 1) << mantissa_bits);
    float value = std::numeric_limits<float>::quiet_NaN();
    if (magnitude < infinity()) {
      value = std::ldexp(static_cast<float>(units), field - bias - mantissa_bits);
    } else if (magnitude == infinity()) {
      value = std::numeric_limits<float>::infinity();
    }
    return (bits & sign_bit) != 0 ? -value : value;
  }
};

constexpr HalfFormat f16{.mantissa_bits = 10, .bias = 15};
constexpr HalfFormat bf16{.mantissa_bits = 7, .bias = 127};

}  // namespace

Float16::Float16(double value) : bits(f16.encode(value)) {}
Float16::operator float() const {
  return f16.decode(bits);
}

BFloat16::BFloat16(double value) : bits(bf16.encode(value)) {}
BFloat16::operator float() const {
  return std::bit_cast<float>(std::uint32_t{bits} << 16);
}

}  // namespace tenon
