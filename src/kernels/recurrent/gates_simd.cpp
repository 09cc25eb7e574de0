// The gates of the recurrent cells.
#include <numbers>

#include "kernels/recurrent/gates.hpp"

#include "kernels/instantiate.hpp"
#include "kernels/simd/math_inl.hpp"
#include "kernels/simd/position_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

using V = hn::Vec<hn::ScalableTag<float>>;

/// Division is the slowest part of a gate, and a product of gates needs only one.
struct Fraction {
  V numerator;
  V denominator;

  HWY_INLINE V value() const { return numerator / denominator; }
  HWY_INLINE V times(V factor) const { return numerator * factor / denominator; }
  HWY_INLINE V times(const Fraction& other) const {
    return numerator * other.numerator / (denominator * other.denominator);
  }
};

/// NaN passes.
HWY_INLINE V at_most(V x, double bound) {
  return hn::IfThenElse(x > splat<V>(bound), splat<V>(bound), x);
}

/// It is 0 where it would be under 2^-64, which keeps subnormal numbers out of the state.
HWY_INLINE Fraction logistic(V x) {
  const V one = splat<V>(1);
  const V exponent = at_most(x, 44) * splat<V>(-std::numbers::log2e);
  return {.numerator = hn::IfThenZeroElse(exponent > splat<V>(64), one),
          .denominator = one + power_of_two(at_most(exponent, 64))};
}

/// `tanh(x)` is `expm1(2x) / (expm1(2x) + 2)`, which keeps its relative accuracy near 0.
HWY_INLINE Fraction hyperbolic_tangent(V x) {
  const V exponent = at_most(hn::Abs(x), 10) * splat<V>(2 * std::numbers::log2e);
  const auto [scale, rest] = split_power(exponent);
  // Taylor's series of `2^rest - 1`.
  const V excess = rest * polynomial(rest, std::numbers::ln2, 0.240226507, 0.0555041087,
                                     0.00961812911, 0.00133335581, 0.000154035304, 1.52527338e-05);
  const V growth = hn::MulAdd(scale, excess, scale - splat<V>(1));
  return {.numerator = hn::CopySign(growth, x), .denominator = growth + splat<V>(2)};
}

/// One vector of each gate of a row.
template <class At>
struct Gates {
  const GateRow& row;
  At at;

  HWY_INLINE V of(const float* all, int64_t gate) const { return at.load(all + (gate * row.size)); }
  HWY_INLINE V sum(int64_t gate) const { return of(row.fed, gate) + of(row.recalled, gate); }
  HWY_INLINE void set_hidden(V hidden) const {
    at.store(hidden, row.hidden);
    at.store(hidden, row.out);
  }
  HWY_INLINE void blend(V update, V candidate_sum) const {
    const V fresh = hyperbolic_tangent(candidate_sum).times(splat<V>(1) - update);
    set_hidden(hn::MulAdd(update, at.load(row.hidden), fresh));
  }
};

/// The row is a copy, which the compiler knows that no store changes.
template <class Visit>
HWY_INLINE void for_each_gate_vector(const GateRow row, const Visit& visit) {
  for_each_vector<float>(row.size, [&](auto at) HWY_ATTR { visit(Gates<decltype(at)>{row, at}); });
}

void step_rnn(const GateRow& row) {
  for_each_gate_vector(
      row, [](auto gates) HWY_ATTR { gates.set_hidden(hyperbolic_tangent(gates.sum(0)).value()); });
}

constexpr int64_t update_gate = 0;
constexpr int64_t reset_gate = 1;
constexpr int64_t gru_candidate = 2;

void open_gru(const GateRow& row) {
  for_each_gate_vector(row, [](auto gates) HWY_ATTR {
    const V update = logistic(gates.sum(update_gate)).value();
    const V reset = logistic(gates.sum(reset_gate)).times(gates.at.load(gates.row.hidden));
    gates.at.store(update, gates.row.recalled);
    gates.at.store(reset, gates.row.recalled + gates.row.size);
  });
}

void close_gru(const GateRow& row) {
  for_each_gate_vector(row, [](auto gates) HWY_ATTR {
    gates.blend(gates.of(gates.row.recalled, update_gate), gates.sum(gru_candidate));
  });
}

void step_gru_resetting_last(const GateRow& row) {
  for_each_gate_vector(row, [](auto gates) HWY_ATTR {
    const auto recalled = [&](int64_t gate) HWY_ATTR {
      const V product = gates.of(gates.row.recalled, gate);
      return gates.row.bias != nullptr ? product + gates.of(gates.row.bias, gate) : product;
    };
    const auto fed = [&](int64_t gate) HWY_ATTR { return gates.of(gates.row.fed, gate); };
    const V reset = logistic(fed(reset_gate) + recalled(reset_gate)).times(recalled(gru_candidate));
    gates.blend(logistic(fed(update_gate) + recalled(update_gate)).value(),
                fed(gru_candidate) + reset);
  });
}

constexpr int64_t input_gate = 0;
constexpr int64_t output_gate = 1;
constexpr int64_t forget_gate = 2;
constexpr int64_t lstm_candidate = 3;

/// In two passes, whose shorter chains let the processor overlap more vectors.
void step_lstm(const GateRow& row) {
  for_each_gate_vector(row, [](auto gates) HWY_ATTR {
    const V kept = logistic(gates.sum(forget_gate)).times(gates.at.load(gates.row.memory));
    const Fraction candidate = hyperbolic_tangent(gates.sum(lstm_candidate));
    gates.at.store(kept + logistic(gates.sum(input_gate)).times(candidate), gates.row.memory);
  });
  for_each_gate_vector(row, [](auto gates) HWY_ATTR {
    const Fraction shown = hyperbolic_tangent(gates.at.load(gates.row.memory));
    gates.set_hidden(logistic(gates.sum(output_gate)).times(shown));
  });
}

std::array<GateKernel, 2> gate_kernels(CellKind kind) {
  return kernel_for<std::array<GateKernel, 2>, Op::Lstm, DType::F32>(
      [&]() -> std::array<GateKernel, 2> {
        switch (kind) {
          case CellKind::Rnn: return {step_rnn, nullptr};
          case CellKind::Gru: return {open_gru, close_gru};
          case CellKind::GruResettingLast: return {step_gru_resetting_last, nullptr};
          default: return {step_lstm, nullptr};
        }
      });
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(gate_kernels, (CellKind kind), (kind))
