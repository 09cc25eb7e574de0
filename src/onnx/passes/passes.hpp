// The passes over a plan, besides fusion.
#pragma once

#include "onnx/plan/plan.hpp"

namespace tenon::onnx {

/// Replaces the nodes that have a backend with as few subgraphs as can run without a cycle, and
/// lists those in the report. No node may be dead.
void collapse_subgraphs(const Graph& graph, Plan& plan);

/// Where two values are certainly the same, has nodes read the first: past nodes that change
/// nothing, and for equal small constants and nodes. `prune_dead_nodes` drops what that leaves.
void merge_equal_values(Plan& plan);

/// Drops the nodes that no output depends on.
void prune_dead_nodes(Plan& plan);

/// Marks the nodes whose inputs are all constant, to be run once when the session is made.
void mark_constant_nodes(Plan& plan);

/// Gives a constant shape to each Reshape of the main graph that works out the sizes which it
/// keeps. Constant nodes must be marked. Says whether it changed anything; it leaves nodes to be
/// pruned.
bool fold_reshapes(const Graph& graph, Plan& plan);

/// Keeps the values between the nodes of an f16 model in f32, where they do not overflow. Weights,
/// caches, and the inputs and outputs of graphs stay narrow, and a Cast still rounds. Constant
/// nodes must be marked. Says whether it changed anything; it leaves Casts to be merged and pruned.
bool widen_halves(const Graph& graph, Plan& plan);

/// Where only some rows of a product's result are read, through nodes that work row by row, picks
/// those rows before the product. Constant nodes must be marked.
void push_slices_back(const Graph& graph, Plan& plan);

/// Has the heavy products of f32 round their operands, and lists their steps in the report. Nodes
/// must be fused.
void lower_precision(const Graph& graph, Plan& plan, Precision precision);

/// Gives the nodes of the main graph their `row_role`, if it may have attention.
void assign_row_roles(Plan& plan);

}  // namespace tenon::onnx
