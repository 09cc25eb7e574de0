// Fourier transforms, and the windows and filter banks that go with them. These operators keep the
// parts of a number in a last axis: one for a real number, and two for a complex one.
#include <cmath>
#include <numbers>

#include "core/axes.hpp"
#include "core/integer_math.hpp"
#include "onnx/graph/element_type.hpp"
#include "onnx/operators/framework/layer_operands.hpp"
#include "onnx/operators/framework/operator.hpp"
#include "onnx/operators/framework/size_arithmetic.hpp"
#include "ops/elementwise/expression.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/fft.hpp"
#include "tenon/ops/ranges.hpp"
#include "tenon/ops/views.hpp"

namespace tenon::onnx {
namespace {

using detail::Expression;
using detail::malformed;
using detail::reject;

void expect_integer(const NodePlan& node, std::size_t input) {
  if (!node.has_input(input) || dtypes::integers.contains(node.dtype(input))) return;
  malformed("its input {} must be an integer, not {}", input, node.dtype(input));
}

std::int64_t integer_from(const Inputs& inputs, std::size_t input, std::int64_t least) {
  const auto value = inputs[input].item<std::int64_t>();
  if (value < least) reject("its input {} must be at least {}, not {}", input, least, value);
  return value;
}

Tensor from_parts(const Tensor& parts) {
  if (parts.size(-1) == 1) return parts.squeeze(-1);
  if (parts.size(-1) != 2) reject("the last axis of {} must have 1 or 2 parts", parts.shape());
  return parts.contiguous()
      .view(parts.dtype() == DType::F64 ? DType::C128 : DType::C64)
      .squeeze(-1);
}

Tensor to_parts(const Tensor& numbers, DType dtype) {
  return narrow(numbers.unsqueeze(-1).view(real_dtype(numbers.dtype())), dtype);
}

struct Transform {
  bool is_inverse;
  bool is_one_sided;

  bool gives_reals() const { return is_inverse && is_one_sided; }
  Size terms_of(const Size& length) const {
    return is_one_sided && !is_inverse ? (length / 2) + 1 : length;
  }

  Tensor operator()(const Tensor& x, const FftOptions& options) const {
    if (!is_one_sided && !options.n && x.size(options.axis) == 0)
      return x.to(real_dtype(x.dtype()) == DType::F64 ? DType::C128 : DType::C64);
    if (is_inverse) return is_one_sided ? irfft(x, options) : ifft(x, options);
    if (is_one_sided && !is_complex(x.dtype())) return rfft(x, options);
    const Tensor spectrum = fft(x, options);
    return spectrum.slice(options.axis, {.stop = terms_of(spectrum.size(options.axis)).number()});
  }
};

std::int64_t signal_axis(std::int64_t axis, std::size_t rank) {
  const std::size_t resolved = detail::resolve_axis("its input", axis, rank);
  if (resolved + 1 == rank) reject("axis {} holds the parts of the numbers, not a signal", axis);
  return static_cast<std::int64_t>(resolved);
}

Sizes dft_shape(const NodePlan& node, const Transform& transform, const Size& axis) {
  Sizes shape = axis.is_number() ? node.shape(0) : Sizes(node.rank(0));
  shape[node.axis(0, -1)] = transform.gives_reals() ? 1 : 2;
  if (!axis.is_number()) return shape;
  Size& size = shape[signal_axis(axis.number(), shape.size())];
  const Size whole = transform.gives_reals() ? (size - 1) * 2 : size;
  size = transform.terms_of(node.has_input(1) ? sizes::only(node, 1) : whole);
  return shape;
}

Extras for_transforms_in(DType real) {
  return {{OpFamily::Fft}, {real == DType::F64 ? DType::C128 : DType::C64}};
}

OpKernel plan_dft(NodePlan& node) {
  node.expect_integers(1);
  const DType dtype = node.dtype(0);
  const DType wide = node.widens(dtype);
  node.needs(for_transforms_in(wide));
  const Transform transform{.is_inverse = node.flag("inverse"),
                            .is_one_sided = node.flag("onesided")};
  const std::int64_t usual_axis = node.opset() < 20 ? node.integer("axis", 1) : -2;
  node.gives(dtype, [&] {
    return dft_shape(node, transform, node.has_input(2) ? sizes::only(node, 2) : usual_axis);
  });
  return single([=](const Inputs& inputs) {
    const std::int64_t axis = inputs.has(2) ? inputs[2].item<std::int64_t>() : usual_axis;
    FftOptions options{.axis = signal_axis(axis, inputs[0].rank())};
    if (inputs.has(1)) options.n = integer_from(inputs, 1, 1);
    return to_parts(transform(from_parts(widen(inputs[0], wide)), options), dtype);
  });
}

Sizes stft_shape(const NodePlan& node, const Transform& transform) {
  const Sizes signal = node.type(0).shape.value_or(Sizes(3));
  Size length = signal.at(1);
  if (node.has_input(2)) length = node.type(2).shape.value_or(Sizes(1)).at(0);
  if (node.has_input(3)) length = unify(sizes::only(node, 3), node.has_input(2) ? length : Size());
  const Size frames = ((signal[1] - length) / sizes::only(node, 1)) + 1;
  return {signal[0], frames, transform.terms_of(length), 2};
}

/// A view of the frames of STFT: [batch, frames, length].
Tensor frames_of(const Tensor& signal, const Inputs& inputs) {
  std::int64_t length = inputs.has(2) ? inputs[2].numel() : signal.size(1);
  if (inputs.has(3)) length = integer_from(inputs, 3, 1);
  expect_shape("its window", inputs.optional(2), {length});
  const std::int64_t step = integer_from(inputs, 1, 1);
  if (length > signal.size(1)) {
    // The formula for the number of frames gives 0 up to here, and then less.
    if (length - signal.size(1) <= step) return empty({signal.size(0), 0, length}, signal.dtype());
    reject("a frame of {} samples is longer than the signal of {}", length, signal.size(1));
  }
  return sliding_window_view(signal, {length}, 1).slice(1, {.step = step});
}

OpKernel plan_stft(NodePlan& node) {
  expect_integer(node, 1);
  expect_integer(node, 3);
  const DType dtype = node.dtype(0);
  expect_dtype(node, 2, "its window", dtype);
  const DType wide = node.widens(dtype);
  node.needs(for_transforms_in(wide));
  const Transform transform{.is_inverse = false, .is_one_sided = node.flag("onesided", true)};
  node.gives(dtype, [&] { return stft_shape(node, transform); });
  return single([=](const Inputs& inputs) {
    const Tensor x = widen(inputs[0], wide);
    // PyTorch exports a real signal without the axis of its parts.
    const Tensor signal = x.rank() == 2 ? x : from_parts(x);
    if (signal.rank() != 2) reject("its signal must be [batch, samples, parts], not {}", x.shape());
    const Tensor frames = frames_of(signal, inputs);
    if (!inputs.has(2)) return to_parts(transform(frames, {}), dtype);
    return map_tiles(frames.shape(), {{0, 1}, 1 << 16}, [&](TileCut cut) {
      return to_parts(transform(mul(cut(frames), inputs[2]), {}), dtype);
    });
  });
}

DType output_dtype(NodePlan& node) {
  return node.uses(Op::Convert, dtype_of_code(node.integer("output_datatype", 1)));
}

/// A tensor that a formula in f64 gives from the positions along its first axis.
Tensor from_positions(const Shape& shape, DType dtype,
                      detail::FunctionRef<Expression(const Expression&)> formula) {
  const Tensor result = empty(shape, dtype);
  const std::int64_t step = Tiling().elements;
  for (std::int64_t first = 0; first < shape[0] && result.numel() != 0; first += step) {
    const Tensor positions = arange(first, std::min(first + step, shape[0]), 1, DType::F64);
    formula(Expression(positions.unsqueeze(detail::axis_range(1, shape.size()))))
        .evaluate_into(result.slice(0, {first, first + step}));
  }
  return result;
}

/// `constant - first * cos(angle) + second * cos(2 * angle)`, over one turn.
struct CosineWindow {
  double constant;
  double first;
  double second = 0;
};

constexpr CosineWindow blackman{0.42, 0.5, 0.08};
constexpr CosineWindow hann{0.5, 0.5};

OpKernel plan_cosine_window(NodePlan& node, const CosineWindow& window) {
  expect_integer(node, 0);
  const DType dtype = output_dtype(node);
  node.gives(dtype, [&] { return Sizes{sizes::only(node, 0)}; });
  return single([=, is_periodic = node.flag("periodic", true)](const Inputs& inputs) {
    const std::int64_t size = integer_from(inputs, 0, 0);
    return from_positions({size}, dtype, [&](const Expression& position) {
      const Expression turns = position / (is_periodic ? size : size - 1);
      const auto wave = [&](double frequency) {
        return Expression::of(Op::Cos, {turns * (2 * std::numbers::pi * frequency)});
      };
      return (wave(2) * window.second) - (wave(1) * window.first) + window.constant;
    });
  });
}

template <const CosineWindow& window>
OpKernel plan_window(NodePlan& node) {
  return plan_cosine_window(node, window);
}

OpKernel plan_hamming(NodePlan& node) {
  if (node.opset() < 29) return plan_cosine_window(node, {25.0 / 46, 21.0 / 46});
  return plan_cosine_window(node, {node.real("alpha", 0.54F), node.real("beta", 0.46F)});
}

/// The bins of the spectrum at which the triangles of MelWeightMatrix begin, peak and end.
Tensor mel_corners(const Inputs& inputs) {
  constexpr double break_hertz = 700;
  const auto lower = inputs[3].item<double>();
  const auto upper = inputs[4].item<double>();
  if (!(lower >= 0 && lower <= upper && std::isfinite(upper))) {
    reject("its edges must rise from 0 Hz or more, not go from {} to {}", lower, upper);
  }
  // Mels are proportional to this logarithm, and the factor cancels.
  const double first = std::log1p(lower / break_hertz);
  const double last = std::log1p(upper / break_hertz);
  const std::int64_t count = detail::checked_add(integer_from(inputs, 0, 0), 2);
  const double bins_per_hertz = (static_cast<double>(integer_from(inputs, 1, 0)) + 1) /
                                static_cast<double>(integer_from(inputs, 2, 1));
  return from_positions({count}, DType::F64, [&](const Expression& position) {
    const Expression mels = (position * ((last - first) / static_cast<double>(count))) + first;
    return Expression::of(Op::Floor, {expm1(mels) * (break_hertz * bins_per_hertz)});
  });
}

OpKernel plan_mel_weights(NodePlan& node) {
  for (const std::size_t input : {0, 1, 2}) expect_integer(node, input);
  if (!dtypes::floats.contains(node.shared_dtype(3))) malformed("its edges must be floats");
  const DType dtype = output_dtype(node);
  node.gives(dtype, [&] { return Sizes{(sizes::only(node, 1) / 2) + 1, sizes::only(node, 0)}; });
  return single([dtype](const Inputs& inputs) {
    const Tensor corners = mel_corners(inputs);
    const Expression begins(corners.slice(0, {.stop = -2}));
    const Expression peaks(corners.slice(0, {.start = 1, .stop = -1}));
    const Expression ends(corners.slice(0, {.start = 2}));
    const Shape shape{(integer_from(inputs, 1, 0) / 2) + 1, corners.numel() - 2};
    return from_positions(shape, dtype, [&](const Expression& bins) {
      const Expression feet = where(bins < peaks, begins, ends);
      const Expression slopes = where(bins < ends, (bins - feet) / (peaks - feet), 0);
      return where(equal(bins, peaks), 1, where(bins > begins, slopes, 0));
    });
  });
}

}  // namespace

extern constexpr Family signal_operators{
    {"BlackmanWindow", 17, {1}, takes::reals.at(1), plan_window<blackman>, also::math | also::f64},
    {"DFT", 17, {1, 3}, takes::floats, plan_dft},
    {"HammingWindow", 17, {1}, takes::reals.at(1), plan_hamming, also::math | also::f64},
    {"HannWindow", 17, {1}, takes::reals.at(1), plan_window<hann>, also::math | also::f64},
    {"MelWeightMatrix", 17, {5}, takes::reals.at(5), plan_mel_weights, also::math | also::f64},
    {"STFT", 17, {2, 4}, takes::floats, plan_stft},
};

}  // namespace tenon::onnx
