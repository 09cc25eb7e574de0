#include "reference/number.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace tenon::reference {
namespace {

constexpr Real infinity = std::numeric_limits<Real>::infinity();
constexpr Real not_a_number = std::numeric_limits<Real>::quiet_NaN();

struct Format {
  int mantissa_bits;
  int bias;
  Real greatest;
  /// What a greater magnitude rounds to.
  Real overflow = infinity;
  /// False where the code of negative zero stands for NaN.
  bool has_negative_zero = true;
};

Format format_of(DType dtype) {
  switch (real_dtype(dtype)) {
    case DType::F64: return {52, 1023, std::numeric_limits<double>::max()};
    case DType::F32: return {23, 127, std::numeric_limits<float>::max()};
    case DType::BF16: return {7, 127, 0x1.fep127L};
    case DType::F16: return {10, 15, 65504};
    case DType::F8E5M2: return {2, 15, 57344};
    case DType::F8E5M2FNUZ: return {2, 16, 57344, not_a_number, false};
    case DType::F8E4M3FN: return {3, 7, 448, not_a_number};
    case DType::F8E4M3FNUZ: return {3, 8, 240, not_a_number, false};
    case DType::F8E8M0: return {0, 128, 0x1p127L, not_a_number};
    case DType::F6E2M3: return {3, 1, 7.5, 7.5};
    case DType::F6E3M2: return {2, 3, 28, 28};
    default: return {1, 1, 6, 6};
  }
}

Real decode_float(std::uint64_t code, DType dtype) {
  if (dtype == DType::F32) return std::bit_cast<float>(static_cast<std::uint32_t>(code));
  if (dtype == DType::F8E8M0) {
    return code == 255 ? not_a_number : std::ldexp(1.0L, static_cast<int>(code) - 127);
  }
  const Format format = format_of(dtype);
  const std::uint64_t sign = std::uint64_t{1} << (encoding_bits(dtype) - 1);
  if (code == sign && !format.has_negative_zero) return not_a_number;
  const std::uint64_t magnitude = code & (sign - 1);
  const std::uint64_t field = std::max<std::uint64_t>(magnitude >> format.mantissa_bits, 1);
  const std::uint64_t units = magnitude - ((field - 1) << format.mantissa_bits);
  Real value = std::ldexp(static_cast<Real>(units),
                          static_cast<int>(field) - format.bias - format.mantissa_bits);
  if (value > format.greatest) {
    value = units == std::uint64_t{1} << format.mantissa_bits ? infinity : not_a_number;
  }
  return (code & sign) != 0 ? -value : value;
}

std::uint64_t encode_float(Real value, DType dtype) {
  if (dtype == DType::F8E8M0) return std::isnan(value) ? 255 : std::ilogb(value) + 127;
  const Format format = format_of(dtype);
  const std::uint64_t sign = std::uint64_t{1} << (encoding_bits(dtype) - 1);
  if (std::isnan(value)) return format.has_negative_zero ? sign - 1 : sign;
  if (dtype == DType::F32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  const Real magnitude = std::min(std::abs(value), std::ldexp(1.0L, format.bias + 2));
  const int exponent =
      std::isinf(value) ? format.bias + 1 : std::max(std::ilogb(magnitude), 1 - format.bias);
  const Real fraction = std::isinf(value) ? 1 : std::ldexp(magnitude, -exponent);
  const auto units = static_cast<std::uint64_t>(std::ldexp(fraction, format.mantissa_bits));
  const auto field = static_cast<std::uint64_t>(exponent + format.bias - 1);
  return (std::signbit(value) ? sign : 0) | ((field << format.mantissa_bits) + units);
}

std::uint64_t read_code(const void* base, int64_t index, int bits) {
  const auto* bytes = static_cast<const std::uint8_t*>(base);
  if (bits < 8) return (bytes[index * bits / 8] >> (index * bits % 8)) & ((1U << bits) - 1);
  std::uint64_t code = 0;
  std::memcpy(&code, bytes + (index * (bits / 8)), bits / 8);
  return code;
}

void write_code(void* base, int64_t index, int bits, std::uint64_t code) {
  auto* bytes = static_cast<std::uint8_t*>(base);
  if (bits >= 8) {
    std::memcpy(bytes + (index * (bits / 8)), &code, bits / 8);
    return;
  }
  const unsigned mask = ((1U << bits) - 1) << (index * bits % 8);
  std::uint8_t& byte = bytes[index * bits / 8];
  byte = (byte & ~mask) | ((code << (index * bits % 8)) & mask);
}

Real saturated(Real value, DType dtype) {
  const Real end = std::ldexp(1.0L, info(dtype).bits - (is_signed_integer(dtype) ? 1 : 0));
  const Real least = is_signed_integer(dtype) ? -end : 0;
  return std::isnan(value) ? 0 : std::clamp(std::trunc(value), least, end - 1);
}

}  // namespace

Real wrapped(Integer value, DType dtype) {
  if (is_bool(dtype)) return value != 0 ? 1 : 0;
  const Integer modulus = Integer{1} << info(dtype).bits;
  const Integer low = value & (modulus - 1);
  return static_cast<Real>(is_signed_integer(dtype) && low >= modulus / 2 ? low - modulus : low);
}

Real unit_in_last_place(Real value, DType dtype) {
  const Format format = format_of(dtype);
  const int exponent = std::isfinite(value) ? std::ilogb(value) : 0;
  return std::ldexp(1.0L, std::max(exponent, 1 - format.bias) - format.mantissa_bits);
}

Real rounded(Real value, DType dtype) {
  if (real_dtype(dtype) == DType::F32) return static_cast<float>(value);
  const Format format = format_of(dtype);
  if (std::isfinite(format.overflow) && std::isnan(value)) return 0;
  if (dtype == DType::F8E8M0) {
    if (!(value > 0)) return not_a_number;
    value = std::max(value, 0x1p-127L);
  }
  const Real unit = unit_in_last_place(value, dtype);
  const Real nearest = std::nearbyint(value / unit) * unit;
  if (std::abs(nearest) > format.greatest) return std::copysign(format.overflow, value);
  return nearest == 0 && !format.has_negative_zero ? 0 : nearest;
}

Number converted(Number value, DType from, DType to) {
  if (is_bool(to)) return value == Number(0) ? 0 : 1;
  if (is_complex(to)) return {rounded(value.real(), to), rounded(value.imag(), to)};
  if (is_float(to)) return rounded(value.real(), to);
  Real whole = value.real();
  if (is_float(real_dtype(from))) whole = saturated(whole, is_packed(to) ? DType::I32 : to);
  return wrapped(static_cast<Integer>(whole), to);
}

Number stored(Number exact, DType dtype) {
  const bool wraps = is_integer(dtype) && std::isfinite(exact.real());
  return converted(exact, wraps ? dtype : DType::F64, dtype);
}

Real end_of_range(DType dtype, int sign) {
  if (is_bool(dtype)) return sign < 0 ? 0 : 1;
  return is_integer(dtype) ? saturated(sign * infinity, dtype) : sign * infinity;
}

Number read_element(const void* base, int64_t index, DType dtype) {
  if (is_complex(dtype)) {
    return {read_element(base, 2 * index, real_dtype(dtype)).real(),
            read_element(base, (2 * index) + 1, real_dtype(dtype)).real()};
  }
  const std::uint64_t code = read_code(base, index, info(dtype).bits);
  return is_float(dtype) ? decode_float(code, dtype) : wrapped(code, dtype);
}

void write_element(void* base, int64_t index, DType dtype, Number value) {
  if (is_complex(dtype)) {
    write_element(base, 2 * index, real_dtype(dtype), value.real());
    write_element(base, (2 * index) + 1, real_dtype(dtype), value.imag());
    return;
  }
  write_code(base, index, info(dtype).bits,
             is_float(dtype) ? encode_float(value.real(), dtype)
                             : static_cast<std::uint64_t>(static_cast<Integer>(value.real())));
}

}  // namespace tenon::reference
