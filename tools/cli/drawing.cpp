#include "drawing.hpp"

#include <map>
#include <set>

#include "text.hpp"

namespace tenon::cli {
namespace {

namespace proto = onnx::proto;

/// Outside text as a line of a label. A long one loses its beginning.
std::string line(std::string_view text) {
  constexpr std::size_t longest = 60;
  std::string plain = printable(text);
  if (plain.size() > longest) {
    std::size_t start = plain.size() - longest;
    while ((plain[start] & 0xc0) == 0x80) ++start;
    plain = "..." + plain.substr(start);
  }
  std::string escaped;
  for (const char each : plain) {
    if (each == '"' || each == '\\') escaped += '\\';
    escaped += each == '&' ? std::string("&amp;") : std::string(1, each);
  }
  return escaped;
}

class Drawing {
 public:
  explicit Drawing(const onnx::Report& report) {
    for (const onnx::NodeReport& node : report.nodes) reports_.emplace(node.name, &node);
  }

  std::string of(const proto::Graph& graph, const onnx::Report& report) {
    text_ =
        "digraph model {\n"
        "graph [fontname=Helvetica, fontsize=11, labelloc=t, ranksep=0.3, label=\"green: native    "
        "yellow: fallback copy    red: unsupported\"]\n"
        "node [fontname=Helvetica, fontsize=11, shape=box, style=\"filled,rounded\"]\n"
        "edge [fontname=Helvetica, fontsize=9, color=gray40, arrowsize=0.7]\n";
    Scope scope;
    for (const onnx::ValueInfo& input : report.inputs) scope.sources[input.name] = {add_end(input)};
    add_nodes(graph, scope);
    for (const onnx::ValueInfo& output : report.outputs)
      add_edge(scope.find(output.name), add_end(output));
    return text_ + edges_ + "}\n";
  }

 private:
  struct Source {
    int box;
    std::string type = {};
  };

  struct Scope {
    const Scope* outer = nullptr;
    std::map<std::string, Source> sources = {};

    const Source* find(const std::string& name) const {
      if (const auto found = sources.find(name); found != sources.end()) return &found->second;
      return outer == nullptr ? nullptr : outer->find(name);
    }
  };

  /// What the report says of a node, or of the worst in a call.
  const onnx::NodeReport* report_of(const proto::Node& node, const std::string& name) const {
    const onnx::NodeReport* worst = nullptr;
    const auto consider = [&](const onnx::NodeReport* other) {
      if (worst == nullptr || other->support < worst->support) worst = other;
    };
    for (auto [at, end] = reports_.equal_range(name); at != end; ++at) {
      const std::string& op = at->second->op;
      if (op == node.op_type || op == node.domain + "." + node.op_type) consider(at->second);
    }
    if (worst != nullptr) return worst;
    const std::string prefix = name + "/";
    for (auto at = reports_.lower_bound(prefix);
         at != reports_.end() && at->first.starts_with(prefix); ++at)
      consider(at->second);
    return worst;
  }

  int add_box(std::string_view label, std::string_view style) {
    text_ += fmt::format("n{} [label=\"{}\", {}]\n", boxes_, label, style);
    return boxes_++;
  }

  int add_end(const onnx::ValueInfo& value) {
    return add_box(line(value.name) + "\\n" + line(to_string(value)),
                   "shape=ellipse, fillcolor=white");
  }

  /// A weight has no source.
  void add_edge(const Source* source, int box) {
    if (source == nullptr) return;
    edges_ += fmt::format("n{} -> n{} [label=\" {}\"]\n", source->box, box, source->type);
  }

  int add_node(const proto::Node& node, Scope& scope) {
    const std::string& name =
        node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name;
    const onnx::NodeReport unreported;
    const onnx::NodeReport* found = report_of(node, name);
    const onnx::NodeReport& report = found != nullptr ? *found : unreported;
    constexpr std::array colours{"#f4a6a0", "#ffdf8a", "#b5e3c2"};
    std::string label = line(node.op_type) + "\\n" + line(name);
    if (report.support != Support::Native) label += "\\n" + line(report.reason);
    const int box = add_box(
        label, fmt::format("fillcolor=\"{}\"", colours[static_cast<std::size_t>(report.support)]));
    for (const std::string& output : node.outputs) {
      if (!output.empty()) scope.sources[output] = {box};
    }
    for (const onnx::ValueInfo& output : report.outputs) {
      const auto source = scope.sources.find(output.name);
      if (source != scope.sources.end() && source->second.box == box)
        source->second.type = line(to_string(output));
    }
    return box;
  }

  void add_subgraph(const std::string& name, const proto::Graph& graph, int owner,
                    const Scope& outer) {
    text_ += fmt::format("subgraph cluster{} {{\nlabel=\"{}\"\n", clusters_++, line(name));
    Scope scope{&outer};
    for (const onnx::ValueInfo& input : graph.inputs) scope.sources[input.name] = {add_end(input)};
    add_nodes(graph, scope);
    text_ += "}\n";
    for (const onnx::ValueInfo& output : graph.outputs) add_edge(scope.find(output.name), owner);
  }

  /// A file may have its nodes in any order, so all the boxes come before the edges.
  void add_nodes(const proto::Graph& graph, Scope& scope) {
    std::vector<std::pair<const proto::Node*, int>> drawn;
    for (const proto::Node& node : graph.nodes) {
      if (node.op_type != "Constant") drawn.emplace_back(&node, add_node(node, scope));
    }
    for (const auto& [node, box] : drawn) {
      for (const std::string& input : std::set(node->inputs.begin(), node->inputs.end()))
        add_edge(scope.find(input), box);
      for (const proto::Attribute& attribute : node->attributes) {
        if (const auto* body = std::get_if<proto::Subgraph>(&attribute.content))
          add_subgraph(attribute.name, body->graph(), box, scope);
      }
    }
  }

  std::multimap<std::string_view, const onnx::NodeReport*> reports_;
  std::string text_;
  /// They come last, since an edge inside a cluster would draw both its ends into it.
  std::string edges_;
  int boxes_ = 0;
  int clusters_ = 0;
};

}  // namespace

std::string drawing(const onnx::Model& model, const onnx::Report& report) {
  return Drawing(report).of(model.definition().graph, report);
}

}  // namespace tenon::cli
