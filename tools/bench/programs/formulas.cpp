// The formulas of formulas.py, compiled.
#include <numbers>

#include "../ops/library.hpp"

namespace tenon::bench {
namespace {

Tensor polynomial(In in) {
  const Tensor& x = in[0];
  return ((((((0.1 * x + 0.2) * x - 0.3) * x + 0.4) * x - 0.5) * x + 0.6) * x - 0.7) * x + 0.8;
}

Tensor haversine(In in) {
  const Tensor chord =
      pow(sin((in[0] - 0.7) / 2), 2) + 0.76 * cos(in[0]) * pow(sin((in[1] - 0.2) / 2), 2);
  return 12742 * asin(sqrt(chord));
}

Tensor stencil(In in) {
  constexpr Slice inner{1, -1};
  const Tensor& u = in[0];
  const Tensor around =
      u(Slice{2}, inner) + u(Slice{0, -2}, inner) + u(inner, Slice{2}) + u(inner, Slice{0, -2});
  return u(inner, inner) + 0.2 * (around - 4 * u(inner, inner));
}

Tensor density(In in) {
  return sum(exp(-(in[0] - in[1]) * (in[0] - in[1])), -1);
}

Tensor tanh_gelu(In in) {
  const Tensor y = in[0] + in[1];
  return 0.5 * y * (1 + tanh(0.7978845608 * (y + 0.044715 * y * y * y)));
}

std::array<Tensor, 3> adam(In in) {
  const Tensor mean = 0.9 * in[2] + 0.1 * in[1];
  const Tensor square = 0.999 * in[3] + 0.001 * in[1] * in[1];
  return {in[0] - 0.01 * mean / (sqrt(square) + 1e-8), mean, square};
}

Tensor julia(In in) {
  Tensor z = in[0];
  for (int step = 0; step < 3; ++step) z = z * z + in[1];
  return z;
}

Tensor blend(In in) {
  const Tensor mixed = (in[0] * in[2] + in[1] * (1 - in[2])) / 255;
  return where(mixed > 0.5, 1 - 2 * (1 - mixed) * (1 - mixed), 2 * mixed * mixed);
}

}  // namespace

Tensor black_scholes(In in) {
  constexpr double half_root = std::numbers::sqrt2 / 2;
  const Tensor& years = in[2];
  const Tensor spread = 0.3 * sqrt(years);
  const Tensor upper = (log(in[0] / in[1]) + 0.065 * years) / spread;
  const Tensor above = 0.5 + 0.5 * erf(upper * half_root);
  const Tensor below = 0.5 + 0.5 * erf((upper - spread) * half_root);
  return in[0] * above - in[1] * exp(-0.02 * years) * below;
}

Functions formulas() {
  return {{"polynomial", compile(polynomial)},
          {"black_scholes", compile(black_scholes)},
          {"haversine", compile(haversine)},
          {"stencil", compile(stencil)},
          {"density", compile(density)},
          {"gelu", compile(tanh_gelu)},
          {"adam", [step = compile(adam)](In in) { return step(in)[0]; }},
          {"julia", compile(julia)},
          {"blend", compile(blend)}};
}

}  // namespace tenon::bench
