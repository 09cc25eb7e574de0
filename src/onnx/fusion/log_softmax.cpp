// LogSoftmax, as its function body and exporters spell it out. The nodes round a sum that is near 1
// before they take its logarithm, so one step is more accurate as well as faster.
#include "onnx/fusion/rules.hpp"
#include "tenon/ops/normalisation.hpp"

namespace tenon::onnx {
namespace {

constexpr Symbol peak{"peak"};
constexpr Symbol total{"total"};

std::optional<Fusion> build_log_softmax(const Match& match) {
  const std::vector<std::int64_t> axes = kept_axes_of(match.uses, match.node(total));
  if (axes.empty() || kept_axes_of(match.uses, match.node(peak)) != axes) return std::nullopt;
  const auto normalise =
      [axes, input = match[roles::input]](const Operands& operands) -> std::optional<Tensor> {
    const Tensor& values = operands[input];
    if (values.rank() == 0 || values.numel() == 0) return std::nullopt;
    return log_softmax(values, axes);
  };
  return fusion_with(match.uses, match.parts, "LogSoftmax", normalise, {{"axes", axes}});
}

}  // namespace

FusionRule log_softmax_rule() {
  const Pattern shifted = (roles::input - op("ReduceMax", {roles::input}).as(peak)).as({"shifted"});
  const Pattern sum = op("ReduceSum", {op("Exp", {shifted})}).as(total);
  return {shifted - op("Log", {sum}), build_log_softmax, dtypes::floats};
}

}  // namespace tenon::onnx
