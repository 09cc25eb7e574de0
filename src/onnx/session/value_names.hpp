// Finding the values of a graph by the names that a user gives.
#pragma once

#include "onnx/graph/graph.hpp"

namespace tenon::onnx {

/// The inputs, initializers and results of the main graph, with those of the functions that are
/// inlined in it.
std::vector<ValueId> main_values(const Graph& graph);

/// Those of these names, without repeats and without the graph's outputs. Throws for a name that
/// none has, and says where it lies or what may be meant.
std::vector<ValueId> further_outputs(const Graph& graph, const std::vector<std::string>& names);

/// What to add to the error for a name that is no output. It may be empty.
std::string advice_on_output(const std::string& name, const std::vector<std::string>& values);

}  // namespace tenon::onnx
