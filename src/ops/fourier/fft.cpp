#include "tenon/ops/fft.hpp"

#include <algorithm>
#include <cmath>

#include "core/axes.hpp"
#include "core/execution/sequence.hpp"
#include "core/fail.hpp"
#include "core/integer_math.hpp"
#include "kernels/fourier/fourier.hpp"
#include "kernels/movement/copy.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/ranges.hpp"
#include "tenon/ops/rearrange.hpp"

namespace tenon {
namespace {

using namespace detail;
using kernels::FourierAxis;
using kernels::Heading;

struct FftFunction {
  std::string_view name;
  Op op;
  Heading heading;
  /// Whether it is the signal that is Hermitian: the real transform then runs the other way.
  bool is_hermitian = false;
};

double scale_of(FftNorm norm, Heading heading, std::int64_t length) {
  const auto terms = static_cast<double>(length);
  if (norm == FftNorm::Ortho) return 1 / std::sqrt(terms);
  return (norm == FftNorm::Forward) == (heading == Heading::Forward) ? 1 / terms : 1;
}

IntList chosen_axes(std::string_view name, const Tensor& x, const FftnOptions& options) {
  IntList axes = resolve_axes(name, options.axes, x.shape().size());
  if (options.s.empty()) return axes;
  while (options.axes.is_all() && axes.size() > options.s.size()) axes.erase(0);
  if (axes.size() != options.s.size()) {
    reject("{}: the lengths {} do not match the axes {} of {}", name, options.s, axes, x.shape());
  }
  return axes;
}

/// The transforms of single axes, in the order in which they run.
std::vector<FourierAxis> plan_stages(const FftFunction& function, const Tensor& x,
                                     const FftnOptions& options) {
  const IntList axes = chosen_axes(function.name, x, options);
  if (axes.empty() && function.op != Op::Fft) {
    reject("{}: a real transform needs an axis, and none of {} is chosen", function.name,
           x.shape());
  }
  std::vector<FourierAxis> stages;
  for (std::size_t index = 0; index < axes.size(); ++index) {
    const bool is_real = function.op != Op::Fft && index + 1 == axes.size();
    std::int64_t length = x.size(axes[index]);
    if (!options.s.empty()) {
      if (options.s[index] != -1) length = options.s[index];
    } else if (is_real && function.op == Op::Irfft) {
      length = checked_multiply(2, length - 1);
    }
    if (length < 1) {
      reject("{}: the length along axis {} of {} must be at least 1, not {}", function.name,
             axes[index], x.shape(), length);
    }
    stages.push_back(
        {.axis = static_cast<std::size_t>(axes[index]),
         .length = length,
         .heading = function.heading,
         .is_real = is_real,
         .scale = scale_of(options.norm,
                           function.is_hermitian ? opposite(function.heading) : function.heading,
                           length),
         .conjugates = function.is_hermitian});
  }
  if (function.op != Op::Irfft) std::ranges::reverse(stages);
  return stages;
}

/// A stage works in the output, or in place, wherever its shape allows.
StepPointer prepare_stages(const std::vector<FourierAxis>& stages, const Signature& signature) {
  if (stages.empty()) return kernels::prepare_copy(signature.inputs[0], signature.output);
  const kernels::FourierKernels loops =
      kernels::fourier_kernels(signature.row.op, signature.row.dtype);
  auto sequence = std::make_unique<Sequence>();
  Layout source = signature.inputs[0];
  Place from = Place::input(0);
  for (const FourierAxis& stage : stages) {
    Shape shape = source.shape;
    shape[stage.axis] = stage.output_terms();
    Layout target = Layout::contiguous(loops.dtype, shape);
    Place to = from;
    if (&stage == &stages.back() ||
        (shape == signature.output.shape && loops.dtype == signature.output.dtype)) {
      target = signature.output;
      to = Place::output();
    } else if (from.area != Place::Area::Workspace || shape != source.shape) {
      to = sequence->temporary(target);
    }
    sequence->add(kernels::prepare_fourier(loops, stage, source, target), {from}, {to});
    source = target;
    from = to;
  }
  return sequence;
}

Tensor transform(const FftFunction& function, const Tensor& x, const FftnOptions& options,
                 const Output& out) {
  const Capability& row = supported_row(function.name, function.op, x.dtype());
  const std::vector<FourierAxis> stages = plan_stages(function, x, options);
  Shape shape = x.shape();
  for (const FourierAxis& stage : stages) shape[stage.axis] = stage.output_terms();
  return dispatch({.name = function.name,
                   .row = row,
                   .inputs = std::span(&x, 1),
                   .shape = shape,
                   .works_in_place = true},
                  out,
                  [&](const Signature& signature) { return prepare_stages(stages, signature); });
}

Tensor transform_axis(const FftFunction& function, const Tensor& x, const FftOptions& options,
                      const Output& out) {
  if (options.n && *options.n < 1) {
    reject("{}: n must be at least 1, not {}", function.name, *options.n);
  }
  const IntList lengths = options.n ? IntList{*options.n} : IntList();
  return transform(function, x, {lengths, options.axis, options.norm}, out);
}

Tensor transform_plane(const FftFunction& function, const Tensor& x, FftnOptions options,
                       const Output& out) {
  if (options.axes.is_all()) options.axes = {-2, -1};
  return transform(function, x, options, out);
}

Tensor roll_by_half(std::string_view name, std::int64_t direction, const Tensor& x,
                    const Axes& axes, const Output& out) {
  const IntList along = resolve_axes(name, axes, x.shape().size());
  IntList shifts;
  for (const std::int64_t axis : along) shifts.push_back(direction * (x.size(axis) / 2));
  return explained([&] { return name; }, [&] { return roll(x, shifts, along, out); });
}

/// The frequency of one cycle in the whole signal.
double fundamental(std::int64_t n, double spacing) {
  if (n < 1) reject("the length {} is not positive", n);
  if (spacing == 0 || !std::isfinite(spacing)) reject("the spacing {} is 0 or not finite", spacing);
  return 1 / (static_cast<double>(n) * spacing);
}

}  // namespace

Tensor fft(const Tensor& x, const FftOptions& options, const Output& out) {
  return transform_axis({"fft", Op::Fft, Heading::Forward}, x, options, out);
}

Tensor ifft(const Tensor& x, const FftOptions& options, const Output& out) {
  return transform_axis({"ifft", Op::Fft, Heading::Backward}, x, options, out);
}

Tensor rfft(const Tensor& x, const FftOptions& options, const Output& out) {
  return transform_axis({"rfft", Op::Rfft, Heading::Forward}, x, options, out);
}

Tensor irfft(const Tensor& x, const FftOptions& options, const Output& out) {
  return transform_axis({"irfft", Op::Irfft, Heading::Backward}, x, options, out);
}

Tensor hfft(const Tensor& x, const FftOptions& options, const Output& out) {
  return transform_axis({"hfft", Op::Irfft, Heading::Backward, true}, x, options, out);
}

Tensor ihfft(const Tensor& x, const FftOptions& options, const Output& out) {
  return transform_axis({"ihfft", Op::Rfft, Heading::Forward, true}, x, options, out);
}

Tensor fftn(const Tensor& x, const FftnOptions& options, const Output& out) {
  return transform({"fftn", Op::Fft, Heading::Forward}, x, options, out);
}

Tensor ifftn(const Tensor& x, const FftnOptions& options, const Output& out) {
  return transform({"ifftn", Op::Fft, Heading::Backward}, x, options, out);
}

Tensor rfftn(const Tensor& x, const FftnOptions& options, const Output& out) {
  return transform({"rfftn", Op::Rfft, Heading::Forward}, x, options, out);
}

Tensor irfftn(const Tensor& x, const FftnOptions& options, const Output& out) {
  return transform({"irfftn", Op::Irfft, Heading::Backward}, x, options, out);
}

Tensor fft2(const Tensor& x, const FftnOptions& options, const Output& out) {
  return transform_plane({"fft2", Op::Fft, Heading::Forward}, x, options, out);
}

Tensor ifft2(const Tensor& x, const FftnOptions& options, const Output& out) {
  return transform_plane({"ifft2", Op::Fft, Heading::Backward}, x, options, out);
}

Tensor rfft2(const Tensor& x, const FftnOptions& options, const Output& out) {
  return transform_plane({"rfft2", Op::Rfft, Heading::Forward}, x, options, out);
}

Tensor irfft2(const Tensor& x, const FftnOptions& options, const Output& out) {
  return transform_plane({"irfft2", Op::Irfft, Heading::Backward}, x, options, out);
}

Tensor fftshift(const Tensor& x, const Axes& axes, const Output& out) {
  return roll_by_half("fftshift", 1, x, axes, out);
}

Tensor ifftshift(const Tensor& x, const Axes& axes, const Output& out) {
  return roll_by_half("ifftshift", -1, x, axes, out);
}

Tensor fftfreq(std::int64_t n, double spacing, const Output& out) {
  const auto frequencies = [&] {
    const double step = fundamental(n, spacing);
    return mul(ifftshift(arange(-(n / 2), n - (n / 2))), step, out);
  };
  return explained([] { return "fftfreq"; }, frequencies);
}

Tensor rfftfreq(std::int64_t n, double spacing, const Output& out) {
  const auto frequencies = [&] {
    const double step = fundamental(n, spacing);
    return mul(arange((n / 2) + 1), step, out);
  };
  return explained([] { return "rfftfreq"; }, frequencies);
}

}  // namespace tenon
