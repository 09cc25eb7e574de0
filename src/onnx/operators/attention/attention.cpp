// Attention and FlexAttention. Both hold all their scores only where the model gets to see them.
#include "onnx/graph/element_type.hpp"
#include "onnx/operators/attention/heads.hpp"
#include "onnx/operators/framework/layer_operands.hpp"
#include "onnx/operators/framework/operator.hpp"
#include "ops/dispatch/promotion.hpp"
#include "ops/nn/kv_cache.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/contraction.hpp"
#include "tenon/ops/movement.hpp"
#include "tenon/ops/rearrange.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;

DType softmax_precision(const NodePlan& node, DType dtype) {
  const auto code = node.attribute<std::int64_t>("softmax_precision");
  const DType precision = code ? dtype_of_code(*code) : working_dtype(dtype);
  if (!dtypes::floats.contains(precision))
    malformed("softmax_precision must be f16, bf16, f32 or f64, not {}", precision);
  return precision;
}

/// The dtype in which the one-pass kernel gets the query. That never computes in less than f32.
DType plan_query(NodePlan& node, DType dtype, DType precision) {
  const DType query = precision == DType::F64 ? precision : dtype;
  node.widens(dtype, query);
  node.uses(Op::Attention, query);
  return query;
}

/// How many keys a query sees on one side of its own position.
std::optional<std::int64_t> window_size(const NodePlan& node, std::string_view name) {
  const std::int64_t size = node.integer(name, -1);
  if (size < -1) malformed("{} must be -1 or more, not {}", name, size);
  return size == -1 ? std::nullopt : std::optional(size);
}

class Attention {
 public:
  explicit Attention(NodePlan& node)
      : dtype_(dtype_of_all(node, {0, 1, PastKey})),
        query_dtype_(plan_query(node, dtype_, softmax_precision(node, dtype_))),
        query_heads_(head_count(node, "q_num_heads")),
        key_heads_(head_count(node, "kv_num_heads")),
        pads_single_column_(node.opset() >= 24),
        left_window_(window_size(node, "left_window_size")),
        right_window_(window_size(node, "right_window_size")),
        options_{.causal = node.flag("is_causal"),
                 .scale = node.attribute<float>("scale"),
                 .softcap = softcap_of(node)} {
    const std::int64_t mode = node.integer("qk_matmul_output_mode", 0);
    if (mode < 0 || mode > 3) malformed("qk_matmul_output_mode must be 0 to 3, not {}", mode);
    if (node.has_output(3)) shown_scores_ = static_cast<ScoreStage>(mode);
    if (shown_scores_) node.widens(dtype_);
    plan_inputs(node);
    give_outputs(node);
    if (dtype_ != DType::F32 || query_dtype_ != DType::F32) return;
    Attention lowered = *this;
    lowered.allows_bf16_ = true;
    node.facts().bf16_kernel = lowered;
  }

  void operator()(const Inputs& inputs, std::span<Value> outputs) const {
    AttentionCall call{read_heads(inputs), options_, {.allows_bf16 = allows_bf16_}};
    Heads& heads = call.heads;
    outputs[1] = heads.key;
    outputs[2] = heads.value;
    call.extras.lengths = read_lengths(inputs, heads);
    call.options.mask = read_mask(inputs, heads);
    if (inputs.has(PastKey)) {
      call.options.causal_offset = inputs[PastKey].size(2);
    } else if (call.extras.lengths) {
      // The queries are the last of each batch's valid tokens.
      call.options.causal_offset = -heads.query.size(2);
      call.extras.offsets = call.extras.lengths;
    }
    call.mask_outside(left_window_, right_window_);
    if (!options_.causal) call.extras.offsets.reset();

    const bool is_merged = inputs[0].rank() == 3;
    const Tensor result = empty_heads(heads.result_shape(heads.value.size(3)), dtype_, is_merged);
    if (heads.query.dtype() == dtype_ && heads.value.dtype() == dtype_) {
      call.run(into(result));
    } else {
      copy(call.run(), into(result));
    }
    outputs[0] = is_merged ? merge_heads(result) : result;
    if (shown_scores_) outputs[3] = narrow(call.scores(*shown_scores_), dtype_);
  }

 private:
  enum Input : std::uint8_t { Mask = 3, PastKey, PastValue, Lengths };

  void plan_inputs(NodePlan& node) const {
    if (!dtypes::floats.contains(dtype_of_all(node, {2, PastValue})))
      malformed("V must hold f16, bf16, f32 or f64, not {}", node.dtype(2));
    expect_both_or_neither(node, PastKey, "past_key and past_value");
    if (node.has_input(Lengths) && node.opset() < 24) malformed("nonpad_kv_seqlen needs opset 24");
    node.expect_integers(Lengths);
    if (!node.has_input(Mask)) return;
    const DType mask = node.dtype(Mask);
    if (!dtypes::ordered.contains(mask)) malformed("attn_mask cannot hold {}", mask);
    if (is_integer(mask)) node.widens(mask, working_dtype(query_dtype_));
  }

  void give_outputs(NodePlan& node) const {
    const auto present = [&](std::size_t input, std::size_t past_input) {
      Sizes sizes = split_heads(node, input, key_heads_);
      if (node.has_input(past_input)) sizes[2] = split_heads(node, past_input, 0)[2] + sizes[2];
      return sizes;
    };
    const Sizes query = split_heads(node, 0, query_heads_);
    const Sizes key = present(1, PastKey);
    const Sizes value = present(2, PastValue);
    node.gives(dtype_, [&] {
      const Sizes result{query[0], query[1], query[2], value[3]};
      return node.rank(0) == 3 ? merge_heads(result) : result;
    });
    node.gives(dtype_, [&] { return Sizes(key); });
    node.gives(node.dtype(2), [&] { return Sizes(value); });
    node.gives(dtype_, [&] { return Sizes{query[0], query[1], query[2], key[2]}; });
  }

  Heads read_heads(const Inputs& inputs) const {
    Heads heads{split_heads("Q", widen(inputs[0], query_dtype_), query_heads_),
                split_heads("K", inputs[1], key_heads_), split_heads("V", inputs[2], key_heads_)};
    heads.check();
    if (!inputs.has(PastKey)) return heads;
    expect_past("past_key", inputs[PastKey], heads.key);
    const Tensor& value = heads.value;
    expect_shape("past_value", inputs[PastValue].shape(),
                 {value.size(0), value.size(1), inputs[PastKey].size(2), value.size(3)});
    return {heads.query, detail::append(inputs[PastKey], heads.key, 2),
            detail::append(inputs[PastValue], value, 2)};
  }

  /// As bools or floats. The keys past its end are masked, which is to leave them out of `heads`
  /// unless the scores are shown.
  std::optional<Tensor> read_mask(const Inputs& inputs, Heads& heads) const {
    if (!inputs.has(Mask)) return std::nullopt;
    Tensor mask = inputs[Mask];
    if (is_integer(mask.dtype())) mask = widen(mask, working_dtype(query_dtype_));
    const std::int64_t keys = heads.key.size(2);
    const bool broadcasts = mask.rank() == 0 || (mask.size(-1) == 1 && !pads_single_column_);
    const std::int64_t given = broadcasts ? keys : mask.size(-1);
    if (given < keys && shown_scores_) {
      std::vector<PadWidth> widths(mask.rank());
      widths.back().after = keys - given;
      mask = pad(mask, widths, {.value = is_bool(mask.dtype()) ? Scalar(false) : masked_score});
    } else if (given < keys) {
      heads = {heads.query, heads.key.slice(2, {0, given}), heads.value.slice(2, {0, given})};
    }
    detail::check_broadcasts_to("attention", "attn_mask", mask,
                                heads.result_shape(heads.key.size(2)));
    return mask;
  }

  static std::optional<Tensor> read_lengths(const Inputs& inputs, const Heads& heads) {
    if (!inputs.has(Lengths)) return std::nullopt;
    const Tensor& lengths = inputs[Lengths];
    expect_shape("nonpad_kv_seqlen", lengths.shape(), {heads.query.size(0)});
    return clamp(lengths.to(DType::I64), 0, heads.key.size(2)).unsqueeze({1, 2, 3});
  }

  DType dtype_;
  DType query_dtype_;
  std::int64_t query_heads_;
  std::int64_t key_heads_;
  /// Opset 23 pads no mask, so there a mask of one column broadcasts.
  bool pads_single_column_;
  std::optional<std::int64_t> left_window_;
  std::optional<std::int64_t> right_window_;
  AttentionOptions options_;
  bool allows_bf16_ = false;
  std::optional<ScoreStage> shown_scores_;
};

/// A subgraph of FlexAttention, which maps scores or probabilities to others of their shape.
class Modifier {
 public:
  Modifier(NodePlan& node, std::string_view name, const Type& scores)
      : name_(name), dtype_(scores.dtype) {
    if (!node.has_attribute(name)) return;
    const Body body = node.body(name, {scores});
    if (body.outputs.size() != 1 || !body.outputs[0].is_tensor() ||
        !are_alike(body.outputs[0], scores))
      malformed("its subgraph {} must give one tensor of {}", name, dtype_);
    body_ = body.number;
  }

  bool is_present() const { return body_.has_value(); }

  Tensor operator()(const Inputs& inputs, const Tensor& x) const {
    if (!body_) return x;
    const Tensor result = inputs.run(*body_, {x.to(dtype_)})[0].tensor();
    expect_shape(fmt::format("the result of {}", name_), result.shape(), x.shape());
    return result.to(x.dtype());
  }

 private:
  std::string_view name_;
  DType dtype_;
  std::optional<std::size_t> body_;
};

OpKernel plan_flex_attention(NodePlan& node) {
  const DType dtype = node.shared_dtype();
  const DType precision = softmax_precision(node, dtype);
  const DType query_dtype = plan_query(node, dtype, precision);
  const std::optional<double> scale = node.attribute<float>("scale");
  const Sizes query = split_heads(node, 0, 0);
  const Type scores =
      Type::tensor(precision, Sizes{query[0], query[1], query[2], split_heads(node, 1, 0)[2]});
  const Modifier modify_scores(node, "score_mod", scores);
  const Modifier modify_probabilities(node, "prob_mod", scores);
  const Size features = split_heads(node, 2, 0)[3];
  node.gives(dtype, [&] { return Sizes{query[0], query[1], query[2], features}; });
  return single([=](const Inputs& inputs) {
    expect_rank("Q", inputs[0].shape(), 4);
    expect_rank("K", inputs[1].shape(), 4);
    expect_rank("V", inputs[2].shape(), 4);
    const Heads heads{widen(inputs[0], query_dtype), inputs[1], inputs[2]};
    heads.check();
    const AttentionCall call{heads, {.scale = scale}};
    if (!modify_scores.is_present() && !modify_probabilities.is_present())
      return call.run().to(dtype);
    const Tensor weights = modify_probabilities(
        inputs, probabilities(modify_scores(inputs, call.scores(ScoreStage::Scaled))));
    const Tensor result = dot_general(heads.grouped(weights), heads.value, {4, 2, {0, 1}, {0, 1}});
    return result.reshape(heads.result_shape(heads.value.size(3))).to(dtype);
  });
}

}  // namespace

extern constexpr Family attention_operators{
    {"Attention", 23, {3, 7}, takes::floats, plan_kernel<Attention>},
    {"ai.onnx.preview.FlexAttention", 1, {3}, takes::floats, plan_flex_attention},
};

}  // namespace tenon::onnx
