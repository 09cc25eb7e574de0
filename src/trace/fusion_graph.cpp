// A node is either stored, or inlined in the formulas of the passes that need it. Stored nodes of
// one shape share a pass, unless one needs other positions of another, or a reduction of it.
#include "trace/fusion_graph.hpp"

#include "ops/elementwise/expression.hpp"
#include "ops/reduce/reduction.hpp"
#include "trace/index_map.hpp"

namespace tenon::tracing {
namespace {

using namespace detail;

/// What a node may cost, in additions, for two passes to compute it and not store it.
constexpr int most_repeated_cost = 6;
/// The results of a pass all take memory at once.
constexpr std::size_t most_results = 6;

bool is_reduction(const FusionNode& node) {
  return node.call.kind == Fusable::Kind::Reduction;
}

int own_cost(const FusionNode& node) {
  const bool is_light = node.op < Op::Exp && node.op != Op::Pow && node.op != Op::Hypot;
  return is_light || node.op == Op::Convert ? 1 : most_repeated_cost + 1;
}

/// What is decided for a node.
struct Placement {
  bool is_stored = false;
  /// The most steps to other positions that lie between it and the inputs.
  int stage = 0;
  /// Of computing it from what is stored.
  int cost = 0;
  /// Stands for the pass and the view in which it is needed, if it is.
  std::optional<std::size_t> use = {};
  bool is_shared = false;
  /// The last node of the pass that would store it.
  std::size_t pass = 0;
  /// Set once it has been computed, and emptied once nothing more reads it.
  std::optional<Tensor> memory = {};
};

class Fuser {
 public:
  Fuser(std::span<const FusionNode> nodes, std::span<const Tensor> inputs)
      : nodes_(nodes), inputs_(inputs), placements_(nodes.size()), next_use_(nodes.size()) {
    for (std::size_t node = 0; node < nodes.size(); ++node) place_by_operands(node);
    for (std::size_t node = nodes.size(); node-- > 0;) place_by_uses(node);
  }

  void run() {
    for (const bool writes : {false, true}) {
      for (std::size_t node = 0; node < nodes_.size(); ++node) {
        if (is_root(node) && nodes_[node].writes == writes) memory_of(node);
      }
    }
  }

 private:
  /// The formulas of one pass, in which a view that is met twice is computed once.
  struct Pass {
    std::vector<std::size_t> members;
    std::vector<std::pair<View, Expression>> known = {};
  };

  bool is_root(std::size_t node) const {
    return nodes_[node].destination || nodes_[node].precedes_writes;
  }

  /// Whether an operand shows each element of a node where its consumer has that position.
  bool is_aligned(const View& operand, const FusionNode& consumer) const {
    return operand.layout.shape == nodes_[operand.source].shape && operand.offset == 0 &&
           operand.layout.dtype == nodes_[operand.source].output &&
           operand.layout.is_contiguous() &&
           (is_reduction(consumer) || operand.layout.shape == consumer.shape);
  }

  void place_by_operands(std::size_t index) {
    const FusionNode& node = nodes_[index];
    Placement& own = placements_[index];
    own.is_stored = is_root(index) || is_reduction(node);
    own.cost = own_cost(node);
    for (const View& operand : node.operands()) {
      if (operand.is_input) continue;
      Placement& producer = placements_[operand.source];
      const bool is_direct = is_aligned(operand, node) && !is_reduction(nodes_[operand.source]);
      own.stage = std::max(own.stage, producer.stage + (is_direct ? 0 : 1));
      // What a consumer repeats is computed once, at its own size.
      const Layout read =
          is_reduction(node) ? operand.layout : operand.layout.broadcast_to(node.shape);
      producer.is_stored |= read.is_broadcast();
      if (!producer.is_stored)
        own.cost = std::min(own.cost + producer.cost, most_repeated_cost + 1);
    }
  }

  void place_by_uses(std::size_t index) {
    Placement& own = placements_[index];
    own.pass = index;
    if (!own.use && !is_root(index)) {
      own.is_stored = false;
      return;
    }
    own.is_stored |= own.is_shared && own.cost > most_repeated_cost;
    if (own.is_stored) own.pass = pass_for(index);
    const std::size_t use = own.is_stored ? own.pass : *own.use;
    for (const View& operand : nodes_[index].operands()) {
      if (operand.is_input) continue;
      Placement& producer = placements_[operand.source];
      const std::size_t seen = is_aligned(operand, nodes_[index]) ? use : next_use_++;
      producer.is_shared |= producer.use.value_or(seen) != seen;
      producer.use = seen;
    }
  }

  /// That of the next stored node of its stage and shape, if it has room.
  std::size_t pass_for(std::size_t index) const {
    const auto stands_alone = [&](std::size_t node) {
      return nodes_[node].writes || is_reduction(nodes_[node]);
    };
    for (std::size_t other = index + 1; other < nodes_.size() && !stands_alone(index); ++other) {
      const Placement& placement = placements_[other];
      if (!stands_alone(other) && placement.is_stored &&
          placement.stage == placements_[index].stage && nodes_[other].shape == nodes_[index].shape)
        return members_of(placement.pass).size() < most_results ? placement.pass : index;
    }
    return index;
  }

  /// In order.
  std::vector<std::size_t> members_of(std::size_t pass) const {
    std::vector<std::size_t> members;
    for (std::size_t node = 0; node <= pass; ++node) {
      if (placements_[node].pass == pass) members.push_back(node);
    }
    return members;
  }

  /// Lets the memory planner reuse what no pass has yet to read.
  void release_finished() {
    std::vector<bool> is_wanted(nodes_.size());
    for (std::size_t node = nodes_.size(); node-- > 0;) {
      Placement& own = placements_[node];
      if (own.memory && !is_wanted[node]) own.memory = Tensor();
      if (own.memory || !(is_wanted[node] || is_root(node))) continue;
      for (const View& operand : nodes_[node].operands()) {
        if (!operand.is_input) is_wanted[operand.source] = true;
      }
    }
  }

  Tensor new_memory(const FusionNode& node) const {
    return node.destination ? inputs_[node.destination->source]
                            : new_result(node.output, node.shape);
  }

  const Tensor& memory_of(std::size_t index) {
    if (placements_[index].memory) return *placements_[index].memory;
    release_finished();
    Pass pass{members_of(placements_[index].pass)};
    if (is_reduction(nodes_[index])) return placements_[index].memory.emplace(reduced(index, pass));
    std::vector<Expression> formulas;
    std::vector<Tensor> results;
    for (const std::size_t member : pass.members) {
      const FusionNode& node = nodes_[member];
      formulas.push_back(
          formula_of({false, member, 0, Layout::contiguous(node.output, node.shape)}, pass));
      results.push_back(new_memory(node));
    }
    Expression::evaluate_into(formulas, results);
    for (std::size_t member = 0; member < results.size(); ++member)
      placements_[pass.members[member]].memory = results[member];
    return *placements_[index].memory;
  }

  Tensor reduced(std::size_t index, Pass& pass) {
    const FusionNode& node = nodes_[index];
    const View& operand = node.slots[0];
    const Capability row = with_output(table_row(node.op, node.dtype), node.output);
    const Expression terms = formula_of(operand, pass);
    return reduce_into(row, node.call, {terms, operand.layout}, new_memory(node));
  }

  Expression formula_of(View view, Pass& pass) {
    for (std::size_t axis = 0; axis < view.layout.rank(); ++axis) {
      if (view.layout.shape[axis] == 1) view.layout.strides[axis] = 0;
    }
    for (const auto& [known, formula] : pass.known) {
      if (known == view) return formula;
    }
    std::optional<Expression> formula = view.is_input ? std::nullopt : inlined(view, pass);
    if (!formula) {
      const Tensor& source = view.is_input ? inputs_[view.source] : memory_of(view.source);
      formula.emplace(TensorAccess::view(source, view.layout, view.offset));
    }
    return pass.known.emplace_back(view, *formula).second;
  }

  /// Nothing if the view must be read from memory.
  std::optional<Expression> inlined(const View& view, Pass& pass) {
    const FusionNode& node = nodes_[view.source];
    const Placement& placement = placements_[view.source];
    if ((placement.is_stored || placement.memory) &&
        std::ranges::count(pass.members, view.source) == 0)
      return std::nullopt;
    if (view.layout.dtype != node.output) return part_of(view, pass);
    const std::optional<IndexMap> map = IndexMap::of(view, node.shape);
    if (!map) return std::nullopt;
    std::vector<Expression> operands;
    for (const View& operand : node.operands())
      operands.push_back(formula_of((*map)(operand), pass));
    if (node.call.kind == Fusable::Kind::Conversion) return operands[0].to(node.output);
    return Expression::of_row(table_row(node.op, node.dtype), node.call.form, operands);
  }

  /// For a view of the real or the imaginary parts of a node.
  std::optional<Expression> part_of(View view, Pass& pass) {
    const DType whole = nodes_[view.source].output;
    const auto is_even = [](std::int64_t stride) { return stride % 2 == 0; };
    if (view.layout.dtype != real_dtype(whole) ||
        !std::ranges::all_of(view.layout.strides, is_even))
      return std::nullopt;
    const std::ptrdiff_t within = view.offset % kernels::pitch_of(whole);
    view.offset -= within;
    view.layout.dtype = whole;
    for (std::int64_t& stride : view.layout.strides) stride /= 2;
    const Expression number = formula_of(view, pass);
    return within == 0 ? number.to(real_dtype(whole)) : number.imag();
  }

  std::span<const FusionNode> nodes_;
  std::span<const Tensor> inputs_;
  std::vector<Placement> placements_;
  /// Those below the count of nodes stand for the passes that end in them.
  std::size_t next_use_;
};

}  // namespace

std::vector<Tensor> FusionGraph::call(std::vector<Tensor> inputs, Observer& /*observer*/) const {
  Fuser(nodes_, inputs).run();
  return {};
}

}  // namespace tenon::tracing
