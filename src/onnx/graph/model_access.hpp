// What the library, but not its users, may do with a Model.
#pragma once

#include <functional>
#include <set>

#include "tenon/onnx/model.hpp"

namespace tenon::onnx {

using ConstantSet = std::set<proto::Constant*, std::less<>>;

struct ModelAccess {
  static const Graph& graph(const Model& model) { return *model.graph_; }
  /// Reads any lazy weights, so that the model and its copies no longer need their files.
  static void detach_from_files(const Model& model);
  /// The constants that nothing sees but this copy of the model, so that its owner may empty them.
  /// Those of subgraphs and functions are never among them, since they may be shared.
  static ConstantSet private_constants(const Model& model);
};

}  // namespace tenon::onnx
