// Attention that carries a state of fixed size from token to token, in place of a KV cache.
#include "ops/nn/linear_attention.hpp"
#include "core/integer_math.hpp"
#include "onnx/operators/attention/heads.hpp"
#include "onnx/operators/framework/layer_operands.hpp"
#include "onnx/operators/framework/operator.hpp"
#include "onnx/operators/framework/tiling.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/movement.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;
using detail::reject;

class LinearAttention {
 public:
  /// In com.microsoft, several states may share a head of the queries or of the keys.
  enum class Sharing : bool { None, AmongStates };

  LinearAttention(NodePlan& node, Sharing sharing)
      : dtype_(dtype_of_all(node, {0, 1, 2, Decay, Rate})),
        state_dtype_(node.has_input(State) ? node.dtype(State) : dtype_),
        query_heads_(node.required<std::int64_t>("q_num_heads")),
        key_heads_(node.required<std::int64_t>("kv_num_heads")),
        state_heads_(head_count(node, "v_num_heads")),
        scale_(node.real("scale", 0)),
        gives_states_(node.has_output(2)),
        shares_heads_(sharing == Sharing::AmongStates) {
    check_node(node);
    if (state_heads_ == 0) state_heads_ = key_heads_;
    node.uses(Op::DotGeneral, dtype_);
    const Sizes query = split_heads(node, 0, query_heads_);
    const Size features = split_heads(node, 2, state_heads_)[3];
    node.gives(dtype_, [&] { return Sizes{query[0], query[2], features * result_heads()}; });
    node.gives(state_dtype_, [&] { return Sizes{query[0], state_heads_, query[3], features}; });
    node.gives(state_dtype_,
               [&] { return Sizes{query[0], query[2], state_heads_, query[3], features}; });
  }

  void operator()(const Inputs& inputs, std::span<Value> outputs) const {
    const Heads heads = read_heads(inputs);
    const std::int64_t batch = heads.key.size(0);
    const std::int64_t tokens = heads.key.size(2);
    const Shape states{batch, state_heads_, heads.key.size(3), heads.value.size(3)};
    expect_shape("past_state", inputs.optional(State), states);
    const Tensor past = inputs.has(State) ? inputs[State] : zeros({}, dtype_).broadcast_to(states);
    const Gates gates = read_gates(inputs, heads.key);
    if (gives_states_)
      outputs[2] = empty({batch, tokens, state_heads_, states[2], states[3]}, state_dtype_);
    const Shape result{batch, tokens, detail::checked_multiply(result_heads(), states[3])};
    if (tokens == 0 || past.numel() == 0) {
      outputs[0] = zeros(result, dtype_);
      outputs[1] = past;
      return;
    }
    const auto attend = [&](const Slice& part, const Tensor& state) {
      const auto of = [&](const Tensor& x) { return x.slice(2, part); };
      return detail::linear_attention(
          {of(heads.query), of(heads.key), of(heads.value), state, of(gates.decay),
           gates.rate ? std::optional(of(*gates.rate)) : std::nullopt},
          working_dtype(state_dtype_ == DType::F64 ? state_dtype_ : dtype_),
          scale_ == 0 ? heads.usual_scale() : scale_);
    };
    if (!gives_states_) {
      const auto [answers, present] = attend({}, past);
      outputs[0] = answers;
      outputs[1] = present.to(state_dtype_);
      return;
    }
    outputs[0] = empty(result, dtype_);
    Tensor state = past;
    for (std::int64_t token = 0; token < tokens; ++token) {
      const auto [answer, next] = attend({token, token + 1}, state);
      copy(answer, into(outputs[0].tensor().slice(1, {token, token + 1})));
      copy(next, into(outputs[2].tensor().select(1, token)));
      state = next;
    }
    outputs[1] = state.to(state_dtype_);
  }

 private:
  enum Input : std::uint8_t { State = 3, Decay, Rate };

  /// Each has a head for each state.
  struct Gates {
    Tensor decay;
    std::optional<Tensor> rate;
  };

  void check_node(const NodePlan& node) const {
    if (query_heads_ <= 0 || key_heads_ <= 0 ||
        (query_heads_ % key_heads_ != 0 && (!shares_heads_ || key_heads_ % query_heads_ != 0))) {
      malformed("q_num_heads must be a positive multiple {}of kv_num_heads, but they are {} and {}",
                shares_heads_ ? "or divisor " : "", query_heads_, key_heads_);
    }
    if (state_heads_ != 0 && (query_heads_ != key_heads_ || state_heads_ % key_heads_ != 0)) {
      malformed(
          "v_num_heads must be a multiple of kv_num_heads, which must equal q_num_heads, but they "
          "are {}, {} and {}",
          state_heads_, key_heads_, query_heads_);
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

  std::int64_t result_heads() const { return std::max(query_heads_, state_heads_); }

  Heads read_heads(const Inputs& inputs) const {
    const Tensor query = split("query", inputs[0], query_heads_);
    std::int64_t keys = key_heads_;
    if (shares_heads_ && inputs[1].rank() == 3 && query.size(3) != 0) {
      keys = inputs[1].size(2) / query.size(3);
      if (keys == 0 || key_heads_ % keys != 0)
        reject("{} states cannot share the {} heads of the key", key_heads_, keys);
    }
    const Heads heads{query, split("key", inputs[1], keys),
                      split("value", inputs[2], state_heads_)};
    if (query.size(2) != heads.key.size(2))
      reject("it has {} queries, but {} keys", query.size(2), heads.key.size(2));
    // Only the numbers of their heads may differ in more ways than attention allows.
    const Slice first{0, 1};
    Heads{query.slice(1, first), heads.key.slice(1, first), heads.value.slice(1, first)}.check();
    return heads;
  }

  Gates read_gates(const Inputs& inputs, const Tensor& key) const {
    const Shape each{key.size(0), state_heads_, key.size(2), 1};
    Gates gates{zeros({}, dtype_).broadcast_to(each), {}};
    if (inputs.has(Decay)) {
      const Tensor& decay = inputs[Decay];
      const Shape for_each_head{key.size(0), key.size(2), state_heads_};
      if (decay.shape() != for_each_head)
        expect_shape(
            "decay", decay.shape(),
            {key.size(0), key.size(2), detail::checked_multiply(state_heads_, key.size(3))});
      gates.decay = split("decay", decay, state_heads_);
    }
    if (inputs.has(Rate)) {
      const Tensor& rate = inputs[Rate];
      const std::int64_t heads = rate.rank() == 3 && rate.size(2) == 1 ? 1 : state_heads_;
      expect_shape("beta", rate.shape(), {key.size(0), key.size(2), heads});
      gates.rate = split("beta", rate, heads).broadcast_to(each);
    }
    return gates;
  }

  DType dtype_;
  DType state_dtype_;
  std::int64_t query_heads_;
  std::int64_t key_heads_;
  std::int64_t state_heads_;
  float scale_;
  bool gives_states_;
  bool shares_heads_;
};

template <LinearAttention::Sharing sharing>
OpKernel plan_linear_attention(NodePlan& node) {
  // A state in the dtype of the sums is a result. A narrower one has a whole copy for each text.
  if (working_dtype(node.dtype(0)) == node.dtype(0)) return LinearAttention(node, sharing);
  return tiled(LinearAttention(node, sharing),
               [](const Inputs& inputs) { return Tiling::leading(inputs[0], 1); },
               {0, 1, 2, 3, 4, 5});
}

OpKernel plan_microsoft_attention(NodePlan& node) {
  refuse_unless_default(node, "state_window", 0);
  return plan_linear_attention<LinearAttention::Sharing::AmongStates>(node);
}

}  // namespace

extern constexpr Family linear_attention_operators{
    {"LinearAttention",
     27,
     {3, 6},
     takes::floats,
     plan_linear_attention<LinearAttention::Sharing::None>,
     also::attention},
    {"com.microsoft.LinearAttention",
     1,
     {3, 6},
     takes::floats,
     plan_microsoft_attention,
     also::attention},
};

}  // namespace tenon::onnx
