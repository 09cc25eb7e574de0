
#include <algorithm>
#include <set>
#include <unordered_map>

#include "core/fail.hpp"
#include "core/parallel/stop.hpp"
#include "core/spelling.hpp"
#include "io/file.hpp"
#include "onnx/functions/functions.hpp"
#include "onnx/functions/order.hpp"
#include "onnx/graph/type.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;

/// For tensors of numbers, which must have the same bits, or of strings.
bool are_equal(const Value& first, const Value& second) {
  if (first.kind() != second.kind()) return false;
  if (first.kind() != ValueKind::Tensor) {
    return first.strings().shape == second.strings().shape &&
           first.strings().values == second.strings().values;
  }
  const Tensor one = first.tensor().contiguous();
  const Tensor other = second.tensor().contiguous();
  return one.dtype() == other.dtype() && one.shape() == other.shape() &&
         detail::bytes_of(one) == detail::bytes_of(other);
}

class Inliner {
 public:
  explicit Inliner(const std::shared_ptr<const Functions>& functions) : functions_(*functions) {
    graph_.functions = functions;
  }

  Graph run() {
    const CallFrame frame{functions_.model().opsets};
    const proto::Graph& main = functions_.model().graph;
    graph_.values.reserve(main.inputs.size() + main.initializers.size() + main.nodes.size());
    graph_.main = block_of(main, {frame});
    std::erase_if(graph_.main.inputs, [&](ValueId id) {
      if (graph_.values[id].initializer != nullptr) graph_.optional_inputs.push_back(id);
      return graph_.values[id].initializer != nullptr;
    });
    return std::move(graph_);
  }

  Graph run(const Node& call, std::span<const ValueInfo> inputs) {
    const CallFrame frame{functions_.model().opsets};
    const Scope caller{frame};
    Call body(*call.function, {}, caller);
    for (const auto& [name, content] : call.attributes)
      body.frame.attributes.insert_or_assign(name, Bound{content, &caller});
    const auto own_values = [&](const std::vector<ValueId>& ids,
                                const std::vector<std::string>& names,
                                std::vector<ValueId>& listed) {
      std::vector<ValueId> own(ids.size(), omitted);
      for (std::size_t index = 0; index < ids.size(); ++index) {
        if (ids[index] != omitted)
          own[index] = listed.emplace_back(add_value(caller, names[index]));
      }
      return own;
    };
    Node inner = call;
    inner.inputs = own_values(call.inputs, call.function->inputs, graph_.main.inputs);
    inner.outputs = own_values(call.outputs, call.function->outputs, graph_.main.outputs);
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      if (inner.inputs[index] != omitted) declare(inner.inputs[index], inputs[index]);
    }
    add_call(body.scope, inner, graph_.main);
    return std::move(graph_);
  }

 private:
  ValueId add_value(const Scope& scope, std::string_view name) {
    graph_.values.push_back({.declared = {.name = scope.frame.prefix + std::string(name)}});
    is_awaited_.push_back(false);
    return graph_.values.size() - 1;
  }

  /// The innermost value of that name that is defined by now. Failing that, since nodes may come in
  /// any order, the innermost one that a later node defines.
  std::optional<ValueId> find(std::string_view name, const Scope& innermost) const {
    std::optional<ValueId> later;
    for (const Scope* scope = &innermost; scope != nullptr; scope = scope->outer) {
      const auto found = scope->names.find(name);
      if (found == scope->names.end()) continue;
      if (found->second == omitted || !is_awaited_[found->second]) return found->second;
      if (!later) later = found->second;
    }
    return later;
  }

  /// A value that is declared twice, as an input that is also an output, keeps the first type.
  void declare(ValueId id, const ValueInfo& info) {
    ValueInfo& declared = graph_.values[id].declared;
    if (declared.dtype || declared.kind != ValueKind::Tensor) return;
    std::string name = std::move(declared.name);
    declared = info;
    declared.name = std::move(name);
  }

  Subgraph block_of(const proto::Graph& graph, Scope scope) {
    Subgraph block;
    block.nodes.reserve(graph.nodes.size());
    scope.names.reserve(graph.inputs.size() + graph.initializers.size() + graph.nodes.size());
    for (const ValueInfo& input : graph.inputs) {
      block.inputs.push_back(add_value(scope, input.name));
      if (!scope.names.emplace(input.name, block.inputs.back()).second)
        malformed("two inputs are named {}", detail::quoted(input.name));
      declare(block.inputs.back(), input);
    }
    for (const auto& [name, constant] : graph.initializers) {
      const auto [entry, is_new] = scope.names.emplace(name, omitted);
      if (is_new) entry->second = add_value(scope, name);
      GraphValue& value = graph_.values[entry->second];
      if (value.initializer != nullptr) {
        if (are_equal(value.initializer->value(), constant.value())) continue;
        malformed("two initializers that differ are named {}", detail::quoted(name));
      }
      value.initializer = &constant;
      declare(entry->second, constant.info());
    }
    define_outputs(graph.nodes, scope);
    add_nodes(graph.nodes, scope, block);
    for (const ValueInfo& output : graph.outputs) {
      const ValueId id = find(output.name, scope).value_or(omitted);
      if (id == omitted) malformed("output {}: nothing produces it", detail::quoted(output.name));
      if (scope.names.contains(output.name)) declare(id, output);
      block.outputs.push_back(id);
    }
    for (const ValueInfo& info : graph.value_info) {
      const auto found = scope.names.find(info.name);
      if (found != scope.names.end()) declare(found->second, info);
    }
    return block;
  }

  /// `chosen` holds the caller's values for some of the names.
  void define_outputs(const std::vector<proto::Node>& nodes, Scope& scope,
                      const std::unordered_map<std::string_view, ValueId>& chosen = {}) {
    for (const proto::Node& node : nodes) {
      for (const std::string& name : node.outputs) {
        if (name.empty()) continue;
        const ValueId id = chosen.contains(name) ? chosen.at(name) : add_value(scope, name);
        is_awaited_[id] = true;
        if (scope.names.emplace(name, id).second) continue;
        malformed("{}: its output {} is already defined", graph_.describe(outline(node, scope)),
                  detail::quoted(name));
      }
    }
  }

  /// Without its values and attributes.
  Node outline(const proto::Node& source, const Scope& scope) const {
    Node node;
    const bool goes_by_output = source.name.empty() && !source.outputs.empty();
    node.name = scope.frame.prefix + (goes_by_output ? source.outputs[0] : source.name);
    node.op_type = source.op_type;
    node.domain = canonical_domain(source.domain);
    node.opset = functions_.opset_of(node.domain, scope.frame);
    return node;
  }

  void add_nodes(const std::vector<proto::Node>& nodes, const Scope& scope, Subgraph& block) {
    for (const proto::Node& source : nodes) {
      Node node = outline(source, scope);
      check_distinct(source.attributes, node);
      node.inputs.reserve(source.inputs.size());
      for (const std::string& name : source.inputs) {
        const std::optional<ValueId> id = name.empty() ? omitted : find(name, scope);
        if (!id)
          malformed("{}: nothing produces its input {}", graph_.describe(node),
                    detail::quoted(name));
        node.inputs.push_back(*id);
      }
      for (const std::string& name : source.outputs)
        node.outputs.push_back(name.empty() ? omitted : scope.names.at(name));
      const proto::Function* function = functions_.callee(source);
      if (function != nullptr) {
        check_counts(*function, node);
        check_spelling(*function, source, node);
      }
      if (function != nullptr && !shares_body(*function, source, scope, node)) {
        Call call(*function, source, scope);
        call.frame.prefix = prefix_for(node.name);
        add_call(call.scope, node, block);
      } else {
        add_attributes(source, scope, node);
        node.function = function;
        if (function != nullptr) graph_.shared_functions.insert(function);
        block.nodes.push_back(std::move(node));
      }
      for (const std::string& name : source.outputs) {
        if (!name.empty()) is_awaited_[scope.names.at(name)] = false;
      }
    }
  }

  void check_distinct(const std::vector<proto::Attribute>& attributes, const Node& node) const {
    std::vector<std::string_view> names(attributes.size());
    std::ranges::transform(attributes, names.begin(), &proto::Attribute::name);
    std::ranges::sort(names);
    const auto repeated = std::ranges::adjacent_find(names);
    if (repeated != names.end())
      malformed("{}: the attribute {} is given twice", graph_.describe(node),
                detail::quoted(*repeated));
  }

  void add_attributes(const proto::Node& source, const Scope& scope, Node& node) {
    for (const proto::Attribute& attribute : source.attributes) {
      const std::optional<Bound> bound = scope.bind(attribute);
      if (!bound) continue;
      node.attributes.emplace_back(attribute.name, bound->content);
      if (const auto* body = std::get_if<proto::Subgraph>(bound->content)) {
        const Scope& outer = *bound->scope;
        node.bodies.push_back(block_of(body->graph(), {outer.frame, &outer}));
        node.bodies.back().name = attribute.name;
        // Old writers list the initializers of a subgraph among its inputs.
        std::erase_if(node.bodies.back().inputs,
                      [&](ValueId id) { return graph_.values[id].initializer != nullptr; });
      }
    }
  }

  void check_counts(const proto::Function& function, const Node& call) const {
    if (call.inputs.size() > function.inputs.size() ||
        call.outputs.size() > function.outputs.size()) {
      malformed("{}: the function takes {} inputs and gives {} outputs at most",
                graph_.describe(call), function.inputs.size(), function.outputs.size());
    }
  }

  /// Exporters pass attributes that a function has no use for, so only a near miss is refused.
  void check_spelling(const proto::Function& function, const proto::Node& source,
                      const Node& call) const {
    std::set<std::string_view> missing;
    for (const proto::Attribute& declared : function.attributes) missing.insert(declared.name);
    std::vector<std::string_view> unknown;
    for (const proto::Attribute& given : source.attributes) {
      if (missing.erase(given.name) == 0) unknown.push_back(given.name);
    }
    for (const std::string_view name : unknown) {
      detail::check_stop();
      const auto meant = detail::nearest_names(name, {missing.begin(), missing.end()});
      if (!meant.empty())
        malformed("{}: the function has no attribute {}; did you mean {}?", graph_.describe(call),
                  detail::quoted(name), detail::quoted(meant[0]));
    }
  }

  /// A shared body could neither pack the weights that a call passes, nor see what the graphs that
  /// it passes read.
  bool shares_body(const proto::Function& function, const proto::Node& source, const Scope& scope,
                   const Node& call) const {
    const auto is_weight = [&](ValueId id) {
      const proto::Constant* constant = graph_.values[id].initializer;
      const std::optional<Type> type =
          constant != nullptr ? Type::of(constant->info()) : std::nullopt;
      if (!type || !type->shape) return false;
      const Size count = product(*type->shape);
      return !count.is_number() || count.number() > most_planned_elements;
    };
    const auto is_graph = [&](const proto::Attribute& attribute) {
      const std::optional<Bound> bound = scope.bind(attribute);
      return bound && std::holds_alternative<proto::Subgraph>(*bound->content);
    };
    return functions_.stays(function) && !call.outputs.empty() &&
           std::ranges::none_of(without_omitted(call.inputs), is_weight) &&
           std::ranges::none_of(source.attributes, is_graph);
  }

  void add_call(Scope& scope, const Node& call, Subgraph& block) {
    const proto::Function& function = *scope.frame.function;
    for (std::size_t index = 0; index < function.inputs.size(); ++index) {
      scope.names[function.inputs[index]] =
          index < call.inputs.size() ? call.inputs[index] : omitted;
    }
    std::unordered_map<std::string_view, ValueId> results;
    for (std::size_t index = 0; index < call.outputs.size(); ++index) {
      if (call.outputs[index] != omitted)
        results.emplace(function.outputs[index], call.outputs[index]);
    }
    define_outputs(function.nodes, scope, results);
    add_nodes(function.nodes, scope, block);

    // An input that is returned, or a value that is returned twice, needs a node to define the
    // output.
    for (std::size_t index = 0; index < call.outputs.size(); ++index) {
      const ValueId result = find(function.outputs[index], scope).value_or(omitted);
      if (call.outputs[index] == omitted) continue;
      if (call.outputs[index] == result) {
        // No node of the function defines it if it came in as an input.
        if (is_awaited_[result]) malformed("{}: it depends on a cycle", graph_.describe(call));
        continue;
      }
      if (result == omitted)
        malformed("{}: nothing produces its output {}", graph_.describe(call),
                  detail::quoted(function.outputs[index]));
      Node& identity =
          block.nodes.emplace_back(outline({"Identity", {}, {function.outputs[index]}}, scope));
      identity.opset = std::max<std::int64_t>(identity.opset, 1);
      identity.inputs = {result};
      identity.outputs = {call.outputs[index]};
    }
  }

  const Functions& functions_;
  Graph graph_;
  /// For each value, whether it is the output of a node that is still to be added.
  std::vector<bool> is_awaited_;
};

/// Builds each body once, so that a fault in one is found when the model is made.
void check_shared_bodies(const Graph& main) {
  std::set<const proto::Function*> seen = main.shared_functions;
  std::vector<const proto::Function*> pending(seen.begin(), seen.end());
  while (!pending.empty()) {
    Node call;
    call.function = pending.back();
    pending.pop_back();
    call.inputs.resize(call.function->inputs.size());
    const Graph body =
        detail::explained([&] { return "function " + detail::quoted(call.function->name); },
                          [&] { return graph_of_call(main, call, {}); });
    for (const proto::Function* callee : body.shared_functions) {
      if (seen.insert(callee).second) pending.push_back(callee);
    }
  }
}

}  // namespace

Graph inline_model(const proto::Model& model) {
  Graph graph = Inliner(std::make_shared<const Functions>(model)).run();
  order_nodes(graph);
  check_shared_bodies(graph);
  return graph;
}

Graph graph_of_call(const Graph& caller, const Node& call, std::span<const ValueInfo> inputs) {
  Graph graph = Inliner(caller.functions).run(call, inputs);
  order_nodes(graph);
  return graph;
}

}  // namespace tenon::onnx
