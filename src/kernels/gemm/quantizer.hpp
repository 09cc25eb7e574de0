// The numbers that take a whole tensor to bytes and back.
#pragma once

#include <cmath>
#include <optional>

#include "kernels/gemm/epilogue.hpp"

namespace tenon::kernels {

constexpr bool is_byte(DType dtype) {
  return dtype == DType::I8 || dtype == DType::U8;
}

/// Flipping this bit of a byte moves it by 128, from i8 to u8 or back.
inline constexpr std::uint8_t sign_bit = 0x80;

struct Quantizer {
  /// i8 or u8.
  DType dtype;
  float scale;
  std::int32_t zero_point;
  /// The bounds of a real number before it is quantized. Its slope is 1.
  ClampBounds bounds = {};

  /// Whether a byte stands for the same number in both.
  bool is_like(const Quantizer& other) const {
    return dtype == other.dtype && scale == other.scale && zero_point == other.zero_point;
  }

  /// The bounds of a byte, less the zero point.
  ClampBounds bounds_in_steps() const {
    const auto lowest = static_cast<float>((dtype == DType::I8 ? -128 : 0) - zero_point);
    const auto steps = [&](float bound) {
      return std::clamp(std::nearbyint(bound / std::abs(scale)), lowest, lowest + 255);
    };
    return {steps(bounds.low), steps(bounds.high)};
  }
};

/// How the results of a product become bytes.
struct Requantization {
  Quantizer first;
  /// If set, those bytes are dequantized, a residual may be added, and this quantizes them again.
  std::optional<Quantizer> second = {};
  /// Of the residual, if there is one.
  std::optional<Quantizer> residual = {};
  /// Whether the second adds its zero point before it rounds, which matters in a tie. It then has
  /// no bounds.
  bool rounds_last = false;

  const Quantizer& last() const { return second ? *second : first; }
};

/// A `Requantization`, in steps from the zero point of each result.
struct RequantizationParams {
  ClampBounds first;
  /// The second result is `first * first_ratio + residual * residual_ratio + shift`, where the
  /// residual is flipped into u8.
  float first_ratio;
  float residual_ratio;
  float shift;
  std::uint8_t residual_flip;
  ClampBounds second;
  /// Of the last result.
  std::int32_t zero_point;
};

}  // namespace tenon::kernels
