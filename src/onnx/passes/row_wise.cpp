#include "onnx/passes/row_wise.hpp"

#include <algorithm>

#include "onnx/passes/use_def.hpp"
#include "tenon/capabilities/rule.hpp"

namespace tenon::onnx {
namespace {

using List = std::vector<std::int64_t>;

bool is_ranked_tensor(const Type& type) {
  return type.kind == ValueKind::Tensor && type.shape && dtypes::arithmetic.contains(type.dtype);
}

bool is_microsoft(const Node& node, std::string_view op_type) {
  return node.domain == "com.microsoft" && node.op_type == op_type;
}

/// The first of the axes that a norm, a softmax or a reduction works along.
std::optional<std::int64_t> first_mixed_axis(const PlannedNode& planned,
                                             std::span<const Type> types) {
  const std::int64_t rank = std::ssize(*types[output_of(planned)].shape);
  const auto resolved = [&](std::int64_t axis) { return axis < 0 ? axis + rank : axis; };
  const std::optional<std::int64_t> axis = attribute_of<std::int64_t>(planned, "axis");
  if (is_one_of(planned,
                {"LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization"}))
    return resolved(axis.value_or(-1));
  if (is_one_of(planned, {"Softmax", "LogSoftmax"}))
    return resolved(axis.value_or(planned.node->opset < 13 ? 1 : -1));
  if (!is_one_of(planned, {"ReduceMean", "ReduceSum", "ReduceL2"}) ||
      attribute_of<std::int64_t>(planned, "keepdims") == 0)
    return std::nullopt;
  List axes = attribute_of<List>(planned, "axes").value_or(List());
  if (const ValueId listed = input_of(planned, 1); listed != omitted && types[listed].constant)
    axes = types[listed].constant->to_vector<std::int64_t>();
  if (axes.empty()) return std::nullopt;
  return resolved(std::ranges::min(axes, {}, resolved));
}

std::optional<RowWise> form_of(const PlannedNode& planned, std::span<const Type> types,
                               const std::vector<bool>& is_constant) {
  const Node& node = *planned.node;
  if (planned.facts.formula) return RowWise{node.inputs.size(), 0};
  if (is_one_of(planned, {"MatMul", "Gemm"})) {
    const std::optional<Sizes>& right = types[node.inputs[1]].shape;
    const bool has_weights = is_constant[node.inputs[1]] && right && right->size() == 2;
    if (!has_weights || attribute_of<std::int64_t>(planned, "transA").value_or(0) != 0)
      return std::nullopt;
    return RowWise{1, 1, true};
  }
  if (is_microsoft(node, "MatMulNBits")) return RowWise{1, 1, true};
  if (is_microsoft(node, "SkipLayerNormalization") ||
      is_microsoft(node, "SkipSimplifiedLayerNormalization"))
    return RowWise{2, 1};
  const std::optional<std::int64_t> axis = first_mixed_axis(planned, types);
  if (!axis) return std::nullopt;
  return RowWise{1, std::ssize(*types[output_of(planned)].shape) - *axis};
}

}  // namespace

std::optional<RowWise> row_wise(const PlannedNode& planned, std::span<const Type> types,
                                const std::vector<bool>& is_constant) {
  const Node& node = *planned.node;
  if (planned.is_folded || planned.backend || planned.facts.is_random || node.function != nullptr ||
      std::ranges::distance(without_omitted(node.outputs)) != 1 || output_of(planned) == omitted ||
      !is_ranked_tensor(types[output_of(planned)]))
    return std::nullopt;
  const std::optional<RowWise> form = form_of(planned, types, is_constant);
  if (!form) return std::nullopt;
  for (std::size_t index = 0; index < node.inputs.size(); ++index) {
    const ValueId input = node.inputs[index];
    if (input == omitted) continue;
    const Type& type = types[input];
    if (index < form->operands) {
      if (!is_ranked_tensor(type)) return std::nullopt;
      continue;
    }
    // A gain or a bias with more axes than a row may differ between rows.
    const bool is_weight = form->is_product && (index == 1 || node.op_type == "MatMulNBits");
    if (!is_weight && !(type.shape && std::ssize(*type.shape) <= form->row_axes))
      return std::nullopt;
  }
  return form;
}

}  // namespace tenon::onnx
