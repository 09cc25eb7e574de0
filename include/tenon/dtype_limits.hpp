// The values that each dtype holds.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <span>

#include "tenon/dtype.hpp"

namespace tenon {

namespace detail {
[[noreturn]] void refuse_dtype(std::string_view caller, DType dtype, std::string_view wanted);
}  // namespace detail

struct FloatInfo {
  /// For a complex dtype, that of its parts.
  DType dtype;
  int bits;
  /// The distance from 1 to the next value.
  double eps;
  /// The least and the greatest finite value.
  double min;
  double max;
  double smallest_normal;
  /// The least positive value.
  double smallest_subnormal;
};

/// Throws unless the dtype is a float or complex.
constexpr FloatInfo finfo(DType dtype) {
  const DType part = real_dtype(dtype);
  const auto of = [=](double eps, double max, double normal) {
    return FloatInfo{part, encoding_bits(part), eps, -max, max, normal, normal * eps};
  };
  switch (part) {
    case DType::F16: return of(0x1p-10, 65504, 0x1p-14);
    case DType::BF16: return of(0x1p-7, 0x1.fep127, 0x1p-126);
    case DType::F32: return of(0x1p-23, 0x1.fffffep127, 0x1p-126);
    case DType::F64: return of(0x1p-52, std::numeric_limits<double>::max(), 0x1p-1022);
    case DType::F8E4M3FN: return of(0x1p-3, 448, 0x1p-6);
    case DType::F8E4M3FNUZ: return of(0x1p-3, 240, 0x1p-7);
    case DType::F8E5M2: return of(0x1p-2, 57344, 0x1p-14);
    case DType::F8E5M2FNUZ: return of(0x1p-2, 57344, 0x1p-15);
    case DType::F8E8M0: return {part, 8, 1, 0x1p-127, 0x1p127, 0x1p-127, 0x1p-127};
    case DType::F4E2M1: return of(0.5, 6, 1);
    case DType::F6E2M3: return of(0x1p-3, 7.5, 1);
    case DType::F6E3M2: return of(0x1p-2, 28, 0x1p-2);
    default: detail::refuse_dtype("finfo", dtype, "a float or complex");
  }
}

struct IntegerInfo {
  DType dtype;
  int bits;
  std::int64_t min;
  std::uint64_t max;
};

/// Throws unless the dtype is an integer.
constexpr IntegerInfo iinfo(DType dtype) {
  if (!is_integer(dtype)) detail::refuse_dtype("iinfo", dtype, "an integer");
  const int bits = info(dtype).bits;
  const bool has_sign = is_signed_integer(dtype);
  const std::uint64_t max = ~std::uint64_t{0} >> (64 - bits + (has_sign ? 1 : 0));
  return {dtype, bits, has_sign ? -static_cast<std::int64_t>(max) - 1 : 0, max};
}

/// Whether `to` holds every value of `from`. As in NumPy, f64 counts as holding every integer.
constexpr bool can_cast(DType from, DType to) {
  if (from == to) return true;
  if (detail::kind_rank(to) < detail::kind_rank(from) || to == DType::F8E8M0) return false;
  if (is_bool(from) || real_dtype(to) == DType::F64) return true;
  if (is_integer(to)) return iinfo(to).min <= iinfo(from).min && iinfo(from).max <= iinfo(to).max;
  const FloatInfo target = finfo(to);
  if (is_integer(from)) {
    const auto greatest = static_cast<double>(iinfo(from).max);
    return greatest < 2 / target.eps && greatest < target.max;
  }
  // Of the storage floats, those of under 8 bits have no special values, and no two others have the
  // same.
  const FloatInfo source = finfo(from);
  return (to == arithmetic_dtype(to) || source.bits < 8) && target.eps <= source.eps &&
         target.max >= source.max && target.smallest_subnormal <= source.smallest_subnormal;
}

/// The dtype in which operands of those dtypes meet, in any order. Throws if there is none.
constexpr DType result_type(std::span<const DType> dtypes) {
  DType common = DType::Bool;
  for (const DType dtype : dtypes) {
    if (detail::kind_rank(dtype) >= detail::kind_rank(common)) common = dtype;
  }
  for (const DType dtype : dtypes) {
    const std::optional<DType> next = promote_types(common, dtype);
    if (!next) detail::refuse_dtype("result_type", DType::U64, "held by any signed integer");
    common = *next;
  }
  return common;
}
constexpr DType result_type(std::initializer_list<DType> dtypes) {
  return result_type(std::span(dtypes));
}

}  // namespace tenon
