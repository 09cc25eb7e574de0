// The element types of tensors, and how they combine.
#pragma once

#if __cplusplus < 202002L
#error "tenon needs C++20 or later: set cpp_std=c++20"
#endif

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>

namespace tenon {

enum class DType : std::uint8_t {
  // Arithmetic dtypes. C64 is two f32, and C128 two f64.
  Bool,
  I8,
  I16,
  I32,
  I64,
  U8,
  U16,
  U32,
  U64,
  F16,
  BF16,
  F32,
  F64,
  C64,
  C128,
  // Storage dtypes. They convert natively; most operations reach them through a fallback copy.
  Bool32,
  F8E4M3FN,
  F8E4M3FNUZ,
  F8E5M2,
  F8E5M2FNUZ,
  F8E8M0,
  // Storage dtypes packed several to a byte, the first element in the lowest bits.
  F4E2M1,
  I4,
  U4,
  I2,
  U2,
  // Storage dtypes of 6 bits. As in ml_dtypes, each element has the low bits of a byte of its own.
  F6E2M3,
  F6E3M2,
};

enum class DTypeKind : std::uint8_t { Bool, Unsigned, Signed, Float, Complex };

struct DTypeInfo {
  DType dtype;
  std::string_view name;
  /// The spelling of NumPy, or of ml_dtypes where NumPy has none.
  std::string_view numpy_name;
  DTypeKind kind;
  /// What an element takes in memory.
  int bits;
};

/// Every dtype, in the order of the enum.
inline constexpr auto dtype_infos = std::to_array<DTypeInfo>({
    {DType::Bool, "bool", "bool", DTypeKind::Bool, 8},
    {DType::I8, "i8", "int8", DTypeKind::Signed, 8},
    {DType::I16, "i16", "int16", DTypeKind::Signed, 16},
    {DType::I32, "i32", "int32", DTypeKind::Signed, 32},
    {DType::I64, "i64", "int64", DTypeKind::Signed, 64},
    {DType::U8, "u8", "uint8", DTypeKind::Unsigned, 8},
    {DType::U16, "u16", "uint16", DTypeKind::Unsigned, 16},
    {DType::U32, "u32", "uint32", DTypeKind::Unsigned, 32},
    {DType::U64, "u64", "uint64", DTypeKind::Unsigned, 64},
    {DType::F16, "f16", "float16", DTypeKind::Float, 16},
    {DType::BF16, "bf16", "bfloat16", DTypeKind::Float, 16},
    {DType::F32, "f32", "float32", DTypeKind::Float, 32},
    {DType::F64, "f64", "float64", DTypeKind::Float, 64},
    {DType::C64, "c64", "complex64", DTypeKind::Complex, 64},
    {DType::C128, "c128", "complex128", DTypeKind::Complex, 128},
    {DType::Bool32, "bool32", "bool32", DTypeKind::Bool, 32},
    {DType::F8E4M3FN, "f8e4m3fn", "float8_e4m3fn", DTypeKind::Float, 8},
    {DType::F8E4M3FNUZ, "f8e4m3fnuz", "float8_e4m3fnuz", DTypeKind::Float, 8},
    {DType::F8E5M2, "f8e5m2", "float8_e5m2", DTypeKind::Float, 8},
    {DType::F8E5M2FNUZ, "f8e5m2fnuz", "float8_e5m2fnuz", DTypeKind::Float, 8},
    {DType::F8E8M0, "f8e8m0", "float8_e8m0fnu", DTypeKind::Float, 8},
    {DType::F4E2M1, "f4e2m1", "float4_e2m1fn", DTypeKind::Float, 4},
    {DType::I4, "i4", "int4", DTypeKind::Signed, 4},
    {DType::U4, "u4", "uint4", DTypeKind::Unsigned, 4},
    {DType::I2, "i2", "int2", DTypeKind::Signed, 2},
    {DType::U2, "u2", "uint2", DTypeKind::Unsigned, 2},
    {DType::F6E2M3, "f6e2m3", "float6_e2m3fn", DTypeKind::Float, 8},
    {DType::F6E3M2, "f6e3m2", "float6_e3m2fn", DTypeKind::Float, 8},
});

inline constexpr std::size_t dtype_count = dtype_infos.size();

constexpr const DTypeInfo& info(DType dtype) {
  return dtype_infos[static_cast<std::size_t>(dtype)];
}

/// The lower-case name: "bf16".
constexpr std::string_view to_string(DType dtype) {
  return info(dtype).name;
}

/// Reads tenon's name for a dtype ("bf16") or NumPy's ("bfloat16").
constexpr std::optional<DType> parse_dtype(std::string_view text) {
  for (const DTypeInfo& entry : dtype_infos) {
    if (text == entry.name || text == entry.numpy_name) return entry.dtype;
  }
  return std::nullopt;
}

/// Bytes in one element; 1 for the packed dtypes, whose elements share a byte.
constexpr std::size_t itemsize(DType dtype) {
  return static_cast<std::size_t>(info(dtype).bits + 7) / 8;
}

constexpr bool is_bool(DType dtype) {
  return info(dtype).kind == DTypeKind::Bool;
}
constexpr bool is_signed_integer(DType dtype) {
  return info(dtype).kind == DTypeKind::Signed;
}
constexpr bool is_unsigned_integer(DType dtype) {
  return info(dtype).kind == DTypeKind::Unsigned;
}
constexpr bool is_integer(DType dtype) {
  return is_signed_integer(dtype) || is_unsigned_integer(dtype);
}
/// True for the real floating-point dtypes.
constexpr bool is_float(DType dtype) {
  return info(dtype).kind == DTypeKind::Float;
}
constexpr bool is_complex(DType dtype) {
  return info(dtype).kind == DTypeKind::Complex;
}
constexpr bool is_packed(DType dtype) {
  return info(dtype).bits < 8;
}
/// The bits that encode a value, without those that only fill its byte.
constexpr int encoding_bits(DType dtype) {
  return dtype == DType::F6E2M3 || dtype == DType::F6E3M2 ? 6 : info(dtype).bits;
}

namespace detail {

/// 0 for bools, 1 for integers, 2 for floats and 3 for complex numbers.
constexpr int kind_rank(DType dtype) {
  if (is_bool(dtype)) return 0;
  if (is_integer(dtype)) return 1;
  return is_float(dtype) ? 2 : 3;
}

}  // namespace detail

/// The dtype of a complex number's parts; any other dtype as it is.
constexpr DType real_dtype(DType dtype) {
  if (dtype == DType::C64) return DType::F32;
  return dtype == DType::C128 ? DType::F64 : dtype;
}

/// The arithmetic dtype that stands in for a storage dtype, holding all its values exactly. An
/// arithmetic dtype stands for itself.
constexpr DType arithmetic_dtype(DType dtype) {
  if (dtype <= DType::C128) return dtype;
  switch (info(dtype).kind) {
    case DTypeKind::Bool: return DType::Bool;
    case DTypeKind::Signed: return DType::I8;
    case DTypeKind::Unsigned: return DType::U8;
    default: return DType::F32;
  }
}

/// The dtype in which two operands meet, or nothing for u64 with a signed integer.
constexpr std::optional<DType> promote_types(DType first, DType second) {
  if (first == second) return first;
  const bool ordered = info(first).kind <= info(second).kind;
  const DType low = arithmetic_dtype(ordered ? first : second);
  const DType high = arithmetic_dtype(ordered ? second : first);
  if (low == high) return low;
  if (info(low).kind == info(high).kind) {
    if (itemsize(low) == itemsize(high)) return DType::F32;  // f16 with bf16
    return itemsize(low) > itemsize(high) ? low : high;
  }
  if (is_unsigned_integer(low) && is_signed_integer(high) && itemsize(low) >= itemsize(high)) {
    if (low == DType::U64) return std::nullopt;
    if (low == DType::U32) return DType::I64;
    return low == DType::U16 ? DType::I32 : DType::I16;
  }
  return low == DType::F64 ? DType::C128 : high;
}

/// The bits of an f16 element. It converts to and from other numbers; compute with tensors.
struct Float16 {
  std::uint16_t bits = 0;

  Float16() = default;
  /// Rounds once, to nearest even.
  explicit Float16(double value);
  operator float() const;
};

/// The bits of a bf16 element. It converts to and from other numbers; compute with tensors.
struct BFloat16 {
  std::uint16_t bits = 0;

  BFloat16() = default;
  /// Rounds once, to nearest even.
  explicit BFloat16(double value);
  operator float() const;
};

/// A C++ type that is the element of an arithmetic dtype.
template <class T>
concept Element =
    (std::is_integral_v<T> && sizeof(T) <= 8) || std::is_same_v<T, float> ||
    std::is_same_v<T, double> || std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16> ||
    std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;

/// The dtype whose elements are `T`.
template <Element T>
inline constexpr DType dtype_of = [] {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::Bool;
  } else if constexpr (std::is_integral_v<T>) {
    const DType narrowest = std::is_signed_v<T> ? DType::I8 : DType::U8;
    const int doublings = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
    return static_cast<DType>(static_cast<int>(narrowest) + doublings);
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? DType::F32 : DType::F64;
  } else if constexpr (sizeof(T) == 2) {
    return std::is_same_v<T, Float16> ? DType::F16 : DType::BF16;
  } else {
    return sizeof(T) == 8 ? DType::C64 : DType::C128;
  }
}();

/// The C++ type of an arithmetic dtype's elements.
template <DType dtype>
  requires(dtype <= DType::C128)
using ElementOf = std::tuple_element_t<
    static_cast<std::size_t>(dtype),
    std::tuple<bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
               std::uint16_t, std::uint32_t, std::uint64_t, Float16, BFloat16, float, double,
               std::complex<float>, std::complex<double>>>;

}  // namespace tenon
