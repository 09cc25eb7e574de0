// The product of the pivots of a matrix.
#pragma once

#include <cmath>
#include <complex>
#include <numbers>

namespace tenon::kernels {

/// `mantissa * 2^exponent`, which no product of pivots can overflow.
class Determinant {
 public:
  using Number = std::complex<double>;

  void multiply(Number factor) { mantissa_ = normalised(mantissa_ * normalised(factor)); }
  /// Never -0.
  Number value() const { return mantissa_ == 0.0 ? 0 : scaled(mantissa_, exponent_); }
  Number sign() const { return mantissa_ == 0.0 ? 0 : mantissa_ / magnitude(); }
  double logarithm() const {
    // A magnitude from 1 up to 2 makes the logarithm of 1 exact.
    int power = 0;
    const double fraction = std::frexp(magnitude(), &power);
    return std::log(2 * fraction) + ((exponent_ + power - 1) * std::numbers::ln2);
  }

 private:
  static Number scaled(Number number, int power) {
    if (power == 0) return number;
    return {std::ldexp(number.real(), power), std::ldexp(number.imag(), power)};
  }

  double magnitude() const {
    return mantissa_.imag() == 0 ? std::abs(mantissa_.real()) : std::abs(mantissa_);
  }

  Number normalised(Number number) {
    const double size = std::max(std::abs(number.real()), std::abs(number.imag()));
    if (size > 0x1p-400 && size < 0x1p400) return number;
    int power = 0;
    std::frexp(size, &power);
    exponent_ += power;
    return scaled(number, -power);
  }

  Number mantissa_ = 1;
  int exponent_ = 0;
};

}  // namespace tenon::kernels
