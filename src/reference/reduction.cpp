#include "reference/reduction.hpp"

#include <cmath>

#include "core/axes.hpp"

namespace tenon::reference {
namespace {

Number sum_in(Number a, Number b, DType dtype) {
  if (!is_integer(dtype)) return a + b;
  return wrapped(static_cast<Integer>(a.real()) + static_cast<Integer>(b.real()), dtype);
}

Number product_in(Number a, Number b, DType dtype) {
  if (is_complex(dtype)) return a * b;
  if (!is_integer(dtype)) return a.real() * b.real();
  const auto bits = [](Number x) {
    return static_cast<std::uint64_t>(static_cast<Integer>(x.real()));
  };
  const std::uint64_t low = bits(a) * bits(b);
  return wrapped(low, dtype);
}

template <class Term>
auto sum_of(const Source& x, const Term& term) {
  decltype(term(Number())) sum = 0;
  for (const Number value : x.values()) sum += term(value);
  return sum;
}

Number mean_of(const Source& x) {
  return sum_of(x, [](Number value) { return value; }) / static_cast<Real>(x.size());
}

Real nonzeros(const Source& x) {
  return sum_of(x, [](Number value) { return value != 0.0L ? 1.0L : 0.0L; });
}

struct Extreme {
  int64_t position;
  Real value;
};

/// The first NaN, or else the first of the greatest elements; with a `sign` of -1, of the least.
Extreme extreme_of(const Source& x, int sign) {
  Extreme best{0, end_of_range(x.dtype, -sign)};
  for (int64_t position = 0; position < x.size() && !std::isnan(best.value); ++position) {
    const Real value = x[position].real();
    if (position == 0 || !(sign * value <= sign * best.value)) best = {position, value};
  }
  return best;
}

Real log_of_summed_powers(const Source& x) {
  const Real top = extreme_of(x, 1).value;
  if (!std::isfinite(top)) return top;
  return top + std::log(sum_of(x, [&](Number value) { return std::exp(value.real() - top); }));
}

Real empty_total(Op scan) {
  if (scan == Op::CumulativeLogsumexp) return -HUGE_VALL;
  return scan == Op::CumulativeSum ? 0 : 1;
}

Number next_total(Op scan, Number total, Number term, DType dtype) {
  if (scan == Op::CumulativeLogsumexp)
    return log_of_summed_powers(
        {DType::F64, {2}, [&](int64_t at) { return at == 0 ? total : term; }});
  return (scan == Op::CumulativeSum ? sum_in : product_in)(total, term, dtype);
}

Real variance_of(const Source& x, Real correction) {
  const Number mean = mean_of(x);
  return sum_of(x, [&](Number value) { return std::norm(value - mean); }) /
         std::max<Real>(x.size() - correction, 0);
}

Real norm_of(const Source& x, Real order) {
  if (order == 0) return nonzeros(x);
  const Source magnitudes{DType::F64, x.shape, [&](int64_t at) { return Number(std::abs(x[at])); }};
  if (std::isinf(order)) return std::max<Real>(extreme_of(magnitudes, order > 0 ? 1 : -1).value, 0);
  return std::pow(sum_of(magnitudes, [&](Number value) { return std::pow(value.real(), order); }),
                  1 / order);
}

/// What the layer makes of each element of a lane, before its weight and bias.
std::function<Real(Real)> mapping_for(const Normalisation& layer, const Source& lane) {
  if (layer.op == Op::Softmax || layer.op == Op::LogSoftmax) {
    // Without the greatest element taken out, large ones would leave the total too few bits.
    const Real top = fold({Op::ReduceMax}, lane).real();
    // Beside the 1 of the greatest element, small terms would be rounded away.
    const int64_t greatest = extreme_of(lane, 1).position;
    Real others = std::isfinite(top) ? 0 : std::numeric_limits<Real>::quiet_NaN();
    for (int64_t at = 0; at < lane.size(); ++at)
      others += at == greatest ? 0 : std::exp(lane[at].real() - top);
    if (layer.op == Op::Softmax) return [=](Real x) { return std::exp(x - top) / (1 + others); };
    return [=](Real x) { return x - top - std::log1p(others); };
  }
  const Real centre = layer.op == Op::RmsNorm ? 0 : fold({Op::ReduceMean}, lane).real();
  Real squares = 0;
  for (const Number value : lane.values()) squares += std::norm(value - centre);
  const Real spread = std::sqrt((squares / lane.size()) + layer.epsilon);
  return [=](Real x) { return (x - centre) / spread; };
}

Real scaled_and_shifted(const Normalisation& layer, int64_t place, Real value) {
  if (layer.weight) value *= (*layer.weight)[place].real();
  return layer.bias ? value + (*layer.bias)[place].real() : value;
}

int64_t channel_at(int64_t position, const Shape& images) {
  return position / Shape(std::span(images).subspan(2)).numel() % images[1];
}

}  // namespace

Number fold(const Reduction& reduction, const Source& x) {
  switch (reduction.op) {
    case Op::ReduceMean: return mean_of(x);
    case Op::ReduceMax: return extreme_of(x, 1).value;
    case Op::ReduceMin: return extreme_of(x, -1).value;
    case Op::Argmax: return static_cast<Real>(extreme_of(x, 1).position);
    case Op::Argmin: return static_cast<Real>(extreme_of(x, -1).position);
    case Op::ReduceAny: return nonzeros(x) > 0 ? 1 : 0;
    case Op::ReduceAll: return nonzeros(x) == x.size() ? 1 : 0;
    case Op::Nonzero: return nonzeros(x);
    case Op::ReduceLogsumexp: return log_of_summed_powers(x);
    case Op::ReduceNorm: return norm_of(x, reduction.order);
    case Op::ReduceVar: {
      const Real variance = variance_of(x, reduction.correction);
      return reduction.takes_root ? std::sqrt(variance) : variance;
    }
    default: break;
  }
  const bool is_sum = reduction.op == Op::ReduceSum;
  Number result = is_sum ? 0 : 1;
  for (const Number value : x.values())
    result = (is_sum ? sum_in : product_in)(result, value, x.dtype);
  return result;
}

void reduce(const Reduction& reduction, const Source& x, const IntList& axes, Sink out) {
  const Walk starts = Walk::across(x.shape, axes);
  // A position of an extreme counts in row-major order, however the axes were listed.
  const Walk along = Walk::along(x.shape, detail::axes_in(detail::axis_set(axes), x.shape.size()));
  for (int64_t lane = 0; lane < starts.size(); ++lane)
    out(lane, fold(reduction, x.lane(starts(lane), along)));
}

void scan(const Scan& scan, const Source& x, Sink out) {
  const IntList axis{static_cast<int64_t>(scan.axis)};
  Shape shape = x.shape;
  shape[scan.axis] += scan.include_initial ? 1 : 0;
  const Walk read_starts = Walk::across(x.shape, axis);
  const Walk reads = Walk::along(x.shape, axis);
  const Walk write_starts = Walk::across(shape, axis);
  const Walk writes = Walk::along(shape, axis);
  const auto at = [&](const Walk& walk, int64_t step) {
    return walk(scan.reverse ? walk.size() - 1 - step : step);
  };
  for (int64_t lane = 0; lane < write_starts.size(); ++lane) {
    Number running = empty_total(scan.op);
    for (int64_t step = 0; step < writes.size(); ++step) {
      const Number before = running;
      if (step < reads.size())
        running = next_total(scan.op, running, x[read_starts(lane) + at(reads, step)], x.dtype);
      out(write_starts(lane) + at(writes, step),
          scan.exclusive || scan.include_initial ? before : running);
    }
  }
}

void normalise(const Normalisation& layer, const Source& x, const IntList& axes, Sink out) {
  Normalisation spread = layer;
  if (layer.weight) spread.weight = layer.weight->broadcast_to(x.shape);
  if (layer.bias) spread.bias = layer.bias->broadcast_to(x.shape);
  const Walk starts = Walk::across(x.shape, axes);
  const Walk along = Walk::along(x.shape, axes);
  for (int64_t lane = 0; lane < starts.size(); ++lane) {
    const auto mapping = mapping_for(layer, x.lane(starts(lane), along));
    for (int64_t step = 0; step < along.size(); ++step) {
      const int64_t position = starts(lane) + along(step);
      out(position, scaled_and_shifted(spread, position, mapping(x[position].real())));
    }
  }
}

void group_norm(const Normalisation& layer, const Source& x, int64_t groups, Sink out) {
  const int64_t rows = x.shape[0] * groups;
  normalise({Op::LayerNorm, layer.epsilon}, x.reshape({rows, x.size() / rows}), {1},
            [&](int64_t position, Number value) {
              out(position, scaled_and_shifted(layer, channel_at(position, x.shape), value.real()));
            });
}

void batch_norm(const Normalisation& layer, const Source& x, const Source& mean,
                const Source& variance, Sink out) {
  for (int64_t position = 0, count = x.size(); position < count; ++position) {
    const int64_t channel = channel_at(position, x.shape);
    const Real plain =
        (x[position] - mean[channel]).real() / std::sqrt(variance[channel].real() + layer.epsilon);
    out(position, scaled_and_shifted(layer, channel, plain));
  }
}

}  // namespace tenon::reference
