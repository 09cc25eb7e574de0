// `softmax(query * keys * scale + mask) * value`, which then never holds all the scores.
#include <cmath>
#include <variant>

#include "core/axes.hpp"
#include "onnx/fusion/rules.hpp"
#include "onnx/operators/attention/heads.hpp"
#include "ops/elementwise/expression.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/bitwise.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon::onnx {
namespace {

using detail::batch_sizes;
using detail::Expression;

/// Attention as a graph spells it out.
struct FusedAttention {
  struct Scale {
    ValueId factor;
    bool divides;
  };
  struct Bias {
    ValueId term;
  };
  /// A Where that puts `fill` in the place of some scores.
  struct SelectMask {
    ValueId condition;
    bool hides_if_true;
    double fill;
  };
  /// What happens to the scores between the two products, besides the softmax. A member reshapes.
  using Stage = std::variant<Scale, Bias, SelectMask, Member>;

  /// Nothing for shapes or scales that one pass does not serve.
  std::optional<Tensor> operator()(const Operands& operands) const;

  ValueId query = omitted;
  /// With the features before the keys.
  ValueId keys = omitted;
  ValueId values = omitted;
  std::vector<Stage> stages = {};
  /// Whether weights that are NaN become 0.
  bool zeroes_nan = false;
  /// Whether the weights under the select mask become 0.
  bool zeroes_masked = false;
  bool allows_bf16 = false;
};

/// A matrix of the shape that `like` ends in, for each head.
Shape stacked(const Shape& heads, const Shape& like) {
  return detail::concatenated(heads, {like[-2], like[-1]});
}

/// The matrices of `x`, which broadcast to the heads `from`, with those heads reshaped.
Tensor regrouped(const Tensor& x, const Shape& from, const Shape& to) {
  return x.broadcast_to(stacked(from, x.shape())).reshape(stacked(to, x.shape()));
}

/// Without the repeats of a broadcast view, so that arithmetic on a mask does not repeat either.
Tensor compact(Tensor x) {
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    if (x.strides()[axis] == 0) x = x.slice(axis, {0, 1});
  }
  while (x.rank() < 2) x = x.unsqueeze(0);
  return x;
}

/// All that the stages do to the scores, as one scale, one select mask and one additive mask. Each
/// call takes a stage, and says whether it could.
class Scores {
 public:
  Scores(const Operands& operands, const Shape& start)
      : shape(start), heads(batch_sizes(start)), operands_(operands), first_(start) {}

  bool operator()(const FusedAttention::Scale& stage) {
    const Tensor& factor = operands_[stage.factor];
    if (factor.numel() != 1 || factor.rank() > std::ssize(shape)) return false;
    const auto given = factor.item<double>();
    const double number = stage.divides ? 1 / given : given;
    scale *= number;
    if (mask) mask = mul(*mask, number);
    // Otherwise the products might leave the range of f32 where the nodes' do not.
    return std::abs(scale) > 0x1p-24 && std::abs(scale) < 0x1p24;
  }

  bool operator()(const FusedAttention::Bias& stage) {
    if (!makes_room_for(operands_[stage.term])) return false;
    const Tensor term = compact(operands_[stage.term]);
    mask = mask ? add(*mask, term) : term;
    return true;
  }

  bool operator()(const FusedAttention::SelectMask& stage) {
    if (!makes_room_for(operands_[stage.condition])) return false;
    const Tensor condition = compact(operands_[stage.condition]);
    const Tensor shows = stage.hides_if_true ? logical_not(condition) : condition;
    visible = visible ? logical_and(*visible, shows) : shows;
    mask = where(shows, mask.value_or(uniform(0)), stage.fill);
    return true;
  }

  bool operator()(const Member& reshape) {
    shape = operands_.shape_after({&reshape, 1}, shape);
    return !shape.empty() && shape.back() == first_.back();
  }

  /// Whether the scores are now the matrices that they began as, however the heads are grouped.
  bool are_matrices() const {
    return shape.size() >= 2 && stacked({}, shape) == stacked({}, first_);
  }

  Shape shape;
  /// Those that the mask broadcasts to.
  Shape heads;
  double scale = 1;
  std::optional<Tensor> mask;
  /// Where no select mask hides the product.
  std::optional<Tensor> visible;

 private:
  bool makes_room_for(const Tensor& term) {
    if (!are_matrices() || !broadcasts_to(term.shape(), shape)) return false;
    if (mask) mask = compact(regrouped(*mask, heads, batch_sizes(shape)));
    if (visible) visible = compact(regrouped(*visible, heads, batch_sizes(shape)));
    heads = batch_sizes(shape);
    return true;
  }

  const Operands& operands_;
  Shape first_;
};

/// Gives the queries that see no key what the graph does, where that is not the kernel's NaN.
Tensor mend_masked_rows(const FusedAttention& attention, const Scores& scores, const Tensor& values,
                        const Tensor& result) {
  if (!attention.zeroes_masked && !attention.zeroes_nan) return result;
  // Weights of 0 still let a NaN or an infinity among the values show.
  const Expression nothing = Expression(vector_norm(values, -2, {HUGE_VAL, true})) * 0;
  Expression mended(result);
  if (attention.zeroes_masked)
    mended = where(Expression(any(*scores.visible, -1, {.keepdims = true})), mended, nothing);
  if (attention.zeroes_nan) mended = where(isnan(mended), nothing, mended);
  return mended.evaluate(result.dtype());
}

std::optional<Tensor> FusedAttention::operator()(const Operands& operands) const {
  const Tensor& left = operands[query];
  const Tensor& middle = operands[keys];
  const Tensor& right = operands[values];
  for (const Tensor* operand : {&left, &middle, &right}) {
    if (operand->rank() < 2 || operand->numel() == 0) return std::nullopt;
  }
  Shape first = batch_sizes(left.shape());
  if (left.size(-1) != middle.size(-2) || middle.size(-1) != right.size(-2) ||
      !detail::broadcast_with(first, batch_sizes(middle.shape())))
    return std::nullopt;
  Scores scores(operands, stacked(first, {left.size(-2), middle.size(-1)}));
  for (const Stage& stage : stages) {
    if (!std::visit(scores, stage)) return std::nullopt;
  }
  if (!scores.are_matrices()) return std::nullopt;
  const Shape last = batch_sizes(scores.shape);
  if (!broadcasts_to(batch_sizes(right.shape()), last)) return std::nullopt;

  const Tensor stacked_values = regrouped(right, last, scores.heads);
  const AttentionCall call{
      {regrouped(left, first, scores.heads),
       regrouped(middle, first, scores.heads).transpose(-2, -1), stacked_values},
      {.mask = scores.mask, .scale = scores.scale},
      {.masked_row_gives_nan = true,
       .select_mask = scores.visible,
       .zeroes_masked = zeroes_masked,
       .allows_bf16 = allows_bf16}};
  const Tensor mended = mend_masked_rows(*this, scores, stacked_values, call.run());
  return mended.reshape(stacked(last, mended.shape()));
}

using SelectMask = FusedAttention::SelectMask;

namespace symbols {
constexpr Symbol query{"query"};
constexpr Symbol keys{"keys"};
constexpr Symbol values{"values"};
constexpr Symbol scale{"scale", true};
constexpr Symbol mask{"mask", true};
constexpr Symbol softmax{"softmax"};
}  // namespace symbols

/// On either side of the softmax.
constexpr std::size_t most_stages = 9;

bool is_factor(const Match& match, Use use) {
  const std::optional<Shape> shape = match.uses.fixed_shape(use.value);
  return match.uses.is_shape_constant(use.value) && shape && shape->numel() == 1;
}

/// Nothing unless the Where puts a number in the place of some scores. If it does so where they are
/// NaN, the condition is `omitted`.
std::optional<SelectMask> select_mask_of(const Match& match, const PlannedNode& select) {
  const bool hides = match.uses.is_constant(input_of(select, 1));
  const ValueId scores = input_of(select, hides ? 2 : 1);
  const std::optional<double> fill = match.uses.scalar(input_of(select, hides ? 1 : 2), scores);
  if (!fill) return std::nullopt;
  if (match.input(select, symbols::mask) == input_of(select, 0))
    return SelectMask{input_of(select, 0), hides, *fill};
  // The condition is a part, which must read the same scores.
  const PlannedNode& condition = *match.uses.producer(input_of(select, 0));
  const PlannedNode& consumer =
      is_operator(condition, "Expand") ? *match.uses.producer(input_of(condition, 1)) : condition;
  if (input_of(consumer, 0) != scores || !consumer.node->attributes.empty()) return std::nullopt;
  return SelectMask{is_operator(condition, "Expand") ? input_of(condition, 0) : omitted, hides,
                    *fill};
}

/// A select mask of the weights must be the only one of the scores.
bool zeroes_same_scores(const FusedAttention& attention, const SelectMask& zeroing) {
  std::size_t count = 0;
  for (const FusedAttention::Stage& stage : attention.stages) {
    if (std::holds_alternative<Member>(stage)) return false;
    const auto* own = std::get_if<SelectMask>(&stage);
    if (own == nullptr) continue;
    if (own->condition != zeroing.condition || own->hides_if_true != zeroing.hides_if_true)
      return false;
    ++count;
  }
  return count == 1;
}

/// Nothing unless the scores are only scaled, and then masked once. An earlier mask could hide all
/// the keys that the last one shows.
RowRole role_of(const FusedAttention& attention, const Parts& parts) {
  using Role = row_roles::Attention;
  const auto reads = [&](ValueId id) {
    return std::ranges::count_if(parts, [&](const PlannedNode* part) {
      return std::ranges::count(part->node->inputs, id) != 0;
    });
  };
  const auto scales = [](const FusedAttention::Stage& stage) {
    return std::holds_alternative<FusedAttention::Scale>(stage);
  };
  if (attention.stages.empty() ||
      !std::all_of(attention.stages.begin(), attention.stages.end() - 1, scales) ||
      reads(attention.query) + reads(attention.keys) + reads(attention.values) != 3)
    return {};
  Role role{attention.query, attention.keys, attention.values, omitted, Role::Hides::ByBias};
  if (const auto* bias = std::get_if<FusedAttention::Bias>(&attention.stages.back()))
    role.mask = bias->term;
  const auto* select = std::get_if<SelectMask>(&attention.stages.back());
  if (select != nullptr && select->fill <= Role::hiding_score) {
    role.mask = select->condition;
    role.hides = select->hides_if_true ? Role::Hides::IfTrue : Role::Hides::IfFalse;
  }
  return role.mask != omitted ? role : RowRole();
}

std::optional<Fusion> build_attention(const Match& match) {
  FusedAttention attention{match[symbols::query], match[symbols::keys], match[symbols::values]};
  std::optional<SelectMask> zeroing;
  for (const PlannedNode* part : match.parts) {
    if (is_reshape(*part)) attention.stages.emplace_back(Member(match.uses, *part));
    if (is_operator(*part, "Add"))
      attention.stages.emplace_back(FusedAttention::Bias{match.input(*part, symbols::mask)});
    if (is_one_of(*part, {"Mul", "Div"})) {
      const ValueId factor = input_of(*part, is_factor(match, {input_of(*part, 1)}) ? 1 : 0);
      attention.stages.emplace_back(FusedAttention::Scale{factor, is_operator(*part, "Div")});
    }
    if (!is_operator(*part, "Where")) continue;
    const std::optional<SelectMask> select = select_mask_of(match, *part);
    if (!select) return std::nullopt;
    if (part < &match.node(symbols::softmax)) {
      attention.stages.emplace_back(*select);
    } else if (select->fill != 0) {
      return std::nullopt;
    } else if (select->condition == omitted) {
      if (!select->hides_if_true) return std::nullopt;
      attention.zeroes_nan = true;
    } else if (std::exchange(zeroing, select)) {
      return std::nullopt;
    }
  }
  attention.zeroes_masked = zeroing.has_value();
  if (zeroing && !zeroes_same_scores(attention, *zeroing)) return std::nullopt;
  Fusion fusion = fusion_with(match.uses, match.parts, "Attention", attention,
                              {{"stages", op_types(match.parts)}});
  fusion.row_role = role_of(attention, match.parts);
  if (match.uses.written_dtype(attention.query) == DType::F32) {
    attention.allows_bf16 = true;
    fusion.facts.bf16_kernel = fusion_with(match.uses, match.parts, {}, attention).kernel;
  }
  return fusion;
}

bool is_over_last_axis(const Match& match, const PlannedNode& node) {
  const std::int64_t axis =
      attribute_of<std::int64_t>(node, "axis").value_or(node.node->opset < 13 ? 1 : -1);
  return axis == -1 || axis == match.uses.rank(input_of(node, 0)).value_or(0) - 1;
}

/// The kernel widens a KV cache of f16 as it reads it.
bool widens_keys(const Match& match, Use use) {
  const auto dtype = [&](ValueId value) { return match.uses.type(value).dtype; };
  return dtype(match[symbols::keys]) == DType::F16 && dtype(use.value) == DType::F32 &&
         dtype(match[symbols::query]) == DType::F32;
}

Pattern scaled(const Pattern& x) {
  const Pattern factor = Pattern(symbols::scale).where(is_factor);
  return (x * factor) | (x / factor);
}

Pattern selected(const Pattern& condition, const Pattern& x) {
  const Pattern fill = anything().where(
      [](const Match& match, Use use) { return match.uses.is_constant(use.value); });
  return op("Where", {condition, fill, x}) | op("Where", {condition, x, fill});
}

}  // namespace

FusionRule attention_rule() {
  // Where broadcasts its condition, whether or not that was expanded to the scores first.
  const Pattern condition = op("Expand", {symbols::mask, op("Shape", {})}) | symbols::mask;
  const auto score_stage = [&](const Pattern& x) {
    return node_if(is_reshape, {x}) | (x + symbols::mask) | scaled(x) | selected(condition, x);
  };
  const auto weight_stage = [&](const Pattern& x) {
    return node_if(is_reshape, {x}) | selected(op("IsNaN", {}) | condition, x);
  };
  // A scale on the query or the keys is one on the scores. One node for both would count as one.
  const auto is_used_once = [](const Match& match, Use use) {
    return match.uses.use_count(use.value) == 1;
  };
  const Pattern any_keys = op("Cast", {symbols::keys}).where(widens_keys) | symbols::keys;
  const Pattern product = op("MatMul", {scaled(symbols::query).where(is_used_once) | symbols::query,
                                        scaled(any_keys).where(is_used_once) | any_keys});
  const Pattern weights =
      op("Softmax", {repeated(product, most_stages, score_stage)}).where(is_over_last_axis);
  return {op("MatMul",
             {repeated(weights.as(symbols::softmax), most_stages, weight_stage), symbols::values}),
          build_attention, computed_in_f32};
}

}  // namespace tenon::onnx
