// GroupQueryAttention: a decoder's attention, with RoPE and a KV cache. The cache is
// a buffer that the texts fill from its start, and it grows only if the longest does not fit.
// With sliding_window_cache it never grows, and holds the latest tokens.
#include "onnx/operators/microsoft/grouped_heads.hpp"
#include "ops/nn/kv_cache.hpp"
#include "ops/nn/rope.hpp"
#include "ops/nn/sliding_cache.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/normalisation.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;
using detail::reject;
using std::int64_t;

enum Input : std::uint8_t {
  Query,
  NewKey,
  NewValue,
  PastKey,
  PastValue,
  LastIndices,
  Longest,
  Cosines,
  Sines,
  PositionIds,
  Bias,
  Sinks,
  KeyScale,
  ValueScale,
  QueryGain,
  KeyGain,
  Unpadded,
  InputCount,
};

void check_inputs(const NodePlan& node) {
  refuse_if(node.text("k_quant_type", "NONE") != "NONE" ||
                node.text("v_quant_type", "NONE") != "NONE" || node.has_input(KeyScale) ||
                node.has_input(ValueScale),
            "a quantized cache");
  refuse_if(node.flag("sliding_window_cache") && node.has_input(Bias),
            "attention_bias with sliding_window_cache");
  refuse_if(node.has_output(3), "the output of the scores");
  if (!node.has_input(LastIndices) || !node.has_input(Longest))
    malformed("it must have seqlens_k and total_sequence_length");
  expect_both_or_neither(node, PastKey, "past_key and past_value");
  expect_both_or_neither(node, QueryGain, "q_norm_weight and k_norm_weight");
  expect_integer_inputs(node, {LastIndices, Longest, PositionIds, Unpadded});
}

/// The length of the present cache. Only that is read, which stays the same while a buffer fills.
int64_t present_length(const Tensor& longest, int64_t past) {
  if (longest.numel() != 1)
    reject("total_sequence_length must be one number, but has the shape {}", longest.shape());
  return maximum(longest, past).item<int64_t>();
}

Tensor for_each_text(const Tensor& numbers) {
  return numbers.unsqueeze({1, 2, 3});
}

class GroupQueryAttention {
 public:
  explicit GroupQueryAttention(NodePlan& node)
      : heads_(node),
        window_(std::max<int64_t>(node.integer("local_window_size", -1), 0)),
        slides_(node.flag("sliding_window_cache")),
        rotates_(node.flag("do_rotary")),
        is_interleaved_(node.flag("rotary_interleaved")),
        is_smooth_(node.integer("smooth_softmax", 0) == 1),
        query_epsilon_(node.real("q_norm_epsilon", node.real("qk_norm_epsilon", 1e-6F))),
        key_epsilon_(node.real("k_norm_epsilon", node.real("qk_norm_epsilon", 1e-6F))),
        options_{.causal = node.flag("causal", true),
                 .scale = given_scale(node),
                 .softcap = softcap_of(node)} {
    check_inputs(node);
    if (window_ != 0 && !options_.causal) malformed("local_window_size needs causal attention");
    if (slides_ && window_ == 0) malformed("sliding_window_cache needs a local_window_size");
    if (rotates_ && !(node.has_input(Cosines) && node.has_input(Sines)))
      malformed("do_rotary needs cos_cache and sin_cache");
    const DType dtype = dtype_of_all(node, {Query, NewKey, NewValue, PastKey, PastValue, Cosines,
                                            Sines, Bias, Sinks, QueryGain, KeyGain});
    heads_.give_outputs(node, node.uses(Op::Attention, dtype));
  }

  void operator()(const Inputs& inputs, std::span<Value> outputs) const {
    Heads heads = heads_.read(inputs);
    const Tensor past_key = read_past(inputs, PastKey, heads.key);
    const Tensor past_value = read_past(inputs, PastValue, heads.value);
    expect_shape("past_value", past_value.shape(), past_key.shape());
    if (slides_) return slide(inputs, heads, {past_key, past_value}, outputs);
    // A layer with no keys of its own reads the cache of another.
    const bool adds_keys = heads.key.size(2) != 0;
    const int64_t length =
        adds_keys ? present_length(inputs[Longest], past_key.size(2)) : past_key.size(2);
    const std::optional<Tensor> bias = read_bias(inputs, length);
    const int64_t keys = bias ? bias->size(3) : length;
    const detail::TokenPlaces places =
        detail::place_tokens(read_counts(inputs, past_key.size(2), keys));

    prepare_tokens(inputs, places.positions, heads);
    const detail::CachePlace place{2, places.starts, kernels::CacheMode::Last, length};
    const bool appends = adds_keys && detail::only_extends(past_key, heads.key, place);
    const auto with_tokens = [&](const Tensor& past, const Tensor& fresh) {
      if (!adds_keys) return past;
      return appends ? detail::append(past, fresh, 2) : detail::write_tokens(past, fresh, place);
    };
    const Tensor key = with_tokens(past_key, heads.key);
    const Tensor value = with_tokens(past_value, heads.value);

    outputs[0] = attend(inputs, {heads.query, key.slice(2, {0, keys}), value.slice(2, {0, keys})},
                        places, bias);
    outputs[1] = key;
    outputs[2] = value;
  }

 private:
  Tensor attend(const Inputs& inputs, const Heads& heads, const detail::TokenPlaces& places,
                const std::optional<Tensor>& bias = {}) const {
    AttentionCall call{heads,
                       options_,
                       {.lengths = for_each_text(places.lengths),
                        .offsets = for_each_text(places.starts),
                        .sinks = read_sinks(inputs),
                        .window = window_}};
    call.options.mask = bias;
    return merge_heads(call.run());
  }

  void slide(const Inputs& inputs, Heads heads, const std::array<Tensor, 2>& past,
             std::span<Value> outputs) const {
    refuse_if(heads.key.size(2) != heads.query.size(2), "sliding_window_cache without new keys");
    const int64_t capacity = past[0].size(2);
    if (capacity < window_) {
      reject(
          "with sliding_window_cache, past_key must be a buffer with room for the window of {} "
          "tokens, but has the shape {}",
          window_, past[0].shape());
    }
    constexpr int64_t unbounded = std::numeric_limits<std::int32_t>::max();
    const detail::TokenPlaces places =
        detail::place_tokens(read_counts(inputs, unbounded, unbounded));
    prepare_tokens(inputs, places.positions, heads);
    const detail::SlidingCache cache(places, capacity, window_);
    // The first of several tokens may see keys that the last one evicts.
    const bool is_staged = heads.query.size(2) != 1;
    if (is_staged) {
      outputs[0] = attend(
          inputs,
          {heads.query, cache.staged(past[0], heads.key), cache.staged(past[1], heads.value)},
          cache.staged_places());
    }
    const Heads present{heads.query, cache.present(past[0], heads.key),
                        cache.present(past[1], heads.value)};
    if (!is_staged) outputs[0] = attend(inputs, present, cache.present_places());
    outputs[1] = present.key;
    outputs[2] = present.value;
  }

  static Tensor read_past(const Inputs& inputs, Input input, const Tensor& fresh) {
    if (!inputs.has(input)) return fresh.slice(2, {0, 0});
    expect_past(input == PastKey ? "past_key" : "past_value", inputs[input], fresh);
    return inputs[input];
  }

  /// Its columns may end before the buffer does.
  static std::optional<Tensor> read_bias(const Inputs& inputs, int64_t length) {
    if (!inputs.has(Bias)) return std::nullopt;
    expect_rank("attention_bias", inputs[Bias].shape(), 4);
    return inputs[Bias].slice(3, {0, length});
  }

  detail::TokenCounts read_counts(const Inputs& inputs, int64_t past, int64_t keys) const {
    const int64_t batch = inputs[Query].size(0);
    const int64_t tokens = inputs[Query].size(1);
    // Exporters give it as a vector or as a column.
    if (inputs[LastIndices].numel() != batch)
      expect_shape("seqlens_k", inputs[LastIndices].shape(), {batch});
    expect_shape("query_seqlens", inputs.optional(Unpadded), {batch});
    std::optional<Tensor> positions = rotates_ ? inputs.optional(PositionIds) : std::nullopt;
    if (positions) {
      expect_rank("position_ids", positions->shape(), 2);
      positions = positions->slice(1, {0, tokens}).broadcast_to({batch, tokens});
    }
    return {.last_indices = inputs[LastIndices],
            .longest = inputs[Longest].reshape({1}),
            .unpadded = inputs.optional(Unpadded),
            .position_ids = positions,
            .tokens = tokens,
            .most_before = past,
            .most_after = keys};
  }

  /// Normalises the queries and the new keys, and applies RoPE.
  void prepare_tokens(const Inputs& inputs, const Tensor& positions, Heads& heads) const {
    const auto prepare = [&](Tensor& x, Input gain, double epsilon) {
      if (x.numel() == 0) return;
      if (inputs.has(gain)) x = rms_norm(x, -1, {.weight = inputs[gain], .epsilon = epsilon});
      if (rotates_)
        x = detail::rotate(x, {inputs[Cosines], inputs[Sines], positions, is_interleaved_}, false);
    };
    prepare(heads.query, QueryGain, query_epsilon_);
    prepare(heads.key, KeyGain, key_epsilon_);
  }

  std::optional<Tensor> read_sinks(const Inputs& inputs) const {
    if (!inputs.has(Sinks)) return is_smooth_ ? std::optional(zeros({}, DType::F32)) : std::nullopt;
    expect_shape("head_sink", inputs[Sinks].shape(), {heads_.count()});
    return inputs[Sinks].unsqueeze({1, 2});
  }

  GroupedHeads heads_;
  /// 0 for none.
  int64_t window_;
  bool slides_;
  bool rotates_;
  bool is_interleaved_;
  bool is_smooth_;
  double query_epsilon_;
  double key_epsilon_;
  AttentionOptions options_;
};

}  // namespace

extern constexpr Family group_query_attention_operators{
    {"com.microsoft.GroupQueryAttention",
     1,
     {1, InputCount},
     attention_floats,
     plan_kernel<GroupQueryAttention>},
};

}  // namespace tenon::onnx
