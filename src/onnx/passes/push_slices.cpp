// A classifier reads one token of its last layer, and a generator only the last logits. Such a
// Slice or Gather moves from the end of a region of row-wise nodes to its start, where one node
// picks the rows of all that the region reads.
#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_map>

#include "core/parallel/stop.hpp"
#include "core/tensor/tensor_access.hpp"
#include "onnx/passes/passes.hpp"
#include "onnx/passes/row_roles.hpp"
#include "onnx/passes/row_wise.hpp"
#include "onnx/passes/use_def.hpp"
#include "onnx/plan/infer.hpp"

namespace tenon::onnx {
namespace {

/// What a Slice or a Gather does to its first input.
struct PickedPart {
  std::int64_t rank;
  /// Counted from the end, as broadcasting aligns them, so it is negative.
  std::int64_t axis;
  bool drops_axis;
};

/// Its inputs are the other inputs of the Slice or Gather, and then a tensor for each output.
/// Which of those broadcast along the axis is known only now.
struct PickRows {
  OpKernel original;
  PickedPart pick;

  void operator()(const Inputs& inputs, std::span<Value> outputs) const {
    const std::size_t first = inputs.size() - outputs.size();
    const std::vector<Tensor> tensors = inputs.tensors(first);
    const auto rows_of = [&](const Tensor& x) { return x.size(pick.axis); };
    const auto full =
        std::ranges::find_if(tensors, [&](const Tensor& x) { return rows_of(x) != 1; });
    const std::int64_t rows = full == tensors.end() ? 1 : rows_of(*full);
    for (std::size_t index = 0; index < tensors.size(); ++index) {
      const Tensor& x = tensors[index];
      if (rows_of(x) != rows && rows_of(x) != 1)
        detail::reject("cannot broadcast {} with {}", detail::describe(*full), detail::describe(x));
      outputs[index] = rows_of(x) == rows ? picked(x, inputs, first) : x;
    }
  }

  Tensor picked(Tensor x, const Inputs& inputs, std::size_t parameters) const {
    const std::int64_t rank = x.rank();
    while (x.rank() < pick.rank) x = x.unsqueeze(0);
    const Value data = x;
    std::vector<const Value*> values{&data};
    for (std::size_t index = 0; index < parameters; ++index)
      values.push_back(inputs.has(index) ? &inputs.value(index) : nullptr);
    Value result;
    original(inputs.with(values), {&result, 1});
    x = pick.drops_axis ? result.tensor().unsqueeze(pick.axis) : result.tensor();
    while (x.rank() > rank) x = x.select(0, 0);
    return x;
  }
};

std::optional<PickedPart> pick_of(const PlannedNode& planned, std::span<const Type> types) {
  const std::optional<std::int64_t> axis = picked_axis(planned, types);
  if (!axis || planned.is_folded || planned.backend || planned.facts.copy) return std::nullopt;
  const std::int64_t rank = std::ssize(*types[input_of(planned, 0)].shape);
  if (is_operator(planned, "Slice")) return PickedPart{rank, *axis, false};
  // More indices might make more rows than there were.
  const std::optional<Sizes>& indices = types[input_of(planned, 1)].shape;
  if (!indices || indices->size() > 1 || product(*indices) != 1) return std::nullopt;
  return PickedPart{rank, *axis, indices->empty()};
}

class SlicePusher {
 public:
  SlicePusher(const Graph& graph, Plan& plan)
      : graph_(graph), plan_(plan), uses_(plan.count_uses()), is_constant_(plan.is_initialized) {
    for_each_planned(plan.main, [&](const PlannedNode& planned) {
      for (const ValueId id : without_omitted(planned.node->outputs))
        is_constant_[id] = planned.is_folded;
    });
  }

  void push(PlannedSubgraph& block) {
    for (PlannedNode& planned : block.nodes) {
      for (PlannedSubgraph& body : planned.bodies) push(body);
    }
    nodes_ = block.nodes;
    producers_.clear();
    std::map<std::size_t, std::pair<PickedPart, Region>> regions;
    for (std::size_t position = 0; position < nodes_.size(); ++position) {
      detail::check_stop();
      const Node& node = *nodes_[position].node;
      if (!node.outputs.empty()) producers_.emplace(node.outputs[0], position);
      const std::optional<PickedPart> pick = pick_of(nodes_[position], plan_.types);
      if (!pick) continue;
      Region region = from_products_on(region_before(node.inputs[0], *pick));
      if (!region.empty()) regions.emplace(position, std::pair(*pick, std::move(region)));
    }
    if (regions.empty()) return;
    std::map<std::size_t, std::vector<PlannedNode>> replacements;
    for (const auto& [position, found] : regions)
      replacements.emplace(position, rewritten(nodes_[position], found.first, found.second));
    std::vector<PlannedNode> nodes;
    for (std::size_t position = 0; position < nodes_.size(); ++position) {
      if (replacements.contains(position)) {
        std::ranges::move(replacements.at(position), std::back_inserter(nodes));
      } else if (nodes_[position].node != nullptr) {
        nodes.push_back(std::move(nodes_[position]));
      }
    }
    block.nodes = std::move(nodes);
  }

 private:
  /// Nodes by their positions.
  using Region = std::map<std::size_t, RowWise>;

  /// Whether it may differ along the axis.
  bool has_rows(ValueId id, const PickedPart& pick) const {
    if (id == omitted) return false;
    const Sizes& shape = plan_.types[id].shape.value();
    return std::ssize(shape) >= -pick.axis && shape.end()[pick.axis] != 1;
  }

  std::span<const ValueId> operands_of(std::size_t position, const RowWise& form) const {
    return std::span(nodes_[position].node->inputs).first(form.operands);
  }

  /// The row-wise nodes whose results only reach the picked value, which is used once.
  Region region_before(ValueId picked, const PickedPart& pick) const {
    Region region;
    // How often the region uses the output of each node. The latest has no use left to be found.
    std::map<std::size_t, std::size_t> candidates;
    const auto use = [&](ValueId id) {
      if (has_rows(id, pick) && producers_.contains(id)) ++candidates[producers_.at(id)];
    };
    for (use(picked); !candidates.empty();) {
      const auto [position, uses] = *candidates.rbegin();
      candidates.erase(position);
      const PlannedNode& planned = nodes_[position];
      if (uses != uses_[output_of(planned)] || reads_quantized(planned)) continue;
      const std::optional<RowWise> form = row_wise(planned, plan_.types, is_constant_);
      if (!form || form->row_axes >= -pick.axis) continue;
      region.emplace(position, *form);
      std::ranges::for_each(operands_of(position, *form), use);
    }
    return region;
  }

  /// A node between the two would keep a product from running on bytes.
  bool reads_quantized(const PlannedNode& planned) const {
    const auto found = producers_.find(input_of(planned, 0));
    return found != producers_.end() && is_operator(nodes_[found->second], "DequantizeLinear");
  }

  /// What comes before all products is cheap, and may be the epilogue of a node outside.
  Region from_products_on(const Region& region) const {
    Region kept;
    const auto is_kept = [&](ValueId id) {
      return producers_.contains(id) && kept.contains(producers_.at(id));
    };
    for (const auto& [position, form] : region) {
      if (form.is_product || std::ranges::any_of(operands_of(position, form), is_kept))
        kept.emplace(position, form);
    }
    return kept;
  }

  Type with_fewer_rows(ValueId id, const PickedPart& pick) const {
    Sizes shape = plan_.types[id].shape.value();
    shape.end()[pick.axis] = Size();
    return Type::tensor(plan_.types[id].dtype, std::move(shape));
  }

  ValueId add_rows_of(ValueId whole, const PickedPart& pick) {
    const ValueId rows = plan_.add_value(with_fewer_rows(whole, pick));
    (plan_.widened.contains(whole) ? plan_.widened : plan_.sliced)
        .emplace(rows, plan_.model_value(whole));
    return rows;
  }

  Node& add_node_like(const Node& old) {
    Node& node = plan_.fused.emplace_back(without_bodies(old));
    node.name = graph_.name_of(old);
    return node;
  }

  const proto::Attribute::Content* kept(proto::Attribute::Content content) {
    return &plan_.parameters.emplace_back(proto::Attribute{{}, std::move(content)}).content;
  }

  /// The nodes that take the place of a Slice or Gather. Those of its region are taken out.
  std::vector<PlannedNode> rewritten(PlannedNode& slice, const PickedPart& pick,
                                     const Region& region) {
    const Node& old = *slice.node;
    Node& picker = add_node_like(old);
    picker.op_type += "Rows";
    picker.attributes = {{"axis", kept(pick.axis)}};
    picker.inputs.erase(picker.inputs.begin());
    picker.outputs.clear();
    std::vector<PlannedNode> nodes{{&picker, PickRows{std::move(slice.kernel), pick}}};
    // For each value that the region reads or gives, the one with the picked rows.
    std::unordered_map<ValueId, ValueId> rows;
    Node* last = nullptr;
    for (const auto& [position, form] : region) {
      last = &add_node_like(*nodes_[position].node);
      for (ValueId& input : std::span(last->inputs).first(form.operands)) {
        if (!rows.contains(input) && has_rows(input, pick)) {
          picker.inputs.push_back(input);
          picker.outputs.push_back(rows[input] = add_rows_of(input, pick));
          nodes[0].facts.outputs.push_back(plan_.types.back());
        }
        if (rows.contains(input)) input = rows.at(input);
      }
      const ValueId output = last->outputs[0];
      rows.emplace(output, output);
      PlannedNode& member = nodes.emplace_back(std::exchange(nodes_[position], {}));
      member.node = last;
      member.facts.outputs[0] = plan_.types[output] = with_fewer_rows(output, pick);
    }
    if (const std::optional<std::int64_t> token = picked_token(slice, plan_.types)) {
      const std::span picked = std::span(picker.inputs).last(picker.outputs.size());
      nodes[0].row_role = row_roles::Pick{{picked.begin(), picked.end()}, *token};
    }
    if (!pick.drops_axis) {
      last->outputs[0] = old.outputs[0];
      return nodes;
    }
    constexpr std::int64_t axes_as_attribute = 11;
    const std::vector<std::int64_t> axes{pick.axis};
    nodes.push_back(planned_anew(plan_, {.name = picker.name,
                                         .op_type = "Squeeze",
                                         .domain = {},
                                         .opset = axes_as_attribute,
                                         .inputs = {old.inputs[0]},
                                         .outputs = old.outputs,
                                         .attributes = {{"axes", kept(axes)}},
                                         .bodies = {},
                                         .captures = {}}));
    return nodes;
  }

  const Graph& graph_;
  Plan& plan_;
  std::vector<std::size_t> uses_;
  std::vector<bool> is_constant_;
  /// Of the block that is being visited.
  std::span<PlannedNode> nodes_;
  /// The position of each of them, by its first output.
  std::unordered_map<ValueId, std::size_t> producers_;
};

}  // namespace

void push_slices_back(const Graph& graph, Plan& plan) {
  SlicePusher(graph, plan).push(plan.main);
}

}  // namespace tenon::onnx
