// Products that transpose their operands, or name an activation in their attributes.
#include <algorithm>

#include "core/axes.hpp"
#include "onnx/operators/framework/elementwise.hpp"
#include "onnx/operators/framework/layer_operands.hpp"

namespace tenon::onnx {
namespace {

using detail::Epilogue;
using detail::malformed;
using detail::Weights;

/// Plans a node that the model lacks, and that does part of the work of one that it has.
NodeFacts plan_inner(std::string op_type, const std::vector<Type>& inputs,
                     decltype(Node::attributes) attributes = {}) {
  constexpr std::int64_t opset_with_swish = 24;
  Node node{{}, std::move(op_type), {}, opset_with_swish, {}, {0}, std::move(attributes), {}, {}};
  for (ValueId id = 0; id < inputs.size(); ++id) node.inputs.push_back(id);
  NodePlan plan(node, inputs);
  plan_operator(node, plan);
  return std::move(plan.facts());
}

/// How FusedMatMul rearranges an operand.
struct Transposition {
  /// The last two axes change places. A vector stays as it is.
  bool of_matrix;
  /// Before that, the first axis moves to just before the last.
  bool of_batch;

  bool is_identity() const { return !of_matrix && !of_batch; }

  IntList order(std::size_t rank) const {
    if (of_batch && rank < 3) detail::reject("transBatch needs 3 axes or more, not {}", rank);
    IntList axes = detail::axis_range(0, rank);
    if (of_batch) std::rotate(axes.begin(), axes.begin() + 1, axes.end() - 1);
    if (of_matrix && rank > 1) std::swap(axes[rank - 2], axes[rank - 1]);
    return axes;
  }

  Tensor operator()(const Tensor& x) const { return x.permute(order(x.shape().size())); }

  Type operator()(const Type& type) const {
    if (!type.shape) return type;
    Sizes shape;
    for (const std::int64_t axis : order(type.shape->size())) shape.push_back((*type.shape)[axis]);
    return Type::tensor(type.element(), shape);
  }
};

OpKernel plan_fused_matmul(NodePlan& node) {
  const Transposition left{node.flag("transA"), node.flag("transBatchA")};
  const Transposition right{node.flag("transB"), node.flag("transBatchB")};
  const DType dtype = node.uses(Op::DotGeneral, node.shared_dtype());
  node.gives(dtype, [&] {
    const NodeFacts plain = plan_inner("MatMul", {left(node.type(0)), right(node.type(1))});
    if (!plain.conflict.empty()) detail::reject("{}", plain.conflict);
    if (!plain.outputs[0].shape) throw Undetermined();
    return *plain.outputs[0].shape;
  });
  if (!right.of_batch) node.packs_matrix(1, right.of_matrix);
  node.reads_narrow({0, 1});
  const double alpha = node.real("alpha", 1);
  const auto multiply = [=](const Inputs& inputs, Epilogue epilogue) {
    Weights weights = inputs.weights(1);
    if (weights.tensor) weights = Weights::of(right(*weights.tensor));
    return detail::linear(left(inputs[0]), weights,
                          {.alpha = alpha, .epilogue = std::move(epilogue)});
  };
  // The passes take a product's rows for those of its first input.
  if (left.is_identity())
    return node.product_kernel(multiply, {.transposes_right = right.of_matrix});
  return single([multiply](const Inputs& inputs) { return multiply(inputs, {}); });
}

/// What a node applies to its product.
struct NamedActivation {
  /// Null if there is no activation.
  ChainFormula formula = {};
  /// The same, if an epilogue can hold it.
  std::optional<kernels::Activation> in_epilogue = {};

  static NamedActivation of(const kernels::ClampBounds& bounds) {
    NamedActivation named{[bounds](Arguments x) { return activate(x[0], bounds); }};
    if (bounds.low <= bounds.high) named.in_epilogue = bounds;
    return named;
  }

  Tensor after(const ProductKernel& product, const Inputs& inputs, Epilogue sums) const {
    // A product in f64 takes no epilogue.
    if (inputs[0].dtype() == DType::F64) return apply(sums.apply(product(inputs, {})));
    sums.activation = in_epilogue;
    const Tensor result = product(inputs, std::move(sums));
    return in_epilogue ? result : apply(result);
  }

  Tensor apply(const Tensor& x) const {
    return formula ? formula(std::array{Expression(x)}).evaluate(x.dtype()) : x;
  }
};

/// The operator of that name, whose attributes alpha, beta and gamma are the parameters.
NamedActivation standard_activation(const std::string& name, DType dtype,
                                    std::span<const std::optional<float>> parameters) {
  if (name.empty()) return {};
  if (name == "LeakyRelu")
    return NamedActivation::of({.negative_slope = parameters[0].value_or(0.01F)});
  constexpr std::array known{"Elu",      "HardSigmoid", "HardSwish",      "Relu",
                             "Selu",     "Sigmoid",     "Silu",           "Softplus",
                             "Softsign", "Tanh",        "ThresholdedRelu"};
  if (std::ranges::find(known, name) == known.end())
    detail::fail(ErrorCode::Unsupported, "unknown activation {}", detail::quoted(name));
  constexpr std::array names{"alpha", "beta", "gamma"};
  std::array<proto::Attribute::Content, names.size()> contents;
  decltype(Node::attributes) attributes;
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    if (!parameters[index]) continue;
    contents[index] = *parameters[index];
    attributes.emplace_back(names[index], &contents[index]);
  }
  NodeFacts facts = plan_inner(name == "Silu" ? "Swish" : name, {Type::tensor(dtype)}, attributes);
  return {std::move(facts.formula), facts.activation};
}

NamedActivation conv_activation(const NodePlan& node) {
  const std::string name = node.text("activation", "");
  const auto given =
      node.attribute<std::vector<float>>("activation_params").value_or(std::vector<float>());
  const std::size_t count = name == "Clip" || name == "HardSigmoid" ? 2 : 1;
  if ((count == 2 || name == "LeakyRelu") && given.size() != count)
    malformed("activation_params must have {} entries for {}, not {}", count, name, given.size());
  if (name == "Clip") return NamedActivation::of({.low = given[0], .high = given[1]});
  std::array<std::optional<float>, 2> parameters;
  std::copy_n(given.begin(), std::min(given.size(), count), parameters.begin());
  return standard_activation(name, node.dtype(0), parameters);
}

NamedActivation gemm_activation(const NodePlan& node) {
  const std::string name = node.text("activation", "");
  if (name == "ScaledTanh" || name == "ParametricSoftplus") {
    const Op op = name == "ScaledTanh" ? Op::Tanh : Op::Softplus;
    const auto alpha = node.required<float>("activation_alpha");
    const auto beta = node.required<float>("activation_beta");
    return {.formula = [=](Arguments x) { return alpha * Expression::of(op, {beta * x[0]}); }};
  }
  const std::array parameters{node.attribute<float>("activation_alpha"),
                              node.attribute<float>("activation_beta"),
                              node.attribute<float>("activation_gamma")};
  return standard_activation(name, node.dtype(0), parameters);
}

/// Its epilogue is the node's own, so the passes can give it none.
ProductKernel product_of(std::string_view op_type, NodePlan& node) {
  plan_as(op_type, node);
  return std::exchange(node.facts().product, {});
}

OpKernel plan_fused_gemm(NodePlan& node) {
  const ProductKernel product = product_of("Gemm", node);
  return single([product, activation = gemm_activation(node)](const Inputs& inputs) {
    return activation.after(product, inputs, {});
  });
}

/// Its last input is added before the activation.
OpKernel plan_fused_conv(NodePlan& node) {
  const ProductKernel product = product_of("Conv", node);
  return single([product, activation = conv_activation(node)](const Inputs& inputs) {
    if (!inputs.has(3)) return activation.after(product, inputs, {});
    Tensor result = activation.after(product, inputs, {.terms = {inputs[3]}});
    expect_shape("Z", inputs[3].shape(), result.shape());
    return result;
  });
}

}  // namespace

extern constexpr Family microsoft_fused_product_operators{
    {"com.microsoft.FusedConv", 1, {2, 4}, takes::floats, plan_fused_conv, also::math},
    {"com.microsoft.FusedGemm", 1, {2, 3}, takes::floats, plan_fused_gemm, also::math},
    {"com.microsoft.FusedMatMul", 1, {2}, takes::floats, plan_fused_matmul},
};

}  // namespace tenon::onnx
