// MoE and QMoE: their attributes, and the routing of tokens to experts.
#include "onnx/operators/microsoft/attention_operands.hpp"
#include "onnx/operators/microsoft/expert_weights.hpp"
#include "ops/elementwise/expression.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/indexing.hpp"
#include "tenon/ops/reduction.hpp"
#include "tenon/ops/sorting.hpp"

namespace tenon::onnx {
namespace {

using kernels::ActivationKind;
using std::int64_t;

kernels::SwiGlu read_swiglu(const NodePlan& node) {
  const int64_t fusion = node.integer("swiglu_fusion", 0);
  refuse_if(fusion == 0, "swiglu without swiglu_fusion");
  if (fusion != 1 && fusion != 2) detail::malformed("swiglu_fusion cannot be {}", fusion);
  return {.is_interleaved = fusion == 1,
          .alpha = node.real("activation_alpha", 1),
          .beta = node.real("activation_beta", 0),
          .limit = node.real("swiglu_limit", std::numeric_limits<float>::infinity())};
}

kernels::ExpertActivation read_activation(const NodePlan& node) {
  refuse_if(node.flag("swiglu_limit_after_activation"), "swiglu_limit_after_activation");
  const std::string name = node.text("activation_type", "relu");
  if (name == "swiglu") return read_swiglu(node);
  if (name == "relu") return Op::Relu;
  if (name == "gelu") return ActivationKind::TanhGelu;
  if (name == "silu") return ActivationKind::Silu;
  refuse_if(name != "identity", "the activation " + detail::quoted(name));
  return std::monostate();
}

/// Where the two operators differ.
struct Design {
  ExpertWeights::Positions first;
  ExpertWeights::Positions second;
  /// Those of a third layer, and of other formats of weights.
  std::vector<std::size_t> refused_inputs;
  std::size_t router_weights = omitted;
  /// Whether the softmax is over the chosen experts alone, whatever normalize_routing_weights says.
  bool always_normalises = false;
};

class Experts {
 public:
  Experts(NodePlan& node, const Design& design)
      : dtype_(dtype_of_all(node, {0, 1, design.router_weights})),
        chosen_(node.integer("k", 1)),
        normalises_(node.flag("normalize_routing_weights")),
        always_normalises_(design.always_normalises),
        router_weights_(design.router_weights),
        activation_(read_activation(node)),
        first_(node, "fc1", design.first),
        second_(node, "fc2", design.second) {
    if (chosen_ < 1) detail::malformed("k must be positive, not {}", chosen_);
    refuse_if(node.flag("use_sparse_mixer"), "use_sparse_mixer");
    for (const std::size_t input : design.refused_inputs)
      refuse_if(node.has_input(input),
                fmt::format("its input {}, of fc3 or of float codes,", input));
    const DType wide = node.widens(dtype_);
    for (const Op op : {Op::DotGeneral, Op::Topk, Op::Softmax}) node.uses(op, wide);
    node.gives_like(dtype_, 0);
  }

  Tensor operator()(const Inputs& inputs) const {
    const Tensor& x = inputs[0];
    if (x.rank() != 2 && x.rank() != 3)
      detail::reject("its input must have 2 or 3 axes, but has the shape {}", x.shape());
    const int64_t features = x.size(-1);
    const Shape last = second_.shape(inputs);
    const int64_t experts = last[0];
    const int64_t gates = std::holds_alternative<kernels::SwiGlu>(activation_) ? 2 : 1;
    const std::array layers{first_.layer(inputs, {experts, gates * last[2], features}),
                            second_.layer(inputs, {experts, features, last[2]})};
    const Tensor tokens = widen(x, DType::F32).reshape({-1, features});
    const detail::Routing routing = route(inputs, {tokens.size(0), experts});
    return narrow(detail::mix_experts(tokens, routing, layers, activation_), dtype_)
        .reshape(x.shape());
  }

 private:
  /// `shape` is [tokens, experts].
  detail::Routing route(const Inputs& inputs, const Shape& shape) const {
    expect_shape("router_probs", inputs[1].shape(), shape);
    expect_shape("router_weights", inputs.optional(router_weights_), shape);
    if (chosen_ > shape[1]) detail::reject("k is {}, but it has {} experts", chosen_, shape[1]);
    const Tensor logits = widen(inputs[1], DType::F32);
    // Of equal logits, ONNX Runtime takes the last.
    const TopkResult best = topk(logits.slice(1, {.step = -1}), chosen_);
    const Tensor experts = sub(shape[1] - 1, best.indices);
    if (inputs.has(router_weights_)) {
      const Tensor given = take_along_axis(widen(inputs[router_weights_], DType::F32), experts, 1);
      return {shape[1], experts, normalises_ ? normalised(given) : given};
    }
    if (normalises_ || always_normalises_) return {shape[1], experts, softmax(best.values)};
    return {shape[1], experts, take_along_axis(softmax(logits), experts, 1)};
  }

  /// Weights that add up to 0 give zeros.
  static Tensor normalised(const Tensor& weights) {
    const detail::Expression total(sum(weights, 1).unsqueeze(1));
    return where(equal(total, 0), 0, detail::Expression(weights) / total).evaluate(DType::F32);
  }

  DType dtype_;
  int64_t chosen_;
  bool normalises_;
  bool always_normalises_;
  std::size_t router_weights_;
  kernels::ExpertActivation activation_;
  ExpertWeights first_;
  ExpertWeights second_;
};

OpKernel plan_experts(NodePlan& node) {
  const Design design{.first = {2, 3}, .second = {4, 5}, .refused_inputs = {6, 7}};
  node.reads_narrow({design.first.weights, design.second.weights});
  return single(Experts(node, design));
}

OpKernel plan_quantized_experts(NodePlan& node) {
  const std::string format = node.text("quant_type", "int");
  refuse_if(format != "int", "the quant_type " + detail::quoted(format));
  refuse_if(node.integer("weights_prepacked", 0) > 0, "weights_prepacked, a layout for a GPU,");
  const int64_t bits =
      node.integer("fc1_expert_weight_bits", node.integer("expert_weight_bits", 4));
  refuse_if(node.integer("fc3_expert_weight_bits", bits) != bits, "an fc3 with bits of its own");
  const Design design{.first = {.weights = 2, .bias = 4, .scales = 3, .zero_points = 11},
                      .second = {.weights = 5, .bias = 7, .scales = 6, .zero_points = 12},
                      .refused_inputs = {8, 9, 10, 13, 15, 16, 17, 18, 19, 20},
                      .router_weights = 14,
                      .always_normalises = true};
  node.reads_narrow({design.first.scales, design.second.scales});
  return single(Experts(node, design));
}

}  // namespace

extern constexpr Family microsoft_expert_operators{
    {"com.microsoft.MoE", 1, {3, 8}, {{DType::F16, DType::F32}}, plan_experts},
    {"com.microsoft.QMoE",
     1,
     {3, 21},
     {real_dtypes},
     plan_quantized_experts,
     also::quantization | also::normalisation | also::packed_codes},
};

}  // namespace tenon::onnx
