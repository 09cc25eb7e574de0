#include "onnx/session/value_names.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/fail.hpp"
#include "core/spelling.hpp"
#include "onnx/functions/functions.hpp"
#include "onnx/graph/proto_walk.hpp"

namespace tenon::onnx {
namespace {

using Names = std::vector<std::string_view>;

/// Empty if there are none.
std::string suggestion(const Names& meant) {
  std::vector<std::string> quoted;
  for (const std::string_view name : meant) quoted.push_back(detail::quoted(name));
  return meant.empty() ? "" : fmt::format("; did you mean {}?", fmt::join(quoted, " or "));
}

bool defines(const Graph& graph, const Subgraph& block, const std::string& name) {
  const auto has_name = [&](ValueId id) { return id != omitted && graph.name_of(id) == name; };
  return std::ranges::any_of(block.inputs, has_name) ||
         std::ranges::any_of(block.nodes, [&](const Node& node) {
           return std::ranges::any_of(node.outputs, has_name) ||
                  std::ranges::any_of(node.bodies, [&](const Subgraph& body) {
                    return defines(graph, body, name);
                  });
         });
}

bool defines(const proto::Function& function, const std::string& name) {
  bool is_found = false;
  for_each_node(function, [&](const proto::Node& node) {
    is_found |= std::ranges::count(node.outputs, name) != 0;
  });
  return is_found;
}

/// What a value of that name is called in the first few calls that are inlined.
Names names_in_calls(const std::string& name, const Names& known) {
  constexpr std::size_t most = 4;
  const std::string ending = "/" + name;
  Names found;
  for (const std::string_view each : known) {
    if (each.ends_with(ending) && found.size() < most) found.push_back(each);
  }
  return found;
}

std::string reason_for_missing(const Graph& graph, const std::string& name, const Names& known) {
  for (const Node& node : graph.main.nodes) {
    for (const Subgraph& body : node.bodies) {
      if (!defines(graph, body, name)) continue;
      return fmt::format(
          "it lies inside the {} of {}, which may run many times or never; ask for an output of "
          "that node",
          detail::escaped(body.name), graph.describe(node));
    }
  }
  for (const proto::Function& function : graph.functions->model().functions) {
    if (!defines(function, name)) continue;
    const Names meant = names_in_calls(name, known);
    return fmt::format("it lies inside the function {}{}", detail::quoted(function.name),
                       meant.empty() ? "; ask for an output of a call" : suggestion(meant));
  }
  for (const Node& node : graph.main.nodes) {
    if (node.name != name) continue;
    Names outputs;
    for (const ValueId id : without_omitted(node.outputs)) outputs.push_back(graph.name_of(id));
    return "that is the name of a node" + suggestion(outputs);
  }
  return "the model has no such value" + suggestion(detail::nearest_names(name, known));
}

}  // namespace

std::vector<ValueId> main_values(const Graph& graph) {
  std::vector<ValueId> ids = graph.main.inputs;
  std::unordered_set<const proto::Constant*> initializers;
  for (const proto::Initializer& initializer : graph.functions->model().graph.initializers)
    initializers.insert(&initializer.constant);
  for (ValueId id = 0; id < graph.values.size(); ++id) {
    if (initializers.contains(graph.values[id].initializer)) ids.push_back(id);
  }
  for (const Node& node : graph.main.nodes)
    std::ranges::copy(without_omitted(node.outputs), std::back_inserter(ids));
  return ids;
}

std::vector<ValueId> further_outputs(const Graph& graph, const std::vector<std::string>& names) {
  std::unordered_map<std::string_view, ValueId> by_name;
  Names known;
  for (const ValueId id : main_values(graph))
    by_name.emplace(known.emplace_back(graph.name_of(id)), id);
  std::unordered_set<std::string_view> given;
  for (const ValueId id : graph.main.outputs) given.insert(graph.name_of(id));
  std::vector<ValueId> ids;
  for (const std::string& name : names) {
    if (!by_name.contains(name))
      detail::reject("value {}: {}", detail::quoted(name), reason_for_missing(graph, name, known));
    if (given.insert(name).second) ids.push_back(by_name.at(name));
  }
  return ids;
}

std::string advice_on_output(const std::string& name, const std::vector<std::string>& values) {
  if (std::ranges::count(values, name) != 0)
    return "; the graph has a value of that name, so add it to `values` in the session's options";
  return suggestion(detail::nearest_names(name, {values.begin(), values.end()}));
}

}  // namespace tenon::onnx
