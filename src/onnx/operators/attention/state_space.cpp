// The layers of models that carry a state of fixed size from token to token, in place of a cache.
#include "core/integer_math.hpp"
#include "io/file.hpp"
#include "onnx/operators/attention/heads.hpp"
#include "onnx/operators/framework/layer_operands.hpp"
#include "onnx/operators/framework/operator.hpp"
#include "onnx/operators/framework/tiling.hpp"
#include "ops/elementwise/expression.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/contraction.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/math.hpp"
#include "tenon/ops/movement.hpp"
#include "tenon/ops/rearrange.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;
using detail::reject;

class LinearAttention {
 public:
  explicit LinearAttention(NodePlan& node)
      : dtype_(dtype_of_all(node, {0, 1, 2, Decay, Rate})),
        state_dtype_(node.has_input(State) ? node.dtype(State) : dtype_),
        query_heads_(node.required<std::int64_t>("q_num_heads")),
        key_heads_(node.required<std::int64_t>("kv_num_heads")),
        value_heads_(head_count(node, "v_num_heads")),
        scale_(node.real("scale", 0)),
        gives_states_(node.has_output(2)) {
    check_node(node);
    if (value_heads_ == 0) value_heads_ = key_heads_;
    node.uses(Op::DotGeneral, dtype_);
    const Sizes query = split_heads(node, 0, query_heads_);
    const Size features = split_heads(node, 2, value_heads_)[3];
    node.gives(dtype_, [&] { return Sizes{query[0], query[2], features * output_heads()}; });
    node.gives(state_dtype_, [&] { return Sizes{query[0], value_heads_, query[3], features}; });
    node.gives(state_dtype_,
               [&] { return Sizes{query[0], query[2], value_heads_, query[3], features}; });
  }

  void operator()(const Inputs& inputs, std::span<Value> outputs) const {
    const Heads heads{split("query", inputs[0], query_heads_), split("key", inputs[1], key_heads_),
                      split("value", inputs[2], value_heads_)};
    Heads{heads.query, heads.key, heads.value.slice(1, {.stop = key_heads_})}.check();
    const std::int64_t batch = heads.key.size(0);
    const std::int64_t tokens = heads.key.size(2);
    if (heads.query.size(2) != tokens)
      reject("it has {} queries, but {} keys", heads.query.size(2), tokens);
    const Gates gates = read_gates(inputs, heads.key);
    const DType wide = tokens == 0
                           ? state_dtype_
                           : working_dtype(state_dtype_ == DType::F64 ? state_dtype_ : dtype_);
    const Tensor state = empty({batch, value_heads_, heads.key.size(3), heads.value.size(3)}, wide);
    const std::optional<Tensor> past = inputs.optional(State);
    expect_shape("past_state", past, state.shape());
    copy(past ? Operand(*past) : Operand(0), into(state));

    const Tensor result = empty_heads({batch, output_heads(), tokens, state.size(3)}, dtype_, true);
    const Tensor queries = heads.grouped(heads.query);
    const Tensor answers =
        result.reshape({batch, value_heads_, queries.size(2), tokens, state.size(3)});
    if (gives_states_)
      outputs[2] = empty({batch, tokens, value_heads_, state.size(2), state.size(3)}, state_dtype_);
    const double scale = scale_ == 0 ? heads.usual_scale() : scale_;
    if (state.numel() == 0) copy(0, into(result));
    for (std::int64_t token = 0; token < tokens && state.numel() != 0; ++token) {
      update(state, heads, gates, token);
      if (gives_states_) copy(state, into(outputs[2].tensor().select(1, token)));
      const Tensor answer = answers.select(3, token);
      const Tensor sums =
          dot_general(for_each_state(queries.select(3, token)), state, {3, 2, {0, 1}, {0, 1}},
                      {.alpha = scale}, wide == dtype_ ? into(answer) : Output());
      if (wide != dtype_) copy(sums, into(answer));
    }
    outputs[0] = merge_heads(result);
    outputs[1] = state.to(state_dtype_);
  }

 private:
  enum Input : std::uint8_t { State = 3, Decay, Rate };

  /// Each broadcasts to the shape of the key, with a head for each state.
  struct Gates {
    std::optional<Tensor> decay;
    std::optional<Tensor> rate;
  };

  std::int64_t output_heads() const { return std::max(query_heads_, value_heads_); }

  /// Repeats the key heads of one token for the value heads that share them.
  Tensor for_each_state(const Tensor& x) const {
    return value_heads_ == key_heads_ ? x : repeat(x, value_heads_ / key_heads_, 1);
  }

  void check_node(const NodePlan& node) const {
    if (query_heads_ <= 0 || key_heads_ <= 0 || query_heads_ % key_heads_ != 0) {
      malformed("q_num_heads must be a positive multiple of kv_num_heads, but they are {} and {}",
                query_heads_, key_heads_);
    }
    if (value_heads_ != 0 && (query_heads_ != key_heads_ || value_heads_ % key_heads_ != 0)) {
      malformed(
          "v_num_heads must be a multiple of kv_num_heads, which must equal q_num_heads, but they "
          "are {}, {} and {}",
          value_heads_, key_heads_, query_heads_);
    }
    if (!dtypes::floats.contains(state_dtype_))
      malformed("past_state cannot hold {}", state_dtype_);
    node.choice("update_rule", {"gated_delta", "linear", "gated", "delta"});
    const std::string rule = node.text("update_rule", "gated_delta");
    const auto expect = [&](std::string_view name, std::size_t input, bool is_needed) {
      if (node.has_input(input) != is_needed)
        malformed("the rule {} {} input {}", rule, is_needed ? "needs the" : "takes no", name);
    };
    expect("decay", Decay, rule.starts_with("gated"));
    expect("beta", Rate, rule.ends_with("delta"));
  }

  static Tensor split(std::string_view name, const Tensor& x, std::int64_t heads) {
    expect_rank(name, x.shape(), 3);
    return split_heads(name, x, heads);
  }

  Gates read_gates(const Inputs& inputs, const Tensor& key) const {
    Gates gates;
    if (inputs.has(Decay)) {
      const Tensor& decay = inputs[Decay];
      const Shape for_each_head{key.size(0), key.size(2), value_heads_};
      const Shape for_each_feature{key.size(0), key.size(2),
                                   detail::checked_multiply(value_heads_, key.size(3))};
      if (decay.shape() != for_each_head) expect_shape("decay", decay.shape(), for_each_feature);
      gates.decay = split("decay", decay, value_heads_);
    }
    if (inputs.has(Rate)) {
      const Tensor& rate = inputs[Rate];
      const std::int64_t heads = rate.rank() == 3 && rate.size(2) == 1 ? 1 : value_heads_;
      expect_shape("beta", rate.shape(), {key.size(0), key.size(2), heads});
      gates.rate = split("beta", rate, heads);
    }
    return gates;
  }

  void update(const Tensor& state, const Heads& heads, const Gates& gates,
              std::int64_t token) const {
    if (gates.decay) {
      const Tensor kept = exp(gates.decay->select(2, token).to(state.dtype()));
      mul(state, kept.unsqueeze(3), into(state));
    }
    const Tensor key = for_each_state(heads.key.select(2, token));
    Tensor value = heads.value.select(2, token);
    if (gates.rate) {
      const Tensor recalled = dot_general(key, state, {2, 2, {0, 1}, {0, 1}});
      value = mul(sub(value, recalled), gates.rate->select(2, token));
    }
    dot_general(key, value, {.left_batch = {0, 1}, .right_batch = {0, 1}}, {.beta = 1},
                into(state));
  }

  DType dtype_;
  DType state_dtype_;
  std::int64_t query_heads_;
  std::int64_t key_heads_;
  std::int64_t value_heads_;
  float scale_;
  bool gives_states_;
};

OpKernel plan_linear_attention(NodePlan& node) {
  // A state in the dtype of the sums is a result. A narrower one has a whole copy for each text.
  if (working_dtype(node.dtype(0)) == node.dtype(0)) return LinearAttention(node);
  return tiled(LinearAttention(node),
               [](const Inputs& inputs) { return Tiling::leading(inputs[0], 1); },
               {0, 1, 2, 3, 4, 5});
}

/// The input of CausalConvWithState with its state before it, which is never joined whole.
struct History {
  Tensor past;
  Tensor fresh;

  static History of(const Inputs& inputs, const Shape& filter, std::int64_t dilation) {
    const Tensor& x = inputs[0];
    expect_rank("input", x.shape(), 3);
    expect_rank("weight", filter, 3);
    expect_shape("weight", filter, {x.size(1), 1, filter[2]});
    expect_shape("bias", inputs.optional(2), {x.size(1)});
    const std::int64_t room =
        std::numeric_limits<std::int64_t>::max() - std::max<std::int64_t>(x.size(2), 1);
    if (filter[2] < 1 || filter[2] - 1 > room / dilation)
      reject("its kernel cannot have the size {} with a dilation of {}", filter[2], dilation);
    const std::int64_t carried = (filter[2] - 1) * dilation;
    const Shape state{x.size(0), x.size(1), carried};
    expect_shape("past_state", inputs.optional(3), state);
    return {inputs.has(3) ? inputs[3] : zeros({}, x.dtype()).broadcast_to(state), x};
  }

  /// For some texts, `count` new tokens from `first` on, after as many others as a state holds.
  Tensor window(const Slice& texts, std::int64_t first, std::int64_t count, DType dtype) const {
    const Tensor before = past.slice(0, texts).slice(2, {.start = first});
    const Tensor after = fresh.slice(0, texts).slice(
        2, {std::max<std::int64_t>(first - past.size(2), 0), first + count});
    Tensor joined = empty({after.size(0), after.size(1), past.size(2) + count}, dtype);
    copy(before, into(joined.slice(2, {.stop = before.size(2)})));
    copy(after, into(joined.slice(2, {.start = before.size(2)})));
    return joined;
  }
};

OpKernel plan_causal_convolution(NodePlan& node) {
  const DType dtype = node.shared_dtype();
  const bool has_silu = node.choice("activation", {"none", "silu", "swish"}) != 0;
  const std::int64_t dilation = node.integer("dilation", 1);
  if (dilation < 1) malformed("dilation must be positive, not {}", dilation);
  // The sums of narrow floats are not rounded before their activation.
  const DType sums_dtype = has_silu ? working_dtype(dtype) : dtype;
  node.gives_like(node.uses(Op::Conv, dtype), 0);
  node.gives(dtype, [&] {
    return Sizes{node.size(0, 0), node.size(0, 1), (node.size(1, 2) - 1) * dilation};
  });
  node.packs({1, [=](const Tensor& filter) -> std::optional<detail::Weights> {
                if (filter.rank() != 3 || filter.numel() == 0) return std::nullopt;
                return detail::pack_filter(detail::aligned(filter).to(sums_dtype),
                                           {filter.size(0), dilation == 1, {}});
              }});
  return [=](const Inputs& inputs, std::span<Value> outputs) {
    const Tensor& x = inputs[0];
    const detail::Weights filter = inputs.weights(1);
    const History history = History::of(inputs, filter.shape, dilation);
    outputs[1] = history.window({}, x.size(2), 0, dtype);
    const Tensor result = empty(x.shape(), dtype);
    outputs[0] = result;
    if (x.numel() == 0) return;
    constexpr std::int64_t tile_elements = 65536;
    const std::int64_t reach = history.past.size(2) + 1;
    const std::int64_t tokens = std::min(x.size(2), std::max(tile_elements / x.size(1), reach));
    const std::int64_t texts =
        std::max<std::int64_t>(tile_elements / x.size(1) / (tokens + reach), 1);
    for (std::int64_t text = 0; text < x.size(0); text += texts) {
      for (std::int64_t first = 0; first < x.size(2); first += tokens) {
        const Tensor tile = result.slice(0, {text, text + texts}).slice(2, {first, first + tokens});
        const detail::Expression sums(detail::convolve(
            history.window({text, text + texts}, first, tile.size(2), sums_dtype), filter,
            {.bias = inputs.optional(2), .dilation = {dilation}, .groups = x.size(1)}));
        (has_silu ? detail::Expression::of(Op::Silu, {sums}) : sums).evaluate_into(tile);
      }
    }
  };
}

}  // namespace

extern constexpr Family state_space_operators{
    {"CausalConvWithState", 27, {2, 4}, takes::floats, plan_causal_convolution},
    {"LinearAttention", 27, {3, 6}, takes::floats, plan_linear_attention},
};

}  // namespace tenon::onnx
