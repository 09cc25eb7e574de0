// Fourier transforms by their definition.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "support/probe.hpp"
#include "tenon/ops/fft.hpp"

namespace tenon::test {
namespace {

enum class Kind : std::uint8_t { Fft, Ifft, Rfft, Irfft };

/// Term `term` of the whole input, given its lane.
Number input_term(const std::vector<Number>& lane, Kind kind, int64_t length, int64_t term) {
  const bool is_mirrored = kind == Kind::Irfft && 2 * term > length;
  const int64_t stored = is_mirrored ? length - term : term;
  if (stored >= std::ssize(lane)) return 0;
  return is_mirrored ? std::conj(lane[stored]) : lane[stored];
}

Array transformed(const Array& x, Kind kind, int64_t axis, int64_t length, FftNorm norm) {
  const bool is_forward = kind == Kind::Fft || kind == Kind::Rfft;
  const auto size = static_cast<Real>(length);
  Real divisor = is_forward == (norm == FftNorm::Forward) ? size : 1;
  if (norm == FftNorm::Ortho) divisor = std::sqrt(size);
  std::vector<Number> roots;
  for (int64_t power = 0; power < length; ++power) {
    const Real turns = static_cast<Real>(is_forward ? -power : power) / size;
    roots.push_back(std::polar(1 / divisor, 2 * std::numbers::pi_v<Real> * turns));
  }
  Shape shape = x.shape;
  shape[axis] = kind == Kind::Rfft ? (length / 2) + 1 : length;
  const int64_t inner = Shape(std::span(shape).subspan(axis + 1)).numel();
  Array result{x.dtype, shape, std::vector<Number>(shape.numel())};
  for (int64_t index = 0; index < shape.numel() / shape[axis]; ++index) {
    const auto place = [&](int64_t terms, int64_t term) {
      return (((index / inner * terms) + term) * inner) + (index % inner);
    };
    std::vector<Number> lane(x.shape[axis]);
    for (int64_t term = 0; term < x.shape[axis]; ++term) {
      lane[term] = x.values[place(x.shape[axis], term)];
    }
    std::vector<Number> sums(shape[axis]);
    for (int64_t term = 0; term < length; ++term) {
      const Number value = input_term(lane, kind, length, term);
      for (int64_t out = 0, end = shape[axis]; out < end; ++out) {
        sums[out] += value * roots[out * term % length];
      }
    }
    for (int64_t out = 0; out < shape[axis]; ++out) {
      result.values[place(shape[axis], out)] = kind == Kind::Irfft ? sums[out].real() : sums[out];
    }
  }
  return result;
}

/// Rounding errors spread evenly, so they go by the root mean square of the result.
Expected expected_of(const Array& exact) {
  Real energy = 0;
  for (const Number& value : exact.values) energy += std::norm(value);
  return {exact, {16, std::sqrt(energy / static_cast<Real>(exact.values.size()))}};
}

/// The reference is quadratic, so no axis is long.
Shape signal_shape(Random& random, int64_t least_rank) {
  Shape shape = random.shape(random.integer(least_rank, 3));
  for (int64_t& size : shape)
    size = size > 30 ? random.integer(30, 80) : std::max<int64_t>(size, 2);
  return shape;
}

template <Kind kind, Tensor (*function)(const Tensor&, const FftOptions&, const Output&)>
Trial axis_trial(DType dtype, Random& random) {
  const Shape shape = signal_shape(random, 1);
  FftOptions options{.axis = random.integer(0, std::ssize(shape) - 1),
                     .norm = static_cast<FftNorm>(random.integer(0, 2))};
  const int64_t size = shape[options.axis];
  if (random.coin()) options.n = random.integer(2, size + 4);
  const int64_t length = options.n.value_or(kind == Kind::Irfft ? 2 * (size - 1) : size);
  return {{random.array(dtype, shape)},
          [=](const Tensors& x, const Output& out) { return function(x[0], options, out); },
          [=](const Arrays& x) {
            return expected_of(transformed(x[0], kind, options.axis, length, options.norm));
          }};
}

template <Kind kind, Tensor (*function)(const Tensor&, const FftnOptions&, const Output&),
          bool is_planar>
Trial axes_trial(DType dtype, Random& random) {
  Shape shape = signal_shape(random, 2);
  for (int64_t& size : shape) size = std::min<int64_t>(size, 16);
  const int64_t rank = std::ssize(shape);
  Index axes = is_planar ? Index{rank - 2, rank - 1} : random.permutation(rank);
  if (!is_planar) axes.resize(random.integer(1, rank));
  FftnOptions options{.axes = is_planar ? Axes() : Axes(axes),
                      .norm = static_cast<FftNorm>(random.integer(0, 2))};
  for (const int64_t axis : axes) {
    options.s.push_back(shape[axis] + (random.coin() ? 0 : random.integer(-1, 2)));
  }
  const auto reference = [=](const Arrays& x) {
    constexpr Kind others = kind == Kind::Fft || kind == Kind::Rfft ? Kind::Fft : Kind::Ifft;
    Array result = x[0];
    for (std::size_t index = 0; index < axes.size(); ++index) {
      const Kind stage = index + 1 == axes.size() ? kind : others;
      result = transformed(result, stage, axes[index], options.s[index], options.norm);
    }
    return expected_of(result);
  };
  return {{random.array(dtype, shape)},
          [=](const Tensors& x, const Output& out) { return function(x[0], options, out); },
          reference};
}

const ProbeList fourier_probes({
    {Op::Fft, "fft", axis_trial<Kind::Fft, fft>},
    {Op::Fft, "ifft", axis_trial<Kind::Ifft, ifft>},
    {Op::Rfft, "rfft", axis_trial<Kind::Rfft, rfft>},
    {Op::Irfft, "irfft", axis_trial<Kind::Irfft, irfft>},
    {Op::Fft, "fftn", axes_trial<Kind::Fft, fftn, false>},
    {Op::Fft, "ifftn", axes_trial<Kind::Ifft, ifftn, false>},
    {Op::Rfft, "rfftn", axes_trial<Kind::Rfft, rfftn, false>},
    {Op::Irfft, "irfftn", axes_trial<Kind::Irfft, irfftn, false>},
    {Op::Fft, "fft2", axes_trial<Kind::Fft, fft2, true>},
    {Op::Fft, "ifft2", axes_trial<Kind::Ifft, ifft2, true>},
    {Op::Rfft, "rfft2", axes_trial<Kind::Rfft, rfft2, true>},
    {Op::Irfft, "irfft2", axes_trial<Kind::Irfft, irfft2, true>},
});

}  // namespace
}  // namespace tenon::test
