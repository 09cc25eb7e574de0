// Operators of your own.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tenon/capabilities/rule.hpp"
#include "tenon/onnx/node_info.hpp"

namespace tenon::onnx {

/// Its inputs and outputs are tensors of numbers.
struct CustomOperator {
  /// Not one of ONNX's, ONNX Runtime's or tenon's own.
  std::string domain;
  std::string op_type;
  /// What its first input may be. Another dtype takes a fallback copy to the narrowest of these
  /// that is of its kind and holds all its values. So do the other inputs of that dtype, and the
  /// outputs in the wider one are converted back.
  DTypeSet dtypes;
  /// The inputs are contiguous and read-only, and are valid until it returns. Many threads may call
  /// it at once.
  std::function<std::vector<Tensor>(const NodeInfo&, const std::vector<Tensor>&)> run;
  /// The dtype of each output, and its shape if that can be told. It is called while planning, and
  /// again with the shapes of a run. If not set, there is one output, like the first input.
  std::function<std::vector<ValueInfo>(const NodeInfo&)> infer = {};
  /// Whether the same inputs always give the same outputs, so that calls may be saved.
  bool is_deterministic = true;
};

/// For all the sessions that the process makes from now on. Throws if the name is taken.
void register_operator(CustomOperator definition);

}  // namespace tenon::onnx
