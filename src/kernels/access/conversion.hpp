// Converting contiguous elements between any two dtypes.
#pragma once

#include <array>
#include <cstddef>

#include "kernels/block.hpp"

namespace tenon::kernels {

/// One vector kernel, or null if the pair goes through another dtype. There is one between any two
/// of bool, the integers, f32 and f64; between f32 and each narrower float; and from a complex
/// dtype to its real part, bool or the other complex dtype, and back from the real part.
RowKernel direct_conversion(DType from, DType to);

/// f64 to f32, or a 64-bit integer to f64, setting the last bit if the result is inexact. Rounding
/// that to a narrower float gives what rounding once would.
RowKernel round_to_odd(DType from);

/// A chain of direct conversions. Here a packed element has a byte to itself.
class Conversion {
 public:
  /// The most elements that pass through the chain at a time.
  static constexpr int64_t chunk = 512;
  using Staging = std::array<std::byte, chunk * sizeof(std::complex<double>)>;

  Conversion(DType from, DType to);

  /// Whether the bits stay as they are.
  bool is_copy() const { return length_ == 0; }
  /// Not for a copy.
  void operator()(const std::byte* source, std::byte* destination, int64_t count) const;

 private:
  void append(RowKernel stage) { stages_[length_++] = stage; }
  void plan(DType from, DType to);
  void plan_narrow_float(DType from, DType to);

  std::array<RowKernel, 4> stages_{};
  std::uint8_t length_ = 0;
  DType from_;
  DType to_;
};

}  // namespace tenon::kernels
