// Layer norm and RMS norm, as exporters write them out.
#include <algorithm>
#include <numeric>

#include "onnx/fusion/affine_tail.hpp"
#include "onnx/fusion/group.hpp"
#include "tenon/ops/normalisation.hpp"

namespace tenon::onnx {
namespace {

using List = std::vector<std::int64_t>;

struct Norm {
  ValueId x = omitted;
  /// `omitted` in an RMS norm.
  ValueId mean = omitted;
  List axes;
  double epsilon = 0;
  AffineTail tail;

  std::optional<Tensor> operator()(const Operands& operands) const {
    const Tensor& input = operands[x];
    const NormOptions options{operands.optional(tail.gain), operands.optional(tail.bias), epsilon};
    for (const std::optional<Tensor>& parameter : {options.weight, options.bias}) {
      if (parameter && !broadcasts_to(parameter->shape(), input.shape())) return std::nullopt;
    }
    if (input.rank() == 0 || input.numel() == 0) return std::nullopt;
    return mean == omitted ? rms_norm(input, axes, options) : layer_norm(input, axes, options);
  }
};

/// Its functions give the operand of their formula, or `omitted`, and take its nodes as parts.
class Matcher {
 public:
  Matcher(const UseDefIndex& uses, PlannedNode& scaling) : uses_(uses), scaling_(scaling) {}

  /// `deviation / root` or `deviation * (1 / root)`, with the root at that input.
  bool match_direct(std::size_t side) {
    const ValueId operand = input_of(scaling_, side);
    const ValueId deviation =
        deviation_under(is_operator(scaling_, "Div") ? root_of(operand) : inverse_root_of(operand));
    if (deviation == omitted || deviation != input_of(scaling_, 1 - side)) return false;
    if (!match_centring(deviation)) norm.x = deviation;
    parts.push_back(&scaling_);
    norm.tail = AffineTail::after(uses_, parts);
    return true;
  }

  /// TensorFlow's `x * factor + (bias - mean * factor)`, where `factor` is `gain * (1 / root)` and
  /// is at that input.
  bool match_distributed(std::size_t side) {
    const ValueId factor = input_of(scaling_, side);
    PlannedNode* sum = uses_.consumer(output_of(scaling_));
    if (sum == nullptr || !is_operator(*sum, "Add")) return false;
    const PlannedNode* shift = take(other_input(*sum, output_of(scaling_)), "Sub");
    const PlannedNode* offset = shift != nullptr ? take(input_of(*shift, 1), "Mul") : nullptr;
    if (offset == nullptr) return false;
    const ValueId deviation = deviation_under(inverse_root_of(without_gain(factor)));
    if (deviation == omitted || !match_centring(deviation)) return false;
    norm.tail.bias = input_of(*shift, 0);
    parts.insert(parts.end(), {&scaling_, sum});
    const std::vector<ValueId> outside = inputs_of(parts);
    return norm.x == input_of(scaling_, 1 - side) && other_input(*offset, factor) == norm.mean &&
           std::ranges::count(outside, norm.tail.bias) == 1;
  }

  Parts parts;
  Norm norm;

 private:
  const PlannedNode* take(ValueId value, std::string_view op_type) {
    PlannedNode* node = uses_.producer(value, op_type);
    if (node != nullptr) parts.push_back(node);
    return node;
  }

  ValueId function_of(ValueId value, std::string_view op_type) {
    const PlannedNode* node = take(value, op_type);
    return node != nullptr ? input_of(*node, 0) : omitted;
  }

  ValueId power_of(ValueId value, double exponent) {
    const PlannedNode* node = take(value, "Pow");
    if (node == nullptr) return omitted;
    const ValueId base = input_of(*node, 0);
    return uses_.scalar(input_of(*node, 1), base) == exponent ? base : omitted;
  }

  ValueId square_of(ValueId value) {
    const PlannedNode* node = take(value, "Mul");
    if (node == nullptr) return power_of(value, 2);
    return input_of(*node, 0) == input_of(*node, 1) ? input_of(*node, 0) : omitted;
  }

  ValueId root_of(ValueId value) {
    const ValueId operand = function_of(value, "Sqrt");
    return operand != omitted ? operand : power_of(value, 0.5);
  }

  ValueId inverse_root_of(ValueId value) {
    if (const PlannedNode* quotient = take(value, "Div")) {
      const ValueId root = input_of(*quotient, 1);
      return uses_.scalar(input_of(*quotient, 0), root) == 1 ? root_of(root) : omitted;
    }
    const ValueId root = function_of(value, "Reciprocal");
    return root != omitted ? root_of(root) : power_of(value, -0.5);
  }

  ValueId without_gain(ValueId factor) {
    const PlannedNode* node = take(factor, "Mul");
    if (node == nullptr) return factor;
    const std::size_t side = uses_.is_constant(input_of(*node, 0)) ? 0 : 1;
    norm.tail.gain = input_of(*node, side);
    return uses_.is_constant(norm.tail.gain) ? input_of(*node, 1 - side) : omitted;
  }

  /// TensorFlow's exporter turns a mean over all the later axes into pooling.
  PlannedNode* mean_behind(ValueId value) const {
    PlannedNode* mean = uses_.producer(value, "ReduceMean");
    return mean != nullptr ? mean : uses_.producer(value, "GlobalAveragePool");
  }

  /// Those of a mean that keeps them, counted from the end if the rank is known. Otherwise none.
  List axes_of(const PlannedNode& mean) const {
    if (attribute_of<std::int64_t>(mean, "keepdims") == 0) return {};
    const std::optional<List> listed = input_of(mean, 1) != omitted
                                           ? uses_.integers(input_of(mean, 1))
                                           : attribute_of<List>(mean, "axes");
    List axes = listed.value_or(List());
    const std::int64_t rank = uses_.rank(input_of(mean, 0)).value_or(0);
    if (is_operator(mean, "GlobalAveragePool")) {
      axes.resize(std::max<std::int64_t>(rank - 2, 0));
      std::iota(axes.begin(), axes.end(), 2);
    }
    for (std::int64_t& axis : axes) axis -= axis >= 0 && axis < rank ? rank : 0;
    std::ranges::sort(axes);
    return std::ranges::adjacent_find(axes) == axes.end() ? axes : List();
  }

  /// `mean(deviation ^ 2) + epsilon`
  ValueId deviation_under(ValueId value) {
    const PlannedNode* sum = take(value, "Add");
    if (sum == nullptr) return omitted;
    const std::size_t side = uses_.is_constant(input_of(*sum, 0)) ? 1 : 0;
    PlannedNode* mean = mean_behind(input_of(*sum, side));
    const auto epsilon = uses_.scalar(input_of(*sum, 1 - side), input_of(*sum, side));
    if (mean == nullptr || !(epsilon >= 0)) return omitted;
    parts.push_back(mean);
    norm.epsilon = *epsilon;
    norm.axes = axes_of(*mean);
    return norm.axes.empty() ? omitted : square_of(input_of(*mean, 0));
  }

  /// `x - mean(x)`. It takes nothing unless it matches.
  bool match_centring(ValueId deviation) {
    PlannedNode* difference = uses_.producer(deviation, "Sub");
    if (difference == nullptr) return false;
    PlannedNode* mean = mean_behind(input_of(*difference, 1));
    if (mean == nullptr || input_of(*mean, 0) != input_of(*difference, 0) ||
        axes_of(*mean) != norm.axes)
      return false;
    norm.x = input_of(*mean, 0);
    norm.mean = output_of(*mean);
    parts.insert(parts.end(), {mean, difference});
    return true;
  }

  const UseDefIndex& uses_;
  PlannedNode& scaling_;
};

Fusion fusion_of(const UseDefIndex& uses, const Matcher& matcher) {
  const bool centres = matcher.norm.mean != omitted;
  return fusion_with(uses, centres ? "LayerNormalization" : "RMSNormalization", matcher.parts,
                     matcher.norm);
}

}  // namespace

std::optional<Fusion> match_layer_norm(const UseDefIndex& uses, PlannedNode& scaling) {
  if (is_operator(scaling, "Div")) {
    Matcher matcher(uses, scaling);
    if (matcher.match_direct(1)) return fusion_of(uses, matcher);
  }
  if (!is_operator(scaling, "Mul")) return std::nullopt;
  for (const auto match : {&Matcher::match_direct, &Matcher::match_distributed}) {
    for (const std::size_t side : {0, 1}) {
      Matcher matcher(uses, scaling);
      if ((matcher.*match)(side)) return fusion_of(uses, matcher);
    }
  }
  return std::nullopt;
}

}  // namespace tenon::onnx
