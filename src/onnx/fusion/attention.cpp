// `softmax(query * keys * scale + mask) * value`, which then never holds all the scores.
#include <algorithm>

#include "onnx/fusion/fused_attention.hpp"

namespace tenon::onnx {
namespace {

using Scale = FusedAttention::Scale;
using Bias = FusedAttention::Bias;
using SelectMask = FusedAttention::SelectMask;
using Stage = FusedAttention::Stage;

constexpr std::size_t most_stages = 10;

/// One way in which a node may be a stage.
struct Step {
  Stage stage;
  ValueId scores;
  Parts parts;
  /// How often the parts read the scores.
  std::size_t reads = 1;
};

/// It works back from the last product, so the stages are in reverse until the end.
class Matcher {
 public:
  Matcher(const UseDefIndex& uses, PlannedNode& last) : parts{&last}, uses_(uses) {
    attention.values = input_of(last, 1);
  }

  bool match() {
    PlannedNode* softmax = uses_.producer(match_weights(input_of(*parts[0], 0)), "Softmax");
    if (softmax == nullptr || !is_over_last_axis(*softmax)) return false;
    parts.push_back(softmax);
    if (!match_scores(input_of(*softmax, 0), 1)) return false;
    std::ranges::reverse(attention.stages);
    return settle_zeroing();
  }

  Parts parts;
  FusedAttention attention;

 private:
  bool is_over_last_axis(const PlannedNode& softmax) const {
    const std::int64_t axis =
        attribute_of<std::int64_t>(softmax, "axis").value_or(softmax.node->opset < 13 ? 1 : -1);
    return axis == -1 || axis == uses_.rank(input_of(softmax, 0)).value_or(0) - 1;
  }

  /// Takes what lies between the softmax and the last product, and gives the value before that.
  ValueId match_weights(ValueId value) {
    while (parts.size() < most_stages) {
      PlannedNode* node = uses_.producer(value);
      if (node == nullptr) break;
      if (is_reshape(*node)) {
        attention.stages.emplace_back(Member(uses_, *node));
        parts.push_back(node);
        value = input_of(*node, 0);
        continue;
      }
      const std::optional<Step> step = select_mask_of(*node);
      if (!step || std::get<SelectMask>(step->stage).fill != 0 || !take_zeroing(*step)) break;
      parts.insert(parts.end(), step->parts.begin(), step->parts.end());
      value = step->scores;
    }
    return value;
  }

  bool take_zeroing(const Step& step) {
    const auto& select_mask = std::get<SelectMask>(step.stage);
    PlannedNode* test = uses_.producer(select_mask.condition, "IsNaN");
    if (test == nullptr) return !std::exchange(zeroing_, select_mask);
    if (!select_mask.hides_if_true || input_of(*test, 0) != step.scores) return false;
    parts.push_back(test);
    attention.zeroes_nan = true;
    return true;
  }

  bool match_scores(ValueId value, std::size_t reads) {
    PlannedNode* node = uses_.reads(value) == reads ? uses_.producer(value) : nullptr;
    if (node == nullptr || attention.stages.size() >= most_stages) return false;
    if (is_operator(*node, "MatMul")) {
      parts.push_back(node);
      attention.query = unscaled(input_of(*node, 0));
      attention.keys = narrow(unscaled(input_of(*node, 1)));
      return true;
    }
    for (Step& step : steps_of(*node)) {
      attention.stages.push_back(std::move(step.stage));
      if (match_scores(step.scores, step.reads)) {
        parts.insert(parts.end(), step.parts.begin(), step.parts.end());
        return true;
      }
      attention.stages.pop_back();
    }
    return false;
  }

  std::vector<Step> steps_of(PlannedNode& node) const {
    const ValueId first = input_of(node, 0);
    const ValueId second = input_of(node, 1);
    if (is_reshape(node)) return {{Member(uses_, node), first, {&node}}};
    if (is_operator(node, "Add"))
      return {{Bias{second}, first, {&node}}, {Bias{first}, second, {&node}}};
    if (std::optional<Step> step = scale_of(node)) return {std::move(*step)};
    if (std::optional<Step> step = select_mask_of(node)) return {std::move(*step)};
    return {};
  }

  /// A scale on the query or the keys is one on the scores.
  ValueId unscaled(ValueId value) {
    PlannedNode* node = uses_.reads(value) == 1 ? uses_.producer(value) : nullptr;
    const std::optional<Step> step = node != nullptr ? scale_of(*node) : std::nullopt;
    if (!step) return value;
    attention.stages.push_back(step->stage);
    parts.push_back(node);
    return step->scores;
  }

  /// The kernel widens a cache of f16 as it reads it.
  ValueId narrow(ValueId value) {
    PlannedNode* cast = uses_.private_producer(value, "Cast");
    if (cast == nullptr || uses_.type(input_of(*cast, 0)).dtype != DType::F16 ||
        uses_.type(value).dtype != DType::F32 || uses_.type(attention.query).dtype != DType::F32)
      return value;
    parts.push_back(cast);
    return input_of(*cast, 0);
  }

  std::optional<Step> scale_of(PlannedNode& node) const {
    const auto is_factor = [&](ValueId value) {
      const std::optional<Shape> shape = uses_.fixed_shape(value);
      return uses_.is_shape_constant(value) && shape && shape->numel() == 1;
    };
    const bool divides = is_operator(node, "Div");
    if (!divides && !is_operator(node, "Mul")) return std::nullopt;
    const std::size_t side = divides || is_factor(input_of(node, 1)) ? 1 : 0;
    if (!is_factor(input_of(node, side))) return std::nullopt;
    return Step{Scale{input_of(node, side), divides}, input_of(node, 1 - side), {&node}};
  }

  std::optional<Step> select_mask_of(PlannedNode& node) const {
    if (!is_operator(node, "Where")) return std::nullopt;
    const bool hides_if_true = uses_.is_constant(input_of(node, 1));
    const ValueId scores = input_of(node, hides_if_true ? 2 : 1);
    const std::optional<double> fill = uses_.scalar(input_of(node, hides_if_true ? 1 : 2), scores);
    if (!fill) return std::nullopt;
    // Where broadcasts its condition, whether or not that was expanded to the scores first.
    PlannedNode* expand = uses_.private_producer(input_of(node, 0), "Expand");
    PlannedNode* shape =
        expand != nullptr ? uses_.private_producer(input_of(*expand, 1), "Shape") : nullptr;
    if (shape == nullptr || input_of(*shape, 0) != scores || !shape->node->attributes.empty())
      return Step{SelectMask{input_of(node, 0), hides_if_true, *fill}, scores, {&node}};
    return Step{
        SelectMask{input_of(*expand, 0), hides_if_true, *fill}, scores, {shape, expand, &node}, 2};
  }

  template <class Kind>
  std::ptrdiff_t count() const {
    return std::ranges::count_if(
        attention.stages, [](const Stage& stage) { return std::holds_alternative<Kind>(stage); });
  }

  /// A select_mask of the weights must be the only select_mask of the scores.
  bool settle_zeroing() {
    if (!zeroing_) return true;
    attention.zeroes_masked = true;
    const auto is_same = [&](const Stage& stage) {
      const auto* select_mask = std::get_if<SelectMask>(&stage);
      return select_mask != nullptr && select_mask->condition == zeroing_->condition &&
             select_mask->hides_if_true == zeroing_->hides_if_true;
    };
    return count<SelectMask>() == 1 && count<Member>() == 0 &&
           std::ranges::any_of(attention.stages, is_same);
  }

  const UseDefIndex& uses_;
  /// A select_mask of the weights.
  std::optional<SelectMask> zeroing_;
};

}  // namespace

std::optional<Fusion> match_attention(const UseDefIndex& uses, PlannedNode& last) {
  if (!is_operator(last, "MatMul")) return std::nullopt;
  Matcher matcher(uses, last);
  if (!matcher.match()) return std::nullopt;
  // The values may be the weights themselves, say, which one pass does not hold.
  const auto result_of = [&](const PlannedNode* part) { return output_of(*part); };
  if (std::ranges::count(matcher.parts, matcher.attention.values, result_of) != 0)
    return std::nullopt;
  return fusion_with(uses, "Attention", std::move(matcher.parts), std::move(matcher.attention));
}

}  // namespace tenon::onnx
