// Tables of roots of unity.
#pragma once

#include <complex>
#include <vector>

#include "core/function_ref.hpp"
#include "kernels/block.hpp"

namespace tenon::kernels {

/// The roots of one order. Each is the product of a coarse and a fine one in extended precision,
/// so few sines are taken and no error builds up.
class Roots {
 public:
  explicit Roots(int64_t order);

  /// `exp(2 pi i * power / order)`, for a power that is not negative.
  std::complex<double> operator()(int64_t power) const;

 private:
  int64_t order_;
  int fine_bits_;
  std::vector<std::complex<long double>> coarse_;
  std::vector<std::complex<long double>> fine_;
};

/// Entries of a complex dtype, followed by room for a loop to overrun.
using RootTable = std::vector<std::byte>;

RootTable make_table(DType dtype, int64_t count, FunctionRef<std::complex<double>(int64_t)> entry);

}  // namespace tenon::kernels
