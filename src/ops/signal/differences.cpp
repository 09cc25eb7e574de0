// Functions of the differences between neighbours along an axis.
#include "core/fail.hpp"
#include "ops/dispatch/composition.hpp"
#include "ops/dispatch/promotion.hpp"
#include "tenon/ops/movement.hpp"
#include "tenon/ops/operators.hpp"
#include "tenon/ops/reduction.hpp"
#include "tenon/ops/scan.hpp"
#include "tenon/ops/signals.hpp"

namespace tenon {
namespace {

using namespace detail;

/// Samples along an axis, as a function computes on them.
struct Samples {
  Tensor operator[](const Slice& part) const { return x.slice(axis, part).to(dtype); }
  Tensor at(std::int64_t position) const { return x.select(axis, position).to(dtype); }
  Tensor steps() const { return (*this)[{.start = 1}] - (*this)[{.stop = -1}]; }

  Tensor x;
  std::int64_t axis;
  DType dtype;
};

/// `x`, with what the options put at its ends.
Tensor extended(const Tensor& x, const DiffOptions& options) {
  if (!options.prepend && !options.append) return x;
  const auto end = [&](const Operand& given) {
    const Tensor tensor =
        to_tensor("diff", given, common_dtype("diff", std::array<Operand, 2>{x, given}));
    Shape shape = x.shape();
    shape[options.axis] = 1;
    return tensor.rank() == 0 ? tensor.broadcast_to(shape) : tensor;
  };
  std::vector<Tensor> parts{x};
  if (options.prepend) parts.insert(parts.begin(), end(*options.prepend));
  if (options.append) parts.push_back(end(*options.append));
  return explained(
      [] { return "diff"; },
      [&] { return counted(concat(parts, options.axis), "joining the ends takes a copy"); });
}

/// The operands of a function that takes a spacing: the samples, and the spacing in their axes.
std::array<Tensor, 2> with_spacing(std::string_view name, const Tensor& x, std::size_t axis,
                                   const Operand& given) {
  Tensor spacing = to_tensor(name, given, given.scalar().dtype());
  if (is_complex(spacing.dtype())) reject("{}: the spacing must be real", name);
  if (spacing.rank() == 1) spacing = spacing.unsqueeze(axis_range(1, x.shape().size() - axis));
  if (spacing.rank() == 0) return {x, spacing};
  if (!broadcasts_to(spacing.shape(), x.shape()) ||
      spacing.rank() < x.rank() - static_cast<std::int64_t>(axis) ||
      spacing.size(static_cast<std::int64_t>(axis) - x.rank()) != x.shape()[axis]) {
    reject("{}: the coordinates {} do not fit axis {} of {}", name, describe(*given.tensor()), axis,
           describe(x));
  }
  return {x, spacing.unsqueeze(axis_range(0, x.rank() - spacing.rank()))};
}

/// The distances between samples, which are taken before the coordinates are rounded.
Tensor gaps_of(const Tensor& spacing, std::int64_t axis, DType dtype) {
  if (spacing.rank() == 0) return spacing.to(real_dtype(dtype));
  const DType exact = is_integer(spacing.dtype()) ? DType::I64 : DType::F64;
  return Samples{spacing, axis, exact}.steps().to(real_dtype(dtype));
}

/// One gap for all, if they are equal. A central difference then does not read its own sample.
Tensor simplified(const Tensor& gaps) {
  if (gaps.numel() == 0) return gaps;
  const Tensor first = gaps.reshape({-1})[0];
  return all(gaps == first).item<bool>() ? first : gaps;
}

/// The derivative at the first sample, or with a `direction` of -1 at the last.
Tensor slope_at_end(const Samples& y, const Tensor& gaps, std::int64_t direction, int order) {
  const auto position = [&](std::int64_t inward) { return direction > 0 ? inward : -1 - inward; };
  const auto gap = [&](std::int64_t inward) {
    return gaps.rank() == 0 ? gaps : gaps.select(y.axis, position(inward));
  };
  const auto slope = [&](std::int64_t inward) {
    const std::int64_t later = position(direction > 0 ? inward + 1 : inward);
    return (y.at(later) - y.at(later - 1)) / gap(inward);
  };
  if (order == 1) return slope(0);
  return slope(0) + ((slope(0) - slope(1)) * (gap(0) / (gap(0) + gap(1))));
}

/// Between uneven gaps, each one-sided slope counts by the length of the other side.
Tensor central_slopes(const Samples& y, const Tensor& gaps) {
  const Slice before{.stop = -2};
  const Slice middle{1, -1};
  const Slice after{.start = 2};
  if (gaps.rank() == 0) return (y[after] - y[before]) / (gaps * 2);
  const Tensor left = gaps.slice(y.axis, {.stop = -1});
  const Tensor right = gaps.slice(y.axis, {.start = 1});
  return ((y[middle] - y[before]) * (right / left / (left + right))) +
         ((y[after] - y[middle]) * (left / right / (left + right)));
}

}  // namespace

Tensor diff(const Tensor& x, const DiffOptions& options, const Output& out) {
  const std::size_t axis = resolve_axis("diff", options.axis, x.shape().size());
  if (options.n < 0) reject("diff: n must be 0 or more, not {}", options.n);
  const Tensor whole = options.n == 0 ? x : extended(x, options);
  const Capability& row = supported_row("diff", Op::Diff, whole.dtype());
  Shape shape = whole.shape();
  shape[axis] = std::max<std::int64_t>(shape[axis] - options.n, 0);
  const auto step = [&](const Tensor& samples, const Output& target) {
    const Tensor later = samples.slice(options.axis, {.start = 1});
    const Tensor earlier = samples.slice(options.axis, {.stop = -1});
    return is_bool(samples.dtype()) ? not_equal(later, earlier, target)
                                    : sub(later, earlier, target);
  };
  return compose({"diff", row, {&whole, 1}, shape}, out,
                 [&](std::span<const Tensor> inputs, const Tensor& result) {
                   if (result.numel() == 0) return;
                   if (options.n == 1) return static_cast<void>(step(inputs[0], into(result)));
                   fused(whole.numel(), [&] {
                     Tensor steps = inputs[0].to(working_dtype(row));
                     for (std::int64_t order = 0; order < options.n; ++order)
                       steps = step(steps, {});
                     copy(steps, into(result));
                   });
                 });
}

Tensor gradient(const Tensor& x, const GradientOptions& options, const Output& out) {
  constexpr std::string_view name = "gradient";
  const Capability& row = supported_row(name, Op::Gradient, x.dtype());
  const std::size_t axis = resolve_axis(name, options.axis, x.shape().size());
  if (options.edge_order != 1 && options.edge_order != 2)
    reject("gradient: edge_order must be 1 or 2, not {}", options.edge_order);
  if (x.shape()[axis] <= options.edge_order)
    reject("gradient: axis {} of {} needs {} samples", axis, describe(x), options.edge_order + 1);
  const auto differentiate = [&](std::span<const Tensor> inputs, const Tensor& result) {
    const Samples y{inputs[0], options.axis, working_dtype(row)};
    const Tensor gaps = simplified(gaps_of(inputs[1], y.axis, y.dtype));
    fused(x.numel(), [&] { copy(central_slopes(y, gaps), into(result.slice(y.axis, {1, -1}))); });
    copy(slope_at_end(y, gaps, 1, options.edge_order), into(result.select(y.axis, 0)));
    copy(slope_at_end(y, gaps, -1, options.edge_order), into(result.select(y.axis, -1)));
  };
  return compose({name, row, with_spacing(name, x, axis, options.spacing), x.shape()}, out,
                 differentiate);
}

Tensor trapezoid(const Tensor& y, const TrapezoidOptions& options, const Output& out) {
  constexpr std::string_view name = "trapezoid";
  const Capability& row = supported_row(name, Op::Trapezoid, y.dtype());
  const ReducedAxes reduced(name, y, options.axis, false);
  const auto integrate = [&](std::span<const Tensor> inputs, const Tensor& result) {
    const Samples samples{inputs[0], options.axis, working_dtype(row)};
    if (y.size(options.axis) < 2) return static_cast<void>(copy(0, into(result)));
    if (inputs[1].rank() == 0) {
      const Tensor inner =
          sum(samples.x.slice(options.axis, {1, -1}), options.axis, {.dtype = samples.dtype});
      copy((inner + ((samples.at(0) + samples.at(-1)) * 0.5)) * inputs[1].item<double>(),
           into(result));
      return;
    }
    fused(y.numel(), [&] {
      const Tensor heights = samples[{.start = 1}] + samples[{.stop = -1}];
      copy(sum(heights * gaps_of(inputs[1], options.axis, samples.dtype), options.axis) * 0.5,
           into(result));
    });
  };
  return compose(
      {name, row, with_spacing(name, y, reduced.axes[0], options.spacing), reduced.shape}, out,
      integrate);
}

Tensor unwrap(const Tensor& x, const UnwrapOptions& options, const Output& out) {
  const Capability& row = supported_row("unwrap", Op::Unwrap, x.dtype());
  resolve_axis("unwrap", options.axis, x.shape().size());
  if (!(options.period > 0)) reject("unwrap: the period must be positive, not {}", options.period);
  // Whole periods are counted, so no error piles up.
  const auto count_turns = [&](std::span<const Tensor> inputs, const Tensor& result) {
    const Samples phases{inputs[0], options.axis, working_dtype(row)};
    const Tensor turns =
        result.dtype() == phases.dtype ? result : new_result(phases.dtype, x.shape());
    copy(0, into(turns.slice(options.axis, {.stop = 1})));
    fused(x.numel(), [&] {
      const Tensor jumps = phases.steps();
      Tensor counts = copysign(ceil((abs(jumps) / options.period) - 0.5), jumps);
      if (options.discont > options.period / 2)
        counts = where(abs(jumps) < options.discont, 0, counts);
      copy(counts, into(turns.slice(options.axis, {.start = 1})));
    });
    cumsum(turns, options.axis, into(turns));
    fused(x.numel(), [&] { copy(inputs[0] - (turns * options.period), into(result)); });
  };
  return compose({"unwrap", row, {&x, 1}, x.shape()}, out, count_turns);
}

}  // namespace tenon
