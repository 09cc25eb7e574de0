#include "onnx/passes/functions.hpp"

#include "core/fail.hpp"

namespace tenon::onnx {
namespace {

using detail::fail;
using detail::malformed;

constexpr std::size_t most_inlined_nodes = 2'000'000;
/// About what a node costs without its names. A larger node counts as several.
constexpr std::size_t node_bytes = 1024;
constexpr std::size_t entry_bytes = 32;

std::size_t bytes_of(const proto::Node& node) {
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
    if (depth > greatest_depth)
      fail(ErrorCode::LimitExceeded, "subgraphs and functions nest deeper than {}", greatest_depth);
    for (const proto::Node& node : nodes) {
      count(1 + (bytes_of(node) / node_bytes));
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
    count((function.inputs.size() + function.attributes.size()) * entry_bytes / node_bytes);
    visit(function.nodes, call.scope, depth);
    --open_calls_;
  }

  void visit_subgraphs(const proto::Node& node, const Scope& scope, int depth) {
    for (const proto::Attribute& attribute : node.attributes) {
      const std::optional<Bound> bound = scope.bind(attribute);
      const auto* body = bound ? std::get_if<proto::Subgraph>(bound->content) : nullptr;
      if (body == nullptr) continue;
      const proto::Graph& graph = body->graph();
      count(1 + graph.inputs.size() + graph.initializers.size() + graph.outputs.size());
      visit(graph.nodes, *bound->scope, depth);
    }
  }

  /// What lies outside every call is no larger than the file.
  void count(std::size_t nodes) {
    if (open_calls_ > 0) inlined_ += nodes;
    if (inlined_ <= most_inlined_nodes) return;
    fail(ErrorCode::LimitExceeded, "its functions expand to over {} nodes", most_inlined_nodes);
  }

  const Functions& functions_;
  int open_calls_ = 0;
  std::size_t inlined_ = 0;
};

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

Functions::Functions(const proto::Model& model) {
  for (const proto::Function& function : model.functions) {
    const std::string_view domain = canonical_domain(function.domain);
    if (!by_name_.try_emplace({domain, function.name, function.overload}, &function).second)
      malformed("two functions are named {}", detail::quoted(function.name));
  }
  const CallFrame main{model.opsets};
  Census(*this).visit(model.graph.nodes, {main}, 0);
}

const proto::Function* Functions::callee(const proto::Node& node) const {
  const auto found = by_name_.find({canonical_domain(node.domain), node.op_type, node.overload});
  return found == by_name_.end() ? nullptr : found->second;
}

}  // namespace tenon::onnx
