// The experimental operators that ONNX dropped in opset 10, and that old exporters wrote.
#include "core/integer_math.hpp"
#include "onnx/operators/framework/elementwise.hpp"
#include "onnx/operators/framework/layer_operands.hpp"

namespace tenon::onnx {
namespace {

using std::int64_t;

OpKernel plan_affine(NodePlan& node) {
  const float alpha = node.real("alpha", 1);
  const float beta = node.real("beta", 0);
  return plan_formula(node, [=](const Expression& x) { return (alpha * x) + beta; });
}

OpKernel plan_scale(NodePlan& node) {
  const float scale = node.real("scale", 1);
  return plan_formula(node, [=](const Expression& x) { return scale * x; });
}

OpKernel plan_scaled_tanh(NodePlan& node) {
  const auto alpha = node.required<float>("alpha");
  const auto beta = node.required<float>("beta");
  return plan_formula(node, [=](const Expression& x) { return alpha * tanh(beta * x); });
}

OpKernel plan_parametric_softplus(NodePlan& node) {
  const auto alpha = node.required<float>("alpha");
  const auto beta = node.required<float>("beta");
  return plan_formula(node, [=](const Expression& x) { return alpha * softplus(beta * x); });
}

OpKernel plan_image_scaler(NodePlan& node) {
  const float scale = node.real("scale", 1);
  const Tensor bias = Tensor::from(node.required<std::vector<float>>("bias")).reshape({-1, 1, 1});
  node.gives_like(node.dtype(0), 0);
  return single([=](const Inputs& inputs) {
    const Tensor& x = inputs[0];
    expect_rank("its input", x.shape(), 4);
    if (x.size(1) != bias.size(0))
      detail::reject("it has {} biases, but its input has the shape {}", bias.size(0), x.shape());
    return ((scale * Expression(x)) + Expression(bias)).evaluate(x.dtype());
  });
}

/// What Crop keeps of one axis.
struct CropAxis {
  int64_t before;
  int64_t after;
  /// If it is given, `after` does not count.
  std::optional<int64_t> length;

  Size kept(const Size& size) const { return length ? *length : size - before - after; }

  Tensor crop(const Tensor& x, int64_t axis) const {
    const int64_t needed = detail::checked_add(before, length.value_or(after));
    if (needed > x.size(axis))
      detail::reject("it needs a size of {} along axis {} of {}", needed, axis, x.shape());
    return x.slice(axis, {before, length ? needed : x.size(axis) - after});
  }
};

/// Empty if the node lacks it.
std::vector<int64_t> sizes_in(const NodePlan& node, std::string_view name, std::size_t count) {
  const std::optional<std::vector<int64_t>> sizes = node.integers(name);
  if (sizes && (sizes->size() != count || std::ranges::min(*sizes) < 0))
    detail::malformed("{} must hold {} sizes that are not negative", name, count);
  return sizes.value_or(std::vector<int64_t>());
}

OpKernel plan_crop(NodePlan& node) {
  node.required<std::vector<int64_t>>("border");
  const std::vector<int64_t> border = sizes_in(node, "border", 4);
  const std::vector<int64_t> scale = sizes_in(node, "scale", 2);
  const CropAxis rows{border[1], border[3], scale.empty() ? std::nullopt : std::optional(scale[0])};
  const CropAxis columns{border[0], border[2],
                         scale.empty() ? std::nullopt : std::optional(scale[1])};
  node.gives(node.moves(Op::View, node.dtype(0)), [&] {
    return Sizes{node.size(0, 0), node.size(0, 1), rows.kept(node.size(0, 2)),
                 columns.kept(node.size(0, 3))};
  });
  return single([=](const Inputs& inputs) {
    expect_rank("its input", inputs[0].shape(), 4);
    return columns.crop(rows.crop(inputs[0], 2), 3);
  });
}

}  // namespace

extern constexpr Family experimental_operators{
    {"Affine", 1, {1}, takes::floats, plan_affine},
    {"Crop", 1, {1}, takes::floats, plan_crop},
    {"ImageScaler", 1, {1}, takes::floats, plan_image_scaler},
    {"ParametricSoftplus", 1, {1}, takes::floats, plan_parametric_softplus, also::math},
    {"Scale", 1, {1}, takes::floats, plan_scale},
    {"ScaledTanh", 1, {1}, takes::floats, plan_scaled_tanh, also::math},
};

}  // namespace tenon::onnx
