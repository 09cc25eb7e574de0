#include "kernels/fourier/roots.hpp"

#include <array>
#include <bit>
#include <cstring>
#include <numbers>

#include "kernels/fourier/butterfly.hpp"

namespace tenon::kernels {

Roots::Roots(int64_t order)
    : order_(order),
      fine_bits_(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(order))) / 2) {
  const long double angle = 2 * std::numbers::pi_v<long double> / static_cast<long double>(order);
  const auto root = [&](int64_t power) {
    return std::polar(1.0L, angle * static_cast<long double>(power));
  };
  const int64_t step = int64_t{1} << fine_bits_;
  for (int64_t power = 0; power < step; ++power) fine_.push_back(root(power));
  for (int64_t power = 0; power < order; power += step) coarse_.push_back(root(power));
}

std::complex<double> Roots::operator()(int64_t power) const {
  static constexpr std::array<std::complex<double>, 4> on_axes{{{1, 0}, {0, 1}, {-1, 0}, {0, -1}}};
  power %= order_;
  if (4 * power % order_ == 0) return on_axes[4 * power / order_];
  return std::complex<double>(coarse_[power >> fine_bits_] * fine_[power & (fine_.size() - 1)]);
}

RootTable make_table(DType dtype, int64_t count, FunctionRef<std::complex<double>(int64_t)> entry) {
  RootTable table((count * pitch_of(dtype)) + bundle_bytes);
  for (int64_t index = 0; index < count; ++index) {
    const std::complex<double> wide = entry(index);
    const std::complex<float> narrow(wide);
    if (dtype == DType::C64) {
      std::memcpy(&table[index * sizeof(narrow)], &narrow, sizeof(narrow));
    } else {
      std::memcpy(&table[index * sizeof(wide)], &wide, sizeof(wide));
    }
  }
  return table;
}

}  // namespace tenon::kernels
