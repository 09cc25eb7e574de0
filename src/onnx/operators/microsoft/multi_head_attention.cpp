// MultiHeadAttention, and the Attention and QAttention of com.microsoft, which project their input
// first.
#include "onnx/operators/microsoft/attention_operands.hpp"
#include "onnx/operators/microsoft/padding_mask.hpp"
#include "onnx/operators/quantized/quantized_factors.hpp"
#include "ops/dispatch/dispatch.hpp"
#include "ops/dispatch/promotion.hpp"
#include "ops/nn/kv_cache.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/creation.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;
using detail::reject;
using std::int64_t;

/// Which inputs of a node are these.
struct SharedInputs {
  std::size_t mask;
  std::size_t past;
  std::size_t bias = omitted;
  /// With it, the past is a buffer of the greatest length, of which it says how much is filled.
  std::size_t past_length = omitted;
};

/// What these operators do once they have their queries, keys and values.
class Attender {
 public:
  Attender(NodePlan& node, const SharedInputs& inputs, bool shares_buffer)
      : inputs_(inputs),
        shares_buffer_(shares_buffer),
        padding_score_(full({}, node.real("mask_filter_value", -10000))),
        is_causal_(node.flag("unidirectional")),
        scale_(given_scale(node)) {
    expect_integer_inputs(node, {inputs.mask, inputs.past_length});
  }

  /// The present, for a past whose last two axes are its tokens and features.
  Tensor extend(const Inputs& inputs, const Tensor& past, const Tensor& fresh) const {
    if (!shares_buffer_) return detail::append(past, fresh, -2);
    return detail::write_tokens(
        past, fresh, {past.shape().size() - 2, past_length(inputs).broadcast_to({past.size(0)})});
  }

  /// The last `fresh` of the keys are new.
  AttentionCall describe(const Inputs& inputs, const Heads& heads, int64_t fresh) const {
    // A lone query sees every key, even those of another text.
    AttentionCall call{heads,
                       {.causal = is_causal_ && heads.query.size(2) > 1,
                        .causal_offset = heads.key.size(2) - fresh,
                        .scale = scale_}};
    int64_t& past = call.options.causal_offset;
    if (shares_buffer_ && (inputs.has(inputs_.mask) || inputs.has(inputs_.bias))) {
      past = past_length(inputs).item<int64_t>();
      const Slice keys{0, std::clamp<int64_t>(past, 0, heads.key.size(2)) + fresh};
      call.heads = {heads.query, heads.key.slice(2, keys), heads.value.slice(2, keys)};
    } else if (shares_buffer_) {
      past = 0;
      call.extras.offsets = past_length(inputs);
      call.extras.lengths = add(*call.extras.offsets, fresh);
    }
    call.options.mask = read_mask(inputs, call.heads, past);
    return call;
  }

  bool shares_buffer() const { return shares_buffer_; }
  bool is_causal() const { return is_causal_; }

 private:
  Tensor past_length(const Inputs& inputs) const {
    const Tensor& length = inputs[inputs_.past_length];
    if (length.numel() != 1)
      reject("past_sequence_length must be one number, but has the shape {}", length.shape());
    return length.reshape({}).to(DType::I64);
  }

  std::optional<Tensor> read_mask(const Inputs& inputs, const Heads& heads, int64_t past) const {
    const MaskedScores scores{heads.query.size(0), heads.query.size(2), heads.key.size(2), past};
    std::optional<Tensor> bias = inputs.optional(inputs_.bias);
    if (bias)
      detail::check_broadcasts_to("attention", "attention_bias", *bias,
                                  heads.result_shape(scores.keys));
    if (!inputs.has(inputs_.mask)) return bias;
    const Tensor padding = where(unpadded_keys(inputs[inputs_.mask], scores), 0, padding_score_);
    return bias ? add(padding, *bias) : padding;
  }

  SharedInputs inputs_;
  bool shares_buffer_;
  Tensor padding_score_;
  bool is_causal_;
  std::optional<double> scale_;
};

class MultiHeadAttention {
 public:
  explicit MultiHeadAttention(NodePlan& node)
      : heads_(required_heads(node, "num_heads")),
        shows_scores_(node.has_output(3)),
        attender_(node, {Mask, PastKey, ScoreBias, PastLength},
                  node.has_input(PastLength) && node.has_input(PastKey)) {
    node.uses(Op::Attention, dtype_of_all(node, {0, ScoreBias}));
    refuse_if(node.has_input(Beams), "cache_indirection");
    refuse_if(shows_scores_ && (attender_.is_causal() || attender_.shares_buffer()),
              "the output qk of unidirectional attention, or with past_sequence_length,");
    expect_both_or_neither(node, PastKey, "past_key and past_value");
    if (node.has_input(2) && !node.has_input(1)) malformed("it has a value, but no key");
    if (node.has_input(Bias)) node.facts().copy = {node.dtype(0), node.dtype(0), bias_reason};
    if (shows_scores_) node.widens(node.dtype(0));
    if (node.has_input(1) && !shows_scores_) node.takes_wide_query();
    give_outputs(node, dtype_of_all(node, {0, 1, 2, Bias, PastKey, PastValue}));
  }

  void operator()(const Inputs& inputs, std::span<Value> outputs) const {
    Heads heads = read_heads(inputs);
    heads.check();
    if (heads.key.size(1) != heads_)
      reject("the key {} does not have {} heads", heads.key.shape(), heads_);
    if (inputs.has(Bias)) add_bias(inputs, heads);
    const int64_t fresh = heads.key.size(2);
    if (inputs.has(PastKey)) {
      expect_past("past_key", inputs[PastKey], heads.key);
      expect_past("past_value", inputs[PastValue], heads.value);
      heads.key = attender_.extend(inputs, inputs[PastKey], heads.key);
      heads.value = attender_.extend(inputs, inputs[PastValue], heads.value);
    }
    const AttentionCall call = attender_.describe(inputs, heads, fresh);
    outputs[0] = merge_heads(call.run());
    outputs[1] = heads.key;
    outputs[2] = heads.value;
    if (shows_scores_) outputs[3] = narrow(call.scores(ScoreStage::Masked), heads.query.dtype());
  }

 private:
  enum Input : std::uint8_t { Bias = 3, Mask, ScoreBias, PastKey, PastValue, PastLength, Beams };
  static constexpr const char* bias_reason = "MultiHeadAttention adds its bias to a copy";

  /// Of the query, the key or the value.
  Sizes sizes_of(const NodePlan& node, std::size_t input) const {
    while (!node.has_input(input)) --input;
    const Sizes shape = node.type(input).shape.value_or(Sizes());
    if (shape.size() == 5) return {shape[0], heads_, shape[1], shape[4]};
    return split_heads(node, input, heads_);
  }

  void give_outputs(NodePlan& node, DType dtype) const {
    const auto present = [&](std::size_t input, std::size_t past_input) {
      Sizes sizes = sizes_of(node, input);
      if (!node.has_input(past_input)) return sizes;
      const Size past = split_heads(node, past_input, 0)[2];
      sizes[2] = attender_.shares_buffer() ? past : past + sizes[2];
      return sizes;
    };
    const Sizes query = sizes_of(node, 0);
    node.gives(dtype, [&] { return Sizes{query[0], query[2], sizes_of(node, 2)[3] * heads_}; });
    node.gives(dtype, [&] { return present(1, PastKey); });
    node.gives(dtype, [&] { return present(2, PastValue); });
    node.gives(dtype, [&] { return Sizes{query[0], heads_, query[2], present(1, PastKey)[2]}; });
  }

  /// A view of [batch, tokens, heads, parts, features] as [parts, batch, heads, tokens, features].
  Tensor unpack(std::string_view name, const Tensor& packed, int64_t parts) const {
    if (packed.rank() != 5 || packed.size(2) != heads_ || packed.size(3) != parts) {
      reject("a packed {} must be [batch, tokens, {}, {}, features], not {}", name, heads_, parts,
             packed.shape());
    }
    return packed.permute({3, 0, 2, 1, 4});
  }

  Heads read_heads(const Inputs& inputs) const {
    if (!inputs.has(1)) {
      const Tensor parts = unpack("query", inputs[0], 3);
      return {parts[0], parts[1], parts[2]};
    }
    expect_rank("query", inputs[0].shape(), 3);
    const Tensor query = split_heads("query", inputs[0], heads_);
    if (inputs.has(2))
      return {query, split_heads("key", inputs[1], heads_),
              split_heads("value", inputs[2], heads_)};
    const Tensor parts = unpack("key", inputs[1], 2);
    return {query, parts[0], parts[1]};
  }

  /// Keys and values that come with their heads apart are an earlier present, and have their bias.
  void add_bias(const Inputs& inputs, Heads& heads) const {
    const Tensor& bias = inputs[Bias];
    expect_shape("bias", bias.shape(),
                 {heads_ * ((2 * heads.query.size(3)) + heads.value.size(3))});
    int64_t first = 0;
    const auto add_next = [&](Tensor& x) {
      const int64_t end = first + (heads_ * x.size(3));
      const Tensor own = bias.slice(0, {std::exchange(first, end), end});
      x = detail::counted(add(x, own.reshape({heads_, 1, x.size(3)})), bias_reason);
    };
    add_next(heads.query);
    if (inputs.has(1) && inputs[1].rank() == 4) return;
    add_next(heads.key);
    add_next(heads.value);
  }

  int64_t heads_;
  bool shows_scores_;
  Attender attender_;
};

/// Attention on the result of a product, whose columns are the queries, the keys and the values.
class ProjectedAttention {
 public:
  /// The product of the first two inputs, with the third added.
  using Projection = Tensor (*)(const Inputs&);

  ProjectedAttention(NodePlan& node, DType dtype, const SharedInputs& inputs, Projection projection)
      : dtype_(dtype),
        heads_(required_heads(node, "num_heads")),
        widths_(node.integers("qkv_hidden_sizes").value_or(std::vector<int64_t>())),
        past_input_(inputs.past),
        has_cache_(node.has_input(past_input_) || node.has_output(1)),
        projection_(projection),
        attender_(node, inputs,
                  node.flag("past_present_share_buffer") && node.has_input(past_input_)) {
    refuse_if(node.flag("do_rotary"), "do_rotary");
    if (attender_.shares_buffer() && !node.has_input(inputs.past_length))
      malformed("past_present_share_buffer needs past_sequence_length");
    if (!widths_.empty()) check_widths();
    give_outputs(node);
  }

  void operator()(const Inputs& inputs, std::span<Value> outputs) const {
    const Tensor projected = project(inputs);
    const int64_t width = widths_.empty() ? projected.size(2) / 3 : widths_[0];
    const auto part = [&](const Slice& columns) {
      return split_heads("a projection", projected.slice(2, columns), heads_);
    };
    Heads heads{part({0, width}), part({width, 2 * width}), part({.start = 2 * width})};
    if (has_cache_) {
      const Shape shape{projected.size(0), projected.size(1), 2, heads_, width / heads_};
      Tensor present =
          projected.slice(2, {.start = width}).reshape(shape).to(dtype_).permute({2, 0, 3, 1, 4});
      if (inputs.has(past_input_)) {
        expect_past("past", inputs[past_input_], present);
        present = attender_.extend(inputs, inputs[past_input_], present);
      }
      heads = {heads.query, present[0], present[1]};
      outputs[1] = present;
    }
    outputs[0] = merge_heads(attender_.describe(inputs, heads, projected.size(1)).run());
  }

 private:
  void check_widths() const {
    const auto is_valid = [&](int64_t width) {
      return width > 0 && width <= std::numeric_limits<std::int32_t>::max() && width % heads_ == 0;
    };
    if (widths_.size() != 3 || widths_[0] != widths_[1] || !std::ranges::all_of(widths_, is_valid))
      malformed("qkv_hidden_sizes must be three multiples of num_heads, the first two equal");
    if (has_cache_ && widths_[2] != widths_[1])
      malformed("with a past or a present, qkv_hidden_sizes must all be equal");
  }

  void give_outputs(NodePlan& node) const {
    const auto width = [&] { return widths_.empty() ? node.size(1, 1) / 3 : Size(widths_[2]); };
    node.gives(dtype_, [&] { return Sizes{node.size(0, 0), node.size(0, 1), width()}; });
    node.gives(dtype_, [&] {
      const Size past = node.has_input(past_input_) ? node.size(past_input_, 3) : Size(0);
      const Size tokens = attender_.shares_buffer() ? past : past + node.size(0, 1);
      return Sizes{2, node.size(0, 0), heads_, tokens, width() / heads_};
    });
  }

  Tensor project(const Inputs& inputs) const {
    const detail::Weights weights = inputs.weights(1);
    expect_rank("input", inputs[0].shape(), 3);
    expect_rank("weights", weights.shape, 2);
    const int64_t columns = weights.shape[1];
    if (widths_.empty() ? columns % 3 != 0 : columns != widths_[0] + widths_[1] + widths_[2])
      reject("the weights {} do not split into those of query, key and value", weights.shape);
    expect_shape("bias", inputs.optional(2), {columns});
    return projection_(inputs);
  }

  DType dtype_;
  int64_t heads_;
  /// Of the query, the key and the value; none if they are equal.
  std::vector<int64_t> widths_;
  std::size_t past_input_;
  bool has_cache_;
  Projection projection_;
  Attender attender_;
};

OpKernel plan_projected_attention(NodePlan& node) {
  constexpr SharedInputs places{.mask = 3, .past = 4, .bias = 5, .past_length = 6};
  const DType dtype = node.uses(Op::DotGeneral, dtype_of_all(node, {0, 1, 2, places.past}));
  node.uses(Op::Attention, dtype_of_all(node, {0, places.bias}));
  node.packs_matrix(1);
  node.reads_narrow({1});
  node.takes_wide_query();
  return ProjectedAttention(node, dtype, places, [](const Inputs& inputs) {
    return detail::linear(inputs[0], inputs.weights(1), {.addend = inputs.optional(2)});
  });
}

OpKernel plan_quantized_attention(NodePlan& node) {
  static constexpr FactorInputs left{0, 6, 3};
  static constexpr FactorInputs right{1, 7, 4};
  constexpr SharedInputs places{.mask = 5, .past = 8};
  refuse_if(node.flag("past_present_share_buffer"), "past_present_share_buffer");
  check_factor(node, left, byte_integers);
  check_factor(node, right, byte_integers);
  const DType dtype = dtype_of_all(node, {2, left.scale, right.scale, places.past});
  check_element(attention_floats, dtype);
  node.packs(matrix_packing(right.values));
  return ProjectedAttention(node, dtype, places, [](const Inputs& inputs) {
    return multiply_factors(Factor::of(inputs, left), Factor::of(inputs, right),
                            {.shift = inputs[2], .real_dtype = inputs[2].dtype()});
  });
}

}  // namespace

extern constexpr Family multi_head_attention_operators{
    {"com.microsoft.Attention", 1, {2, 7}, attention_floats, plan_projected_attention},
    {"com.microsoft.MultiHeadAttention",
     1,
     {1, 10},
     attention_floats,
     plan_kernel<MultiHeadAttention>},
    {"com.microsoft.QAttention",
     1,
     {5, 9},
     {byte_integers},
     plan_quantized_attention,
     also::quantization | also::attention},
};

}  // namespace tenon::onnx
