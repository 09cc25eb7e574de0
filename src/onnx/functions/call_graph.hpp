// Which of a model's functions are inlined, and which stay.
#pragma once

#include <vector>

#include "core/function_ref.hpp"
#include "tenon/onnx/proto.hpp"

namespace tenon::onnx {

struct CallGraph {
  struct Entry {
    /// In the main graph, and in the functions that are called or stay.
    std::size_t call_sites = 0;
    bool stays = true;
  };

  CallGraph() = default;
  /// `callee` gives null for a node that calls no function.
  CallGraph(const proto::Model& model,
            detail::FunctionRef<const proto::Function*(const proto::Node&)> callee);

  /// For each function of the model.
  std::vector<Entry> entries;
  /// Their positions, each after its callees. Those that lead to recursion are left out.
  std::vector<std::size_t> leaves_first;
};

}  // namespace tenon::onnx
