#include "onnx/functions/functions.hpp"

#include "core/fail.hpp"
#include "core/memory/budget.hpp"
#include "core/parallel/stop.hpp"
#include "onnx/functions/order.hpp"
#include "onnx/graph/proto_walk.hpp"

namespace tenon::onnx {
namespace {

using detail::fail;
using detail::malformed;

/// About what a node costs without its names. A larger node counts as several.
constexpr std::size_t node_bytes = 1024;
constexpr std::size_t entry_bytes = 32;

std::size_t expanded_bytes(const proto::Node& node) {
  std::size_t bytes = node.name.size() + node.op_type.size() + node.domain.size() +
                      node.overload.size() + (node.attributes.size() * entry_bytes);
  for (const auto* names : {&node.inputs, &node.outputs}) {
    for (const std::string& name : *names) bytes += entry_bytes + name.size();
  }
  return bytes;
}

/// Walks a model as inlining does, but builds nothing, since a few small functions can call each
/// other into billions of nodes.
class Census {
 public:
  explicit Census(const Functions& functions) : functions_(functions) {}

  void visit(const std::vector<proto::Node>& nodes, const Scope& scope, int depth) {
    detail::check_depth("subgraphs and functions", depth);
    detail::check_stop();
    for (const proto::Node& node : nodes) {
      count(1, expanded_bytes(node) / node_bytes);
      if (const proto::Function* function = functions_.callee(node)) {
        visit_call(Call(*function, node, scope), depth + 1);
      } else {
        visit_subgraphs(node, scope, depth + 1);
      }
    }
  }

 private:
  void visit_call(const Call& call, int depth) {
    const proto::Function& function = *call.frame.function;
    ++open_calls_;
    count(0, (function.inputs.size() + function.attributes.size()) * entry_bytes / node_bytes);
    visit(function.nodes, call.scope, depth);
    --open_calls_;
  }

  void visit_subgraphs(const proto::Node& node, const Scope& scope, int depth) {
    for (const proto::Attribute& attribute : node.attributes) {
      const std::optional<Bound> bound = scope.bind(attribute);
      const auto* body = bound ? std::get_if<proto::Subgraph>(bound->content) : nullptr;
      if (body == nullptr) continue;
      const proto::Graph& graph = body->graph();
      count(0, 1 + graph.inputs.size() + graph.initializers.size() + graph.outputs.size());
      visit(graph.nodes, *bound->scope, depth);
    }
  }

  /// `bulk` stands for names and declarations, which outside every call are no larger than the
  /// file.
  void count(std::size_t nodes, std::size_t bulk) {
    const std::size_t added = nodes + (open_calls_ > 0 ? bulk : 0);
    nodes_ += added;
    if (nodes_ > detail::limits().nodes) {
      fail(ErrorCode::LimitExceeded, "{} over {} nodes",
           open_calls_ > 0 ? "its functions expand to" : "it has", detail::limits().nodes);
    }
    room_.add(added * node_bytes);
  }

  const Functions& functions_;
  int open_calls_ = 0;
  std::size_t nodes_ = 0;
  /// For the graph that is to be built.
  detail::Charge room_;
};

/// What a function holds. In the end, that includes all that it calls.
struct Contents {
  /// With repeats.
  std::vector<std::size_t> callees;
  bool has_wire = false;
  bool is_standard = true;
};

CallGraph call_graph_of(const Functions& functions) {
  const proto::Model& model = functions.model();
  if (model.functions.empty()) return {};
  CallGraph calls;
  calls.entries.resize(model.functions.size());
  const auto note = [&](const proto::Node& node, Contents& contents) {
    if (const proto::Function* function = functions.callee(node)) {
      contents.callees.push_back(function - model.functions.data());
    } else {
      contents.has_wire |= node.domain == wire_domain;
      contents.is_standard &= is_standard(node.domain);
    }
  };
  std::vector<Contents> all(calls.entries.size());
  std::vector<Edge> edges;
  for (std::size_t caller = 0; caller < all.size(); ++caller) {
    for_each_node(model.functions[caller],
                  [&](const proto::Node& node) { note(node, all[caller]); });
    for (const std::size_t called : all[caller].callees) edges.push_back({called, caller});
  }
  calls.leaves_first = topological_order(all.size(), std::move(edges));
  for (const std::size_t caller : calls.leaves_first) {
    for (const std::size_t called : all[caller].callees) {
      all[caller].has_wire |= all[called].has_wire;
      all[caller].is_standard &= all[called].is_standard;
    }
  }

  Contents main;
  for (const proto::Node& outer : model.graph.nodes)
    for_each_node(outer, [&](const proto::Node& node) { note(node, main); });
  for (const std::size_t called : main.callees) ++calls.entries[called].call_sites;
  for (const std::size_t caller : std::views::reverse(calls.leaves_first)) {
    CallGraph::Entry& entry = calls.entries[caller];
    entry.stays = !all[caller].has_wire && !all[caller].is_standard && entry.call_sites != 1;
    if (!entry.stays && entry.call_sites == 0) continue;
    for (const std::size_t called : all[caller].callees) ++calls.entries[called].call_sites;
  }
  return calls;
}

}  // namespace

std::optional<Bound> Scope::bind(const proto::Attribute& attribute) const {
  if (attribute.reference.empty()) return Bound{&attribute.content, this};
  const auto found = frame.attributes.find(attribute.reference);
  return found == frame.attributes.end() ? std::nullopt : std::optional(found->second);
}

Call::Call(const proto::Function& function, const proto::Node& node, const Scope& caller)
    : frame{.opsets = function.opsets, .function = &function, .caller = &caller.frame} {
  for (const CallFrame* open = frame.caller; open != nullptr; open = open->caller) {
    if (open->function == &function)
      malformed("the function {} calls itself", detail::quoted(function.name));
  }
  for (const proto::Attribute& attribute : node.attributes) {
    if (const std::optional<Bound> bound = caller.bind(attribute))
      frame.attributes.emplace(attribute.name, *bound);
  }
  for (const proto::Attribute& fallback : function.attributes) {
    if (!std::holds_alternative<std::monostate>(fallback.content))
      frame.attributes.emplace(fallback.name, Bound{&fallback.content, &scope});
  }
}

std::string prefix_for(const std::string& call) {
  // Deep calls would otherwise repeat long names in every node.
  constexpr std::size_t longest = 256;
  if (call.size() <= longest) return call + "/";
  const std::size_t cut = call.find('/', call.size() - longest);
  return "..." + call.substr(std::min(cut, call.size())) + "/";
}

std::optional<std::int64_t> find_opset(const proto::Opsets& opsets, std::string_view domain) {
  auto found = opsets.find(std::string(canonical_domain(domain)));
  if (found == opsets.end() && canonical_domain(domain).empty()) found = opsets.find("ai.onnx");
  return found == opsets.end() ? std::nullopt : std::optional(found->second);
}

Functions::Functions(const proto::Model& model) : model_(model) {
  for (const proto::Function& function : model.functions) {
    const std::string_view domain = canonical_domain(function.domain);
    if (!by_name_.try_emplace({domain, function.name, function.overload}, &function).second)
      malformed("two functions are named {}", detail::quoted(function.name));
  }
  const CallFrame main{model.opsets};
  Census(*this).visit(model.graph.nodes, {main}, 0);
  calls_ = call_graph_of(*this);
}

void Functions::check_the_rest() const {
  if (calls_.leaves_first.size() < calls_.entries.size()) {
    malformed("the function {} leads to one that calls itself",
              detail::quoted(model_.functions[first_left_out(calls_.leaves_first)].name));
  }
  Census census(*this);
  for (std::size_t index = 0; index < calls_.entries.size(); ++index) {
    if (!calls_.entries[index].stays || calls_.entries[index].call_sites != 0) continue;
    const CallFrame frame{model_.functions[index].opsets};
    census.visit(model_.functions[index].nodes, {frame}, 0);
  }
}

std::int64_t Functions::opset_of(std::string_view domain, const CallFrame& frame) const {
  if (const std::optional<std::int64_t> own = find_opset(frame.opsets, domain)) return *own;
  // ONNX Runtime's tools may leave out the import of its domain, which has only one version.
  return find_opset(model_.opsets, domain).value_or(domain == "com.microsoft" ? 1 : 0);
}

const proto::Function* Functions::callee(const proto::Node& node) const {
  const auto found = by_name_.find({canonical_domain(node.domain), node.op_type, node.overload});
  return found == by_name_.end() ? nullptr : found->second;
}

}  // namespace tenon::onnx
