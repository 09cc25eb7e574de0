// Exporters spell out a Reshape that keeps some axes as a Shape, Gathers, Unsqueezes and a Concat.
// Those would all run again for each new shape, where a constant with zeros says the same.
#include <algorithm>
#include <unordered_map>

#include "onnx/passes/passes.hpp"
#include "onnx/passes/row_wise.hpp"
#include "onnx/passes/use_def.hpp"
#include "onnx/plan/infer.hpp"

namespace tenon::onnx {
namespace {

using List = std::vector<std::int64_t>;

/// Bounds the time of following a size back.
constexpr int most_steps = 8;

class ReshapeFolder {
 public:
  ReshapeFolder(const Graph& graph, Plan& plan)
      : graph_(graph), plan_(plan), is_constant_(plan.is_initialized) {}

  bool fold() {
    const std::size_t count = plan_.main.nodes.size();
    for (PlannedNode& planned : std::exchange(plan_.main.nodes, {})) {
      if (const std::optional<List> shape = constant_shape(planned)) {
        Node& node = plan_.fused.emplace_back(without_bodies(*planned.node));
        node.name = graph_.name_of(*planned.node);
        done_.push_back(constant_of(*shape, node));
        node.inputs[1] = output_of(done_.back());
        planned.node = &node;
      }
      for (const ValueId id : without_omitted(planned.node->outputs)) {
        is_constant_[id] = planned.is_folded;
        producers_.emplace(id, done_.size());
      }
      done_.push_back(std::move(planned));
    }
    plan_.main.nodes = std::move(done_);
    return plan_.main.nodes.size() != count;
  }

 private:
  /// Null unless the value comes from that operator.
  const PlannedNode* producer(ValueId id, std::string_view op_type = {}) const {
    const auto found = producers_.find(id);
    if (found == producers_.end()) return nullptr;
    const PlannedNode& planned = done_[found->second];
    return op_type.empty() || is_operator(planned, op_type) ? &planned : nullptr;
  }

  std::optional<std::int64_t> rank_of(ValueId id) const {
    const std::optional<Sizes>& shape = plan_.types[id].shape;
    return shape ? std::optional(std::ssize(*shape)) : std::nullopt;
  }

  /// An earlier value that certainly has the same size along that axis.
  ValueId origin_of(ValueId id, std::int64_t axis) const {
    for (int step = 0; step < most_steps && producer(id) != nullptr; ++step) {
      const PlannedNode& planned = *producer(id);
      const std::optional<RowWise> form = row_wise(planned, plan_.types, is_constant_);
      if (!form || axis + std::max<std::int64_t>(form->row_axes, 1) >= *rank_of(id)) break;
      std::vector<ValueId> wide;
      for (const ValueId input : std::span(planned.node->inputs).first(form->operands)) {
        if (input != omitted && rank_of(input) > 1) wide.push_back(input);
      }
      if (wide.size() != 1 || rank_of(wide[0]) != rank_of(id)) break;
      id = wide[0];
    }
    return id;
  }

  /// Whether a list of one number holds the size of `data` along that axis.
  bool is_size_of(ValueId list, ValueId data, std::int64_t axis) const {
    const PlannedNode* unsqueeze = producer(list, "Unsqueeze");
    const PlannedNode* gather =
        producer(unsqueeze != nullptr ? input_of(*unsqueeze, 0) : list, "Gather");
    const PlannedNode* shape =
        gather != nullptr ? producer(input_of(*gather, 0), "Shape") : nullptr;
    if (shape == nullptr || !shape->node->attributes.empty()) return false;
    const std::optional<Tensor>& index = plan_.types[input_of(*gather, 1)].constant;
    return index && index->numel() == 1 && index->item<std::int64_t>() == axis &&
           origin_of(input_of(*shape, 0), axis) == origin_of(data, axis);
  }

  std::optional<List> constant_shape(const PlannedNode& reshape) const {
    if (!is_operator(reshape, "Reshape") || reshape.backend ||
        attribute_of<std::int64_t>(reshape, "allowzero").value_or(0) != 0)
      return std::nullopt;
    const PlannedNode* concat = producer(input_of(reshape, 1), "Concat");
    if (concat == nullptr || concat->is_folded || rank_of(output_of(*concat)) != 1)
      return std::nullopt;
    List shape;
    for (const ValueId part : concat->node->inputs) {
      if (const std::optional<Tensor>& constant = plan_.types[part].constant) {
        std::ranges::copy(constant->to_vector<std::int64_t>(), std::back_inserter(shape));
      } else if (is_size_of(part, input_of(reshape, 0), std::ssize(shape))) {
        shape.push_back(0);
      } else {
        return std::nullopt;
      }
    }
    return shape;
  }

  PlannedNode constant_of(const List& shape, const Node& consumer) {
    constexpr std::int64_t has_value_ints = 12;
    is_constant_.push_back(true);
    const proto::Attribute& value = plan_.parameters.emplace_back(proto::Attribute{{}, shape});
    return planned_anew(plan_, {.name = consumer.name,
                                .op_type = "Constant",
                                .domain = {},
                                .opset = has_value_ints,
                                .inputs = {},
                                .outputs = {plan_.add_value(Type::of(Tensor::from(shape)))},
                                .attributes = {{"value_ints", &value.content}},
                                .bodies = {},
                                .captures = {}});
  }

  const Graph& graph_;
  Plan& plan_;
  std::vector<bool> is_constant_;
  std::vector<PlannedNode> done_;
  /// The position among those of each value's node.
  std::unordered_map<ValueId, std::size_t> producers_;
};

}  // namespace

bool fold_reshapes(const Graph& graph, Plan& plan) {
  const auto is_shape = [](const PlannedNode& planned) { return is_operator(planned, "Shape"); };
  return std::ranges::any_of(plan.main.nodes, is_shape) && ReshapeFolder(graph, plan).fold();
}

}  // namespace tenon::onnx
