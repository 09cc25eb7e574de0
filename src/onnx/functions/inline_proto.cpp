// Inlining on the plain structs, so that the result can be saved.
#include <algorithm>
#include <deque>
#include <unordered_set>

#include "core/fail.hpp"
#include "onnx/functions/functions.hpp"
#include "onnx/graph/proto_walk.hpp"
#include "tenon/onnx/inlining.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;
using Content = proto::Attribute::Content;

/// An attribute that a function has gained. Its callers pass it whatever they pass as `original`.
struct Alias {
  std::string original;
  std::string name;
};
using Aliases = std::map<const proto::Function*, std::vector<Alias>>;

/// Where the nodes of a graph or a function go.
struct Target {
  std::vector<proto::Node>& nodes;
  std::vector<ValueInfo>& value_info;
};

bool has_default(const proto::Attribute& attribute) {
  return !std::holds_alternative<std::monostate>(attribute.content);
}

/// Rewrites one host: the main graph, or a function that stays. The host's own names are kept.
class Expansion {
 public:
  Expansion(const Functions& functions, proto::Opsets& opsets, Aliases& aliases)
      : functions_(functions), opsets_(opsets), aliases_(aliases) {}

  proto::Graph rewritten(const proto::Graph& main) {
    source_.avoid(main);
    const CallFrame frame{functions_.model().opsets};
    return graph_in(main, {frame});
  }

  void rewrite(const proto::Function& function, proto::Function& result) {
    source_.avoid(function);
    note_declared(function.value_info);
    host_ = &function;
    CallFrame frame{.opsets = function.opsets, .function = &function};
    for (const proto::Attribute& own : function.attributes) attribute_names_.avoid(own.name);
    for_each_node(function, [&](const proto::Node& node) {
      for (const proto::Attribute& attribute : node.attributes) {
        if (attribute.reference.empty() || frame.attributes.contains(attribute.reference)) continue;
        attribute_names_.avoid(attribute.reference);
        frame.attributes.emplace(attribute.reference, stand_in_for(attribute.reference));
      }
    });
    result.attributes = attributes_in(function.attributes, {frame});
    result.nodes.clear();
    add_nodes(function.nodes, {frame}, {result.nodes, result.value_info});
    result.attributes.insert(result.attributes.end(), gained_.begin(), gained_.end());
  }

 private:
  static bool is_in_host(const Scope& scope) { return scope.frame.caller == nullptr; }

  void give(std::string_view name, std::string new_name, Scope& scope) {
    scope.names.emplace(name, names_.size());
    names_.push_back(std::move(new_name));
  }

  void define(const std::string& name, Scope& scope) {
    if (!is_in_host(scope) && !name.empty() && !scope.names.contains(name))
      give(name, source_.fresh(scope.frame.prefix + name), scope);
  }

  void define_outputs(const std::vector<proto::Node>& nodes, Scope& scope) {
    for (const proto::Node& node : nodes) {
      for (const std::string& name : node.outputs) define(name, scope);
    }
  }

  std::string renamed(const std::string& name, const Scope& innermost) const {
    if (is_in_host(innermost) || name.empty()) return name;
    for (const Scope* scope = &innermost; scope != nullptr; scope = scope->outer) {
      const auto found = scope->names.find(name);
      if (found != scope->names.end()) return names_[found->second];
    }
    malformed("function {}: nothing produces {}", detail::quoted(innermost.frame.function->name),
              detail::quoted(name));
  }

  void note_declared(const std::vector<ValueInfo>& values) {
    for (const ValueInfo& value : values) declared_.insert(value.name);
  }

  proto::Graph graph_in(const proto::Graph& original, const Scope& outer) {
    Scope scope{outer.frame, &outer};
    for (const ValueInfo& input : original.inputs) define(input.name, scope);
    for (const proto::Initializer& initializer : original.initializers)
      define(initializer.name, scope);
    define_outputs(original.nodes, scope);
    proto::Graph result{original.inputs,       original.outputs,    {},
                        original.initializers, original.value_info, original.name,
                        original.other_fields};
    std::erase_if(result.value_info, [&](const ValueInfo& value) {
      return !is_in_host(scope) && !scope.names.contains(value.name);
    });
    for (auto* values : {&result.inputs, &result.outputs, &result.value_info}) {
      for (ValueInfo& value : *values) value.name = renamed(value.name, scope);
      note_declared(*values);
    }
    for (proto::Initializer& initializer : result.initializers)
      initializer.name = renamed(initializer.name, scope);
    add_nodes(original.nodes, scope, {result.nodes, result.value_info});
    return result;
  }

  /// What an attribute of the host is bound to, since its value is not known until a call.
  Bound stand_in_for(const std::string& name) {
    const Content* stand_in = &stand_ins_.emplace_back();
    references_.emplace(stand_in, name);
    return {stand_in, nullptr};
  }

  std::vector<proto::Attribute> attributes_in(const std::vector<proto::Attribute>& attributes,
                                              const Scope& scope) {
    std::vector<proto::Attribute> results;
    for (const proto::Attribute& attribute : attributes) {
      const std::optional<Bound> bound = scope.bind(attribute);
      if (!bound) continue;
      if (references_.contains(bound->content)) {
        results.push_back({attribute.name, attribute.content, references_.at(bound->content)});
        continue;
      }
      Content& content = results.emplace_back(attribute.name, *bound->content).content;
      if (auto* one = std::get_if<proto::Subgraph>(&content))
        *one = graph_in(one->graph(), *bound->scope);
      if (auto* list = std::get_if<std::vector<proto::Subgraph>>(&content)) {
        for (proto::Subgraph& each : *list) each = graph_in(each.graph(), *bound->scope);
      }
    }
    return results;
  }

  void add_nodes(const std::vector<proto::Node>& nodes, const Scope& scope, const Target& target) {
    for (const proto::Node& source : nodes) {
      proto::Node node = source;
      for (auto* names : {&node.inputs, &node.outputs}) {
        for (std::string& name : *names) name = renamed(name, scope);
      }
      if (!node.name.empty()) node.name = scope.frame.prefix + node.name;
      const proto::Function* function = functions_.callee(source);
      if (function != nullptr && !functions_.stays(*function)) {
        Call call(*function, source, scope);
        add_call(call, node, target);
        continue;
      }
      node.attributes = attributes_in(source.attributes, scope);
      if (function != nullptr) pass_aliases(aliases_[function], node);
      if (!is_in_host(scope)) import_domain(node, scope.frame, function != nullptr);
      target.nodes.push_back(std::move(node));
    }
  }

  static void pass_aliases(const std::vector<Alias>& aliases, proto::Node& call) {
    for (const auto& [original, name] : aliases) {
      const auto found = std::ranges::find(call.attributes, original, &proto::Attribute::name);
      if (found != call.attributes.end())
        call.attributes.push_back({name, found->content, found->reference});
    }
  }

  /// Makes the host import the node's domain, or checks the version that it does import.
  void import_domain(const proto::Node& node, const CallFrame& frame, bool takes_any_version) {
    const std::int64_t own = functions_.opset_of(node.domain, frame);
    const std::optional<std::int64_t> hosts = find_opset(opsets_, node.domain);
    if (!hosts) opsets_.emplace(canonical_domain(node.domain), std::max<std::int64_t>(own, 1));
    if (!hosts || takes_any_version || means_the_same(node, own, *hosts)) return;
    detail::fail(
        ErrorCode::Unsupported,
        "function {}: its {} is of opset {}, and may mean another thing in its caller's {}",
        detail::quoted(frame.function->name), detail::escaped(node.op_type), own, *hosts);
  }

  /// Where the host passes on an attribute that it may lack, the callee's default must still hold.
  void keep_defaults(CallFrame& frame) {
    for (const proto::Attribute& fallback : frame.function->attributes) {
      if (!has_default(fallback)) continue;
      Bound& bound = frame.attributes.at(fallback.name);
      if (!references_.contains(bound.content)) continue;
      const std::string original = references_.at(bound.content);
      const auto always_has = [&](const proto::Attribute& own) {
        return own.name == original && has_default(own);
      };
      if (std::ranges::any_of(host_->attributes, always_has) ||
          std::ranges::any_of(gained_, always_has))
        continue;
      const std::string name = attribute_names_.fresh(original);
      gained_.push_back({name, fallback.content});
      aliases_[host_].push_back({original, name});
      bound = stand_in_for(name);
    }
  }

  /// `node` has the host's names already.
  void add_call(Call& call, const proto::Node& node, const Target& target) {
    const proto::Function& function = *call.frame.function;
    if (node.inputs.size() > function.inputs.size() ||
        node.outputs.size() > function.outputs.size()) {
      malformed("the function {} takes {} inputs and gives {} outputs at most",
                detail::quoted(function.name), function.inputs.size(), function.outputs.size());
    }
    const std::string own_name =
        node.name.empty() ? call.frame.caller->prefix + function.name : node.name;
    call.frame.prefix = prefix_for(call_names_.fresh(own_name));
    keep_defaults(call.frame);
    Scope& scope = call.scope;
    for (std::size_t index = 0; index < function.inputs.size(); ++index)
      give(function.inputs[index], index < node.inputs.size() ? node.inputs[index] : "", scope);
    const std::size_t first_own = names_.size();
    std::unordered_set<std::string_view> produced;
    for (const proto::Node& inner : function.nodes)
      produced.insert(inner.outputs.begin(), inner.outputs.end());
    for (std::size_t index = 0; index < node.outputs.size(); ++index) {
      if (!node.outputs[index].empty() && produced.contains(function.outputs[index]))
        give(function.outputs[index], node.outputs[index], scope);
    }
    define_outputs(function.nodes, scope);
    for (ValueInfo value : function.value_info) {
      const auto found = scope.names.find(value.name);
      if (found == scope.names.end() || found->second < first_own) continue;
      value.name = names_[found->second];
      if (declared_.insert(value.name).second) target.value_info.push_back(std::move(value));
    }
    add_nodes(function.nodes, scope, target);

    // An input that is returned, or a value that is returned twice, needs a node to define the
    // output.
    for (std::size_t index = 0; index < node.outputs.size(); ++index) {
      const std::string& output = node.outputs[index];
      if (output.empty() || renamed(function.outputs[index], scope) == output) continue;
      target.nodes.push_back({"Identity", {renamed(function.outputs[index], scope)}, {output}});
      import_domain(target.nodes.back(), call.frame, true);
    }
  }

  const Functions& functions_;
  proto::Opsets& opsets_;
  Aliases& aliases_;
  const proto::Function* host_ = nullptr;
  NameSource source_;
  NameSource call_names_;
  NameSource attribute_names_;
  /// The scopes hold positions in this.
  std::vector<std::string> names_;
  std::unordered_set<std::string> declared_;
  std::deque<Content> stand_ins_;
  std::map<const Content*, std::string> references_;
  std::vector<proto::Attribute> gained_;
};

}  // namespace

std::size_t inline_functions(proto::Model& model) {
  if (model.functions.empty()) return 0;
  const Functions functions(model);
  functions.check_the_rest();
  std::size_t replaced = 0;
  Aliases aliases;
  std::map<std::size_t, proto::Function> kept;
  for (const std::size_t index : functions.calls().leaves_first) {
    const CallGraph::Entry& entry = functions.calls().entries[index];
    if (!entry.stays) {
      replaced += entry.call_sites;
      continue;
    }
    proto::Function& result = kept[index] = model.functions[index];
    Expansion(functions, result.opsets, aliases).rewrite(model.functions[index], result);
  }
  proto::Opsets opsets = model.opsets;
  model.graph = Expansion(functions, opsets, aliases).rewritten(model.graph);
  model.opsets = std::move(opsets);
  model.functions.clear();
  for (auto& [index, function] : kept) model.functions.push_back(std::move(function));
  return replaced;
}

}  // namespace tenon::onnx
