#include "onnx/passes/row_roles.hpp"

#include <algorithm>

#include "onnx/passes/passes.hpp"
#include "onnx/passes/row_wise.hpp"

namespace tenon::onnx {
namespace {

std::optional<std::int64_t> only_element(const PlannedNode& planned, std::size_t input,
                                         std::span<const Type> types) {
  const ValueId id = input_of(planned, input);
  if (id == omitted || !types[id].constant || types[id].constant->numel() != 1) return std::nullopt;
  return types[id].constant->item<std::int64_t>();
}

RowRole row_wise_role(const PlannedNode& planned, const RowWise& form,
                      std::span<const Type> types) {
  if (form.row_axes > 1) return {};
  row_roles::RowWise role{{},
                          std::ssize(*types[output_of(planned)].shape),
                          form.is_product,
                          form.row_axes == 1,
                          is_one_of(planned, {"Cast", "Mul"})};
  for (const ValueId id : std::span(planned.node->inputs).first(form.operands)) {
    if (id == omitted || types[id].shape->size() < 2) continue;
    const Sizes& shape = *types[id].shape;
    if (!std::all_of(shape.begin(), shape.end() - 1, [](const Size& size) { return size == 1; }))
      role.operands.push_back(id);
  }
  return role;
}

RowRole role_of(const PlannedNode& planned, std::span<const Type> types,
                const std::vector<bool>& is_constant) {
  if (planned.is_folded || planned.backend || planned.node->function != nullptr) return {};
  if (const std::optional<RowWise> form = row_wise(planned, types, is_constant))
    return row_wise_role(planned, *form, types);
  if (is_operator(planned, "Shape")) return row_roles::Measure{};
  if (is_reshape(planned) && output_of(planned) != omitted && types[output_of(planned)].shape)
    return row_roles::Reshape{std::ssize(*types[output_of(planned)].shape)};
  const auto order = attribute_of<std::vector<std::int64_t>>(planned, "perm");
  if (is_operator(planned, "Transpose") && order) return row_roles::Transpose{*order};
  if (const std::optional<std::int64_t> token = picked_token(planned, types))
    return row_roles::Pick{{input_of(planned, 0)}, *token};
  return {};
}

}  // namespace

std::optional<std::int64_t> picked_axis(const PlannedNode& planned, std::span<const Type> types) {
  if (!is_one_of(planned, {"Gather", "Slice"})) return std::nullopt;
  const std::optional<Sizes>& shape = types[input_of(planned, 0)].shape;
  const std::optional<std::int64_t> axis =
      is_operator(planned, "Gather") ? attribute_of<std::int64_t>(planned, "axis").value_or(0)
                                     : only_element(planned, 3, types);
  if (!shape || !axis || *axis < -std::ssize(*shape) || *axis >= std::ssize(*shape))
    return std::nullopt;
  return *axis < 0 ? *axis : *axis - std::ssize(*shape);
}

std::optional<std::int64_t> picked_token(const PlannedNode& planned, std::span<const Type> types) {
  if (picked_axis(planned, types) != -2 || types[input_of(planned, 0)].shape->size() != 3)
    return std::nullopt;
  const std::optional<std::int64_t> token = only_element(planned, 1, types);
  if (!token || is_operator(planned, "Gather")) return token;
  const std::optional<std::int64_t> end = only_element(planned, 2, types);
  const bool steps_by_one = input_of(planned, 4) == omitted || only_element(planned, 4, types) == 1;
  return steps_by_one && end && (token == -1 || (*end > *token && *end - 1 == *token))
             ? token
             : std::nullopt;
}

RowRole joined_role(const Parts& parts, const std::vector<ValueId>& inputs) {
  row_roles::RowWise joined{.operands = {}, .rank = 0, .only_multiplies = true};
  for (const PlannedNode* part : parts) {
    const auto* role = std::get_if<row_roles::RowWise>(&part->row_role);
    if (role == nullptr) return {};
    for (const ValueId id : role->operands) {
      const bool is_inner =
          std::ranges::count(parts, id, [](auto* each) { return output_of(*each); });
      // A fusion may fold an operand into its weights.
      if (!is_inner && std::ranges::count(inputs, id) == 0) return {};
      if (!is_inner) joined.operands.push_back(id);
    }
    joined.rank = role->rank;
    joined.has_product |= role->has_product;
    joined.mixes_columns |= role->mixes_columns;
    // After a Mul, a Cast to integers could round a product of ones to zero.
    joined.only_multiplies &=
        role->only_multiplies && (part == parts.back()) == is_operator(*part, "Mul");
  }
  return joined;
}

void assign_row_roles(Plan& plan) {
  std::vector<PlannedNode>& nodes = plan.main.nodes;
  if (std::ranges::none_of(nodes, [](const auto& node) { return is_operator(node, "Softmax"); }))
    return;
  std::vector<bool> is_constant = plan.is_initialized;
  for (PlannedNode& planned : nodes) {
    if (planned.row_role.index() == 0) planned.row_role = role_of(planned, plan.types, is_constant);
    for (const ValueId id : without_omitted(planned.node->outputs))
      is_constant[id] = planned.is_folded;
  }
}

}  // namespace tenon::onnx
