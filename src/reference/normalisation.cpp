// Scalar references for softmax and the normalisation layers.
#include <cmath>

#include "reference/reduction.hpp"

namespace tenon::reference {
namespace {

/// What the layer makes of each element of a lane, before its weight and bias.
std::function<Real(Real)> mapping_for(const Normalisation& layer, const Source& lane) {
  if (layer.op == Op::Softmax || layer.op == Op::LogSoftmax) {
    // Without the greatest element taken out, large ones would leave the total too few bits.
    const Real top = fold({Op::ReduceMax}, lane).real();
    Real total = 0;
    for (const Number value : lane.values()) total += std::exp(value.real() - top);
    if (layer.op == Op::Softmax) return [=](Real x) { return std::exp(x - top) / total; };
    return [=](Real x) { return x - top - std::log(total); };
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
