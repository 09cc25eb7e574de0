// Linear classifiers and regressors.
#include "onnx/operators/framework/tiling.hpp"
#include "onnx/operators/ml/affine.hpp"
#include "onnx/operators/ml/features.hpp"
#include "onnx/operators/ml/scores.hpp"

namespace tenon::onnx {
namespace {

Affine model_of(NodePlan& node, std::int64_t outputs) {
  const Tensor intercepts = float_list(node, "intercepts");
  if (intercepts.numel() != 0 && intercepts.numel() != outputs)
    detail::malformed("it has {} intercepts for {} targets", intercepts.numel(), outputs);
  node.uses(Op::DotGeneral, node.dtype(0));
  return {node.dtype(0), in_rows(float_list(node, "coefficients"), outputs, "coefficients"),
          intercepts};
}

/// Two classes may share one row of coefficients.
bool has_one_row(NodePlan& node) {
  const std::int64_t intercepts = float_list(node, "intercepts").numel();
  if (intercepts != 0) return intercepts == 1;
  const std::optional<Sizes> features = node.infer([&] { return Sizes{node.size(0, -1)}; });
  return features && features->front() == float_list(node, "coefficients").numel();
}

OpKernel plan_linear_classifier(NodePlan& node) {
  const Classes classes(node, "classlabels_ints");
  const bool is_binary = classes.count() == 2 && has_one_row(node);
  const Affine model = model_of(node, is_binary ? 1 : classes.count());
  classes.give(node, classes.count());
  return [=](const Inputs& inputs, std::span<Value> outputs) {
    const Tensor scores = model(as_examples(inputs[0]));
    classes.write(Classes::winners(scores), is_binary ? classes.both_sides(scores, true) : scores,
                  outputs);
  };
}

OpKernel plan_linear_regressor(NodePlan& node) {
  const std::int64_t targets = node.integer("targets", 1);
  const Affine model = model_of(node, targets);
  gives_rows(node, DType::F32, targets);
  return single([model, transform = post_transform_of(node)](const Inputs& inputs) {
    return transformed(model(as_examples(inputs[0])), transform);
  });
}

}  // namespace

extern constexpr Family linear_model_operators{
    {"ai.onnx.ml.LinearClassifier",
     1,
     {1},
     takes::features,
     by_examples<plan_linear_classifier>,
     also::normalisation | also::products | also::f32 | also::f64},
    {"ai.onnx.ml.LinearRegressor",
     1,
     {1},
     takes::features,
     by_examples<plan_linear_regressor>,
     also::normalisation | also::products | also::f32 | also::f64},
};

}  // namespace tenon::onnx
