// Scalar references for statistics and signals. Their options are tested beside NumPy's.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "support/probe.hpp"
#include "tenon/tenon.hpp"

namespace tenon::test {
namespace {

using Lane = std::vector<Number>;

constexpr Real pi = std::numbers::pi_v<Real>;
/// For sums of some dozens of terms, which may cancel.
constexpr Accuracy summed{.ulps = 16, .scale = 64};

Expected table_of(const Shape& shape, const Accuracy& accuracy,
                  const std::function<Number(const Index&)>& element) {
  return {Array::generate(DType::C128, shape, element), accuracy};
}

Lane row_of(const Array& x, int64_t row) {
  const auto first = x.values.begin() + (row * x.shape[1]);
  return {first, first + x.shape[1]};
}

/// Rows of 3 to 18 elements.
Shape rows_of(Random& random) {
  const int64_t length = random.integer(3, 18);
  return {1 + (random.elements() / length), length};
}

Trial quantile_trial(DType dtype, Random& random) {
  return {{random.array(dtype, rows_of(random))},
          [](const Tensors& x, const Output& out) {
            return quantile(x[0], Tensor::from({0.5, 0.125}), 1, {}, out);
          },
          [](const Arrays& x) {
            return table_of({2, x[0].shape[0]}, {.ulps = 2, .scale = 4}, [&](const Index& at) {
              Lane lane = row_of(x[0], at[1]);
              std::ranges::sort(lane, {}, [](Number value) { return value.real(); });
              const Real position =
                  (at[0] == 0 ? 0.5L : 0.125L) * static_cast<Real>(lane.size() - 1);
              const auto below = static_cast<std::size_t>(position);
              return lane[below] +
                     ((lane[below + 1] - lane[below]) * (position - static_cast<Real>(below)));
            });
          }};
}

Trial histogram_trial(DType dtype, Random& random) {
  return {{random.array(dtype, random.shape(), {.has_extremes = true})},
          [](const Tensors& x, const Output& out) {
            return histogram(x[0], {5, {{-2, 3}}}, out).counts;
          },
          [](const Arrays& x) {
            return table_of({5}, {}, [&](const Index& bin) -> Real {
              return std::ranges::count_if(x[0].values, [&](Number value) {
                return std::floor(value.real()) == static_cast<Real>(bin[0] - 2) ||
                       (bin[0] == 4 && value == 3.0L);
              });
            });
          }};
}

Trial bincount_trial(DType dtype, Random& random) {
  return {{random.array(dtype, random.shape(), {.low = 0, .high = 6})},
          [](const Tensors& x, const Output& out) { return bincount(x[0], {.minlength = 8}, out); },
          [](const Arrays& x) {
            return table_of({8}, {}, [&](const Index& bin) -> Real {
              return std::ranges::count(x[0].values, Number(bin[0]));
            });
          }};
}

Trial cdist_trial(DType dtype, Random& random) {
  const Shape shape = rows_of(random);
  return {{random.array(dtype, shape), random.array(dtype, {random.integer(2, 20), shape[1]})},
          [](const Tensors& x, const Output& out) { return cdist(x[0], x[1], {}, out); },
          [](const Arrays& x) {
            return table_of({x[0].shape[0], x[1].shape[0]}, {.ulps = 8}, [&](const Index& at) {
              Real total = 0;
              for (int64_t axis = 0; axis < x[0].shape[1]; ++axis)
                total += std::norm(x[0].at({at[0], axis}) - x[1].at({at[1], axis}));
              return std::sqrt(total);
            });
          }};
}

/// A line from 0 to 1, which every dtype holds, and the ends beyond it.
Trial interp_trial(DType dtype, Random& random) {
  const Array points{real_dtype(dtype), {2}, {dtype == DType::F8E8M0 ? 0.5L : 0.0L, 1}};
  return {{random.array(real_dtype(dtype), random.shape(), {.low = -1, .high = 2}), points,
           random.array(dtype, {2})},
          [](const Tensors& x, const Output& out) { return interp(x[0], x[1], x[2], {}, out); },
          [](const Arrays& x) {
            const Real start = x[1].values[0].real();
            return table_of(x[0].shape, {.ulps = 4, .scale = 8}, [&](const Index& at) {
              const Real share = std::clamp<Real>((x[0].at(at).real() - start) / (1 - start), 0, 1);
              return (x[2].values[0] * (1 - share)) + (x[2].values[1] * share);
            });
          }};
}

template <bool correlates>
Trial sliding_trial(DType dtype, Random& random) {
  Arrays inputs{random.array(dtype, {random.elements()}),
                random.array(dtype, {random.integer(1, 20)})};
  if (random.coin()) std::swap(inputs[0], inputs[1]);
  return {inputs,
          [](const Tensors& x, const Output& out) {
            return correlates ? correlate(x[0], x[1], Overlap::Full, out)
                              : convolve(x[0], x[1], Overlap::Full, out);
          },
          [](const Arrays& x) {
            const Lane& a = x[0].values;
            const Lane& b = x[1].values;
            Lane sums(a.size() + b.size() - 1);
            for (std::size_t i = 0; i < a.size(); ++i) {
              for (std::size_t k = 0; k < b.size(); ++k)
                sums[i + k] += a[i] * (correlates ? std::conj(b[b.size() - 1 - k]) : b[k]);
            }
            return Expected{{DType::C128, {sums.size()}, sums}, summed};
          }};
}

Trial covariance_trial(DType dtype, Random& random) {
  const int64_t variables = std::min<int64_t>(2 + (random.elements() / 24), 110);
  return {{random.array(dtype, {variables, 24})},
          [](const Tensors& x, const Output& out) { return cov(x[0], {}, out); },
          [=](const Arrays& x) {
            return table_of({variables, variables}, summed, [&](const Index& at) {
              std::array<Number, 3> sums{};
              for (int64_t step = 0; step < 24; ++step) {
                const Number a = x[0].at({at[0], step});
                const Number b = std::conj(x[0].at({at[1], step}));
                sums = {sums[0] + a, sums[1] + b, sums[2] + (a * b)};
              }
              return (sums[2] - (sums[0] * sums[1] / 24.0L)) / 23.0L;
            });
          }};
}

Trial diff_trial(DType dtype, Random& random) {
  const int64_t n = is_bool(dtype) ? 1 : random.integer(1, 2);
  return {{random.array(dtype, rows_of(random))},
          [=](const Tensors& x, const Output& out) { return diff(x[0], {n}, out); },
          [=](const Arrays& x) {
            return table_of({x[0].shape[0], x[0].shape[1] - n}, {.ulps = 2, .scale = 16},
                            [&](const Index& at) {
                              const auto step = [&](int64_t from) {
                                return x[0].at({at[0], from + 1}) - x[0].at({at[0], from});
                              };
                              return n == 1 ? step(at[1]) : step(at[1] + 1) - step(at[1]);
                            });
          }};
}

Trial gradient_trial(DType dtype, Random& random) {
  return {{random.array(dtype, rows_of(random))},
          [](const Tensors& x, const Output& out) { return gradient(x[0], {}, out); },
          [](const Arrays& x) {
            return table_of(x[0].shape, {.ulps = 4, .scale = 1}, [&](const Index& at) {
              const int64_t before = std::max<int64_t>(at[1] - 1, 0);
              const int64_t after = std::min(at[1] + 1, x[0].shape[1] - 1);
              return (x[0].at({at[0], after}) - x[0].at({at[0], before})) /
                     static_cast<Real>(after - before);
            });
          }};
}

Trial trapezoid_trial(DType dtype, Random& random) {
  return {{random.array(dtype, rows_of(random))},
          [](const Tensors& x, const Output& out) { return trapezoid(x[0], {}, out); },
          [](const Arrays& x) {
            return table_of({x[0].shape[0]}, summed, [&](const Index& at) {
              Number area = 0;
              for (int64_t step = 1; step < x[0].shape[1]; ++step)
                area += (x[0].at({at[0], step - 1}) + x[0].at({at[0], step})) / 2.0L;
              return area;
            });
          }};
}

Trial unwrap_trial(DType dtype, Random& random) {
  return {{random.array(dtype, rows_of(random))},
          [](const Tensors& x, const Output& out) { return unwrap(x[0], {}, out); },
          [](const Arrays& x) {
            Real last = 0;
            return table_of(x[0].shape, {.ulps = 4, .scale = 8}, [&](const Index& at) {
              const Real phase = x[0].at(at).real();
              return last = at[1] == 0 ? phase
                                       : phase - (2 * pi * std::round((phase - last) / (2 * pi)));
            });
          }};
}

Trial window_trial(DType dtype, Random& random) {
  const int64_t size = random.elements();
  const bool periodic = random.coin();
  return {{},
          [=](const Tensors&, const Output& out) { return hamming(size, {periodic, dtype}, out); },
          [=](const Arrays&) {
            return table_of({size}, {.ulps = 4, .scale = 1}, [&](const Index& at) {
              return 0.54L - (0.46L * std::cos(2 * pi * static_cast<Real>(at[0]) /
                                               static_cast<Real>(periodic ? size : size - 1)));
            });
          }};
}

Trial stft_trial(DType dtype, Random& random) {
  const int64_t length = 5 + random.elements();
  return {{random.array(dtype, {length})},
          [](const Tensors& x, const Output& out) { return stft(x[0], 4, {3}, out); },
          [=](const Arrays& x) {
            return table_of({is_complex(dtype) ? 4 : 3, 1 + (length / 3)}, summed,
                            [&](const Index& at) {
                              Number term = 0;
                              for (int64_t step = 0; step < 4; ++step) {
                                const int64_t sample = std::abs((3 * at[1]) + step - 2);
                                term += x[0].values[std::min(sample, (2 * (length - 1)) - sample)] *
                                        std::polar(1.0L, -pi * static_cast<Real>(at[0] * step) / 2);
                              }
                              return term;
                            });
          }};
}

Trial unravel_trial(DType dtype, Random& random) {
  return {{random.array(dtype, {random.elements()}, {.low = 0, .high = 29})},
          [](const Tensors& x, const Output& out) { return unravel_index(x[0], {2, 3, 5}, out); },
          [](const Arrays& x) {
            return table_of({3, x[0].shape[0]}, {}, [&](const Index& at) -> Real {
              const auto position = static_cast<int64_t>(x[0].values[at[1]].real());
              return Index{position / 15, position / 5 % 3, position % 5}[at[0]];
            });
          }};
}

const ProbeList statistics_probes({
    {Op::Quantile, "quantile", quantile_trial},
    {Op::Histogram, "histogram", histogram_trial},
    {Op::Bincount, "bincount", bincount_trial},
    {Op::Cdist, "cdist", cdist_trial},
    {Op::Interp, "interp", interp_trial},
    {Op::Correlate, "convolve", sliding_trial<false>},
    {Op::Correlate, "correlate", sliding_trial<true>},
    {Op::Covariance, "cov", covariance_trial},
    {Op::Diff, "diff", diff_trial},
    {Op::Gradient, "gradient", gradient_trial},
    {Op::Trapezoid, "trapezoid", trapezoid_trial},
    {Op::Unwrap, "unwrap", unwrap_trial},
    {Op::Window, "hamming", window_trial},
    {Op::Stft, "stft", stft_trial},
    {Op::UnravelIndex, "unravel_index", unravel_trial},
});

}  // namespace
}  // namespace tenon::test
