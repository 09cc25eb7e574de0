// Visiting what is nested in the plain structs, and finding names that they do not use.
#pragma once

#include <unordered_map>

#include "core/function_ref.hpp"
#include "tenon/onnx/proto.hpp"

namespace tenon::onnx {

using GraphVisitor = detail::FunctionRef<void(const proto::Graph&)>;
using NodeVisitor = detail::FunctionRef<void(const proto::Node&)>;

/// The graphs that the attributes hold themselves.
void for_each_graph(const std::vector<proto::Attribute>& attributes, GraphVisitor visit);
/// The node, and those of its graphs at any depth.
void for_each_node(const proto::Node& node, NodeVisitor visit);
/// Those of the defaults of its attributes too.
void for_each_node(const proto::Function& function, NodeVisitor visit);

class NameSource {
 public:
  /// These take the names of all the values inside, at any depth.
  void avoid(const proto::Graph& graph);
  void avoid(const proto::Function& function);
  void avoid(const std::string& name) { copies_.emplace(name, 0); }

  /// `wish` if that is free, and else with a number after it.
  std::string fresh(const std::string& wish);

 private:
  void avoid(const std::vector<proto::Node>& nodes);

  /// For each name that is taken, the last number that was put after it.
  std::unordered_map<std::string, std::size_t> copies_;
};

}  // namespace tenon::onnx
