// Layer norm over the last axis, as exporters wrote it before it was an operator.
#include "onnx/passes/wiring.hpp"
#include "tenon/ops/elementwise.hpp"

namespace tenon::onnx {
namespace {

/// The node that makes the value, if it is the mean of its input's last axis and keeps that axis.
PlannedNode* row_mean(const Wiring& wiring, ValueId value) {
  PlannedNode* mean = wiring.maker(value, "ReduceMean");
  if (mean == nullptr || attribute_of<std::int64_t>(*mean, "keepdims") == 0) return nullptr;
  using List = std::vector<std::int64_t>;
  const std::optional<List> axes = input_of(*mean, 1) != omitted
                                       ? wiring.integers(input_of(*mean, 1))
                                       : attribute_of<List>(*mean, "axes");
  const std::optional<Sizes>& shape = wiring.type(input_of(*mean, 0)).shape;
  return axes == List{-1} || (shape && axes == List{std::ssize(*shape) - 1}) ? mean : nullptr;
}

struct Standardised {
  std::vector<PlannedNode*> parts;
  ValueId x;
  double epsilon;
};

/// `deviation / sqrt(mean(deviation ^ 2) + epsilon)`, where `deviation` is `x - mean(x)`.
std::optional<Standardised> match_standardised(const Wiring& wiring, ValueId value) {
  PlannedNode* quotient = wiring.maker(value, "Div");
  if (quotient == nullptr) return std::nullopt;
  const ValueId deviation = input_of(*quotient, 0);
  PlannedNode* difference = wiring.maker(deviation, "Sub", 2);
  PlannedNode* root = wiring.maker(input_of(*quotient, 1), "Sqrt");
  PlannedNode* sum = root != nullptr ? wiring.maker(input_of(*root, 0), "Add") : nullptr;
  if (difference == nullptr || sum == nullptr) return std::nullopt;
  const ValueId x = input_of(*difference, 0);
  const std::optional<double> epsilon = wiring.scalar(input_of(*sum, 1), x);
  PlannedNode* mean = row_mean(wiring, input_of(*difference, 1));
  PlannedNode* variance = row_mean(wiring, input_of(*sum, 0));
  PlannedNode* square = variance != nullptr ? wiring.maker(input_of(*variance, 0), "Pow") : nullptr;
  if (!epsilon || mean == nullptr || square == nullptr || input_of(*mean, 0) != x ||
      input_of(*square, 0) != deviation || wiring.scalar(input_of(*square, 1), x) != 2) {
    return std::nullopt;
  }
  return Standardised{{mean, difference, square, variance, sum, root, quotient}, x, *epsilon};
}

Tensor normalise(const Inputs& inputs, double epsilon) {
  const Tensor& x = inputs[0];
  const Shape row{x.size(-1)};
  if (inputs[1].shape() == row && inputs[2].shape() == row)
    return layer_norm(x, -1, {inputs[1], inputs[2], epsilon});
  return add(mul(layer_norm(x, -1, {.epsilon = epsilon}), inputs[1]), inputs[2]);
}

}  // namespace

std::optional<Fusion> match_layer_norm(const Wiring& wiring, const PlannedNode& last) {
  PlannedNode* scaled = is_operator(last, "Add") ? wiring.maker(input_of(last, 0), "Mul") : nullptr;
  if (scaled == nullptr) return std::nullopt;
  for (const std::size_t side : {0, 1}) {
    std::optional<Standardised> found = match_standardised(wiring, input_of(*scaled, side));
    if (!found) continue;
    found->parts.push_back(scaled);
    return Fusion{"LayerNormalization",
                  found->parts,
                  {found->x, input_of(*scaled, 1 - side), input_of(last, 1)},
                  single([epsilon = found->epsilon](const Inputs& inputs) {
                    return normalise(inputs, epsilon);
                  })};
  }
  return std::nullopt;
}

}  // namespace tenon::onnx
