// The formulas of formulas.py in Eigen, each as one expression. A function takes its operands and
// then its results, which are squares of that side. tools/dev builds this for the machine at hand.
#include <Eigen/Core>
#include <numbers>
#include <unsupported/Eigen/SpecialFunctions>

namespace {

using Arrays = void* const*;

template <class T>
auto square(void* data, Eigen::Index side) {
  return Eigen::Map<Eigen::Array<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>(
      static_cast<T*>(data), side, side);
}

template <class T>
auto row(void* data, Eigen::Index length) {
  return Eigen::Map<Eigen::Array<T, 1, Eigen::Dynamic>>(static_cast<T*>(data), length);
}

}  // namespace

extern "C" {

const char* version() {
  return EIGEN_MAKESTRING(EIGEN_WORLD_VERSION.EIGEN_MAJOR_VERSION.EIGEN_MINOR_VERSION);
}

void polynomial(Arrays arrays, int side) {
  const auto x = square<double>(arrays[0], side);
  square<double>(arrays[1], side) =
      ((((((0.1 * x + 0.2) * x - 0.3) * x + 0.4) * x - 0.5) * x + 0.6) * x - 0.7) * x + 0.8;
}

// An expression would compute a shared part twice, so that is kept for a row at a time.
void black_scholes(Arrays arrays, int side) {
  constexpr double half_root = std::numbers::sqrt2 / 2;
  Eigen::Array<double, 1, Eigen::Dynamic> spread(side);
  Eigen::Array<double, 1, Eigen::Dynamic> upper(side);
  for (int line = 0; line < side; ++line) {
    const auto at = [&](int index) {
      return row<double>(square<double>(arrays[index], side).row(line).data(), side);
    };
    spread = 0.3 * at(2).sqrt();
    upper = ((at(0) / at(1)).log() + 0.065 * at(2)) / spread;
    at(3) = at(0) * (0.5 + 0.5 * (upper * half_root).erf()) -
            at(1) * (-0.02 * at(2)).exp() * (0.5 + 0.5 * ((upper - spread) * half_root).erf());
  }
}

void haversine(Arrays arrays, int side) {
  const auto north = square<double>(arrays[0], side);
  const auto east = square<double>(arrays[1], side);
  square<double>(arrays[2], side) = 12742 * (((north - 0.7) / 2).sin().square() +
                                             0.76 * north.cos() * ((east - 0.2) / 2).sin().square())
                                                .sqrt()
                                                .asin();
}

void stencil(Arrays arrays, int side) {
  const auto whole = square<double>(arrays[0], side);
  const auto u = [&](int down, int across) {
    return whole.block(down, across, side - 2, side - 2);
  };
  square<double>(arrays[1], side - 2) =
      u(1, 1) + 0.2 * (u(2, 1) + u(0, 1) + u(1, 2) + u(1, 0) - 4 * u(1, 1));
}

// Eigen's own broadcasts are not vectorised along the rows.
void density(Arrays arrays, int side) {
  const auto x = square<float>(arrays[0], side);
  const auto centres = row<float>(arrays[1], side);
  for (int line = 0; line < side; ++line)
    row<float>(arrays[2], side)(line) = (-(x.row(line) - centres).square()).exp().sum();
}

void gelu(Arrays arrays, int side) {
  const auto x = square<float>(arrays[0], side);
  const auto bias = row<float>(arrays[1], side);
  for (int line = 0; line < side; ++line) {
    const auto y = x.row(line) + bias;
    square<float>(arrays[2], side).row(line) =
        0.5F * y * (1 + (0.7978845608F * (y + 0.044715F * y * y * y)).tanh());
  }
}

void adam(Arrays arrays, int side) {
  const auto at = [&](int index) { return square<float>(arrays[index], side); };
  at(5) = 0.9F * at(2) + 0.1F * at(1);
  at(6) = 0.999F * at(3) + 0.001F * at(1) * at(1);
  at(4) = at(0) - 0.01F * at(5) / (at(6).sqrt() + 1e-8F);
}

void julia(Arrays arrays, int side) {
  const auto at = [&](int index) { return square<std::complex<double>>(arrays[index], side); };
  at(2) = ((at(0).square() + at(1)).square() + at(1)).square() + at(1);
}

void blend(Arrays arrays, int side) {
  const auto front = square<std::uint8_t>(arrays[0], side);
  const auto back = square<std::uint8_t>(arrays[1], side);
  const auto cover = square<float>(arrays[2], side);
  const auto mixed = (front.cast<float>() * cover + back.cast<float>() * (1 - cover)) / 255;
  square<float>(arrays[3], side) =
      (mixed > 0.5F).select(1 - 2 * (1 - mixed).square(), 2 * mixed.square());
}

}  // extern "C"
