#include "onnx/passes/inline.hpp"

#include <algorithm>
#include <tuple>
#include <unordered_map>

#include "core/fail.hpp"

namespace tenon::onnx {
namespace {

using detail::fail;
using detail::malformed;
using Content = proto::Attribute::Content;

constexpr std::int64_t most_nodes = 10'000'000;

struct Scope;

/// The value of an attribute, and the scope whose names a graph in it reads.
struct Bound {
  const Content* content;
  const Scope* scope;
};

/// The main graph, or one call of a function.
struct Frame {
  const proto::Opsets& opsets;
  std::unordered_map<std::string_view, Bound> attributes = {};
  /// Begins the names of its nodes and values.
  std::string prefix = {};
};

struct Scope {
  const Frame& frame;
  const Scope* outer = nullptr;
  std::unordered_map<std::string_view, ValueId> names = {};

  std::optional<ValueId> find(std::string_view name) const {
    const auto found = names.find(name);
    if (found != names.end()) return found->second;
    return outer != nullptr ? outer->find(name) : std::nullopt;
  }

  /// Nothing for a reference to an attribute that the call does not have.
  std::optional<Bound> bind(const proto::Attribute& attribute) const {
    if (attribute.reference.empty()) return Bound{&attribute.content, this};
    const auto found = frame.attributes.find(attribute.reference);
    return found == frame.attributes.end() ? std::nullopt : std::optional(found->second);
  }
};

class Functions {
 public:
  explicit Functions(const std::vector<proto::Function>& functions) {
    for (const proto::Function& function : functions) {
      if (by_name_
              .try_emplace({canonical_domain(function.domain), function.name, function.overload},
                           &function)
              .second)
        continue;
      malformed("two functions are named {}", detail::quoted(function.name));
    }
  }

  /// Null unless the node calls a function.
  const proto::Function* callee(const proto::Node& node) const {
    const auto found = by_name_.find({canonical_domain(node.domain), node.op_type, node.overload});
    return found == by_name_.end() ? nullptr : found->second;
  }

  /// How many nodes these become. A few small functions can call each other into billions.
  std::int64_t expanded_count(const std::vector<proto::Node>& nodes, int depth = 0) {
    check_limits(0, depth);
    std::int64_t count = 0;
    for (const proto::Node& node : nodes) {
      const proto::Function* function = callee(node);
      count += 1 + (function != nullptr ? expanded_count(*function, depth) : 0);
      for (const proto::Attribute& attribute : node.attributes) {
        if (const auto* body = std::get_if<proto::Subgraph>(&attribute.content))
          count += expanded_count(body->graph().nodes, depth + 1);
      }
      check_limits(count, depth);
    }
    return count;
  }

  static void check_limits(std::int64_t count, int depth) {
    if (depth > greatest_depth)
      fail(ErrorCode::LimitExceeded, "subgraphs and functions nest deeper than {}", greatest_depth);
    if (count > most_nodes)
      fail(ErrorCode::LimitExceeded, "with its functions inlined, the model has over {} nodes",
           most_nodes);
  }

 private:
  std::int64_t expanded_count(const proto::Function& function, int depth) {
    const auto [entry, is_new] = counts_.try_emplace(&function);
    if (is_new) entry->second = expanded_count(function.nodes, depth + 1);
    if (!entry->second) malformed("the function {} calls itself", detail::quoted(function.name));
    return *entry->second;
  }

  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, const proto::Function*>
      by_name_;
  /// Not set while the function is being counted.
  std::map<const proto::Function*, std::optional<std::int64_t>> counts_;
};

class Inliner {
 public:
  explicit Inliner(const proto::Model& model) : model_(model), functions_(model.functions) {}

  Graph run() {
    functions_.expanded_count(model_.graph.nodes);
    const Frame frame{model_.opsets};
    graph_.main = block_of(model_.graph, {frame}, 0);
    std::erase_if(graph_.main.inputs, [&](ValueId id) {
      if (graph_.values[id].initializer != nullptr) graph_.optional_inputs.push_back(id);
      return graph_.values[id].initializer != nullptr;
    });
    return std::move(graph_);
  }

 private:
  ValueId add_value(const Scope& scope, std::string_view name) {
    graph_.values.push_back({.declared = {.name = scope.frame.prefix + std::string(name)}});
    return graph_.values.size() - 1;
  }

  /// A value that is declared twice, as an input that is also an output, keeps the first type.
  void declare(ValueId id, const ValueInfo& info) {
    ValueInfo& declared = graph_.values[id].declared;
    if (declared.dtype || declared.kind != ValueKind::Tensor) return;
    std::string name = std::move(declared.name);
    declared = info;
    declared.name = std::move(name);
  }

  Block block_of(const proto::Graph& graph, Scope scope, int depth) {
    Block block;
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
      if (value.initializer != nullptr)
        malformed("two initializers are named {}", detail::quoted(name));
      value.initializer = &constant;
      declare(entry->second, constant.info());
    }
    define_outputs(graph.nodes, scope);
    add_nodes(graph.nodes, scope, block, depth);
    for (const ValueInfo& output : graph.outputs) {
      const ValueId id = scope.find(output.name).value_or(omitted);
      if (id == omitted) malformed("output {}: nothing produces it", detail::quoted(output.name));
      if (scope.names.contains(output.name)) declare(id, output);
      block.outputs.push_back(id);
    }
    for (const ValueInfo& info : graph.value_info) {
      if (scope.names.contains(info.name)) declare(scope.names[info.name], info);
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
        if (scope.names.emplace(name, id).second) continue;
        malformed("{}: its output {} is already defined", describe(node, scope),
                  detail::quoted(name));
      }
    }
  }

  std::int64_t opset_of(std::string_view domain, const Frame& frame) const {
    for (const proto::Opsets* opsets : {&frame.opsets, &model_.opsets}) {
      for (const auto& [name, version] : *opsets) {
        if (canonical_domain(name) == domain) return version;
      }
    }
    return 0;
  }

  /// Without its values and attributes.
  Node outline(const proto::Node& source, const Scope& scope) const {
    Node node;
    const bool goes_by_output = source.name.empty() && !source.outputs.empty();
    node.name = scope.frame.prefix + (goes_by_output ? source.outputs[0] : source.name);
    node.op_type = source.op_type;
    node.domain = canonical_domain(source.domain);
    node.opset = opset_of(node.domain, scope.frame);
    return node;
  }

  std::string describe(const proto::Node& node, const Scope& scope) const {
    return graph_.describe(outline(node, scope));
  }

  void add_nodes(const std::vector<proto::Node>& nodes, const Scope& scope, Block& block,
                 int depth) {
    for (const proto::Node& source : nodes) {
      Functions::check_limits(++node_count_, depth);
      Node node = outline(source, scope);
      for (const std::string& name : source.inputs) {
        const std::optional<ValueId> id = name.empty() ? omitted : scope.find(name);
        if (!id)
          malformed("{}: nothing produces its input {}", graph_.describe(node),
                    detail::quoted(name));
        node.inputs.push_back(*id);
      }
      for (const std::string& name : source.outputs)
        node.outputs.push_back(name.empty() ? omitted : scope.names.at(name));
      if (const proto::Function* function = functions_.callee(source)) {
        add_call(*function, frame_of(*function, source, scope, node.name), node, block, depth + 1);
        continue;
      }
      add_attributes(source, scope, node, depth);
      block.nodes.push_back(std::move(node));
    }
  }

  void add_attributes(const proto::Node& source, const Scope& scope, Node& node, int depth) {
    for (const proto::Attribute& attribute : source.attributes) {
      const std::optional<Bound> bound = scope.bind(attribute);
      if (!bound) continue;
      node.attributes.emplace_back(attribute.name, bound->content);
      if (const auto* body = std::get_if<proto::Subgraph>(bound->content)) {
        const Scope& outer = bound->scope != nullptr ? *bound->scope : scope;
        node.bodies.push_back(block_of(body->graph(), {outer.frame, &outer}, depth + 1));
        node.bodies.back().name = attribute.name;
        // Old writers list the initializers of a subgraph among its inputs.
        std::erase_if(node.bodies.back().inputs,
                      [&](ValueId id) { return graph_.values[id].initializer != nullptr; });
      }
    }
  }

  static Frame frame_of(const proto::Function& function, const proto::Node& call,
                        const Scope& scope, const std::string& name) {
    Frame frame{.opsets = function.opsets, .prefix = name + "/"};
    for (const proto::Attribute& attribute : call.attributes) {
      if (const std::optional<Bound> bound = scope.bind(attribute))
        frame.attributes.emplace(attribute.name, *bound);
    }
    for (const proto::Attribute& fallback : function.attributes) {
      if (!std::holds_alternative<std::monostate>(fallback.content))
        frame.attributes.emplace(fallback.name, Bound{&fallback.content, nullptr});
    }
    return frame;
  }

  void add_call(const proto::Function& function, const Frame& frame, const Node& call, Block& block,
                int depth) {
    if (call.inputs.size() > function.inputs.size() ||
        call.outputs.size() > function.outputs.size()) {
      malformed("{}: the function takes {} inputs and gives {} outputs at most",
                graph_.describe(call), function.inputs.size(), function.outputs.size());
    }
    Scope scope{frame};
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
    add_nodes(function.nodes, scope, block, depth);

    // An input that is returned, or a value that is returned twice, needs a node to define the
    // output.
    for (std::size_t index = 0; index < call.outputs.size(); ++index) {
      const ValueId result = scope.find(function.outputs[index]).value_or(omitted);
      if (call.outputs[index] == omitted || call.outputs[index] == result) continue;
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

  const proto::Model& model_;
  Functions functions_;
  Graph graph_;
  std::int64_t node_count_ = 0;
};

}  // namespace

Graph inline_model(const proto::Model& model) {
  return Inliner(model).run();
}

}  // namespace tenon::onnx
