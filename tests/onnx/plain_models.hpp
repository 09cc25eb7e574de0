// Models written as plain structs, with one input "x".
#pragma once

#include "tenon/onnx.hpp"

namespace tenon::test {

using Nodes = std::vector<onnx::proto::Node>;
using Floats = std::vector<float>;

/// "x" has 3 elements, or an open number of them.
inline onnx::proto::Model model_of(Nodes nodes, const std::vector<std::string>& outputs = {"y"},
                                   DType dtype = DType::F32, std::optional<std::int64_t> size = 3) {
  onnx::proto::Model model{.graph = {.inputs = {{"x", dtype, std::vector{onnx::Dimension{size}}}},
                                     .nodes = std::move(nodes)},
                           .opsets = {{"", 21}, {"own", 1}, {"tenon.wire", 1}}};
  for (const std::string& name : outputs) model.graph.outputs.push_back({name});
  return model;
}

/// A node in the domain "own".
inline onnx::proto::Node own(std::string op_type, std::vector<std::string> inputs,
                             std::vector<std::string> outputs,
                             std::vector<onnx::proto::Attribute> attributes = {}) {
  return {.op_type = std::move(op_type),
          .inputs = std::move(inputs),
          .outputs = std::move(outputs),
          .attributes = std::move(attributes),
          .domain = "own"};
}

/// The first output of the last of three runs, which is warm.
inline Tensor result_of(const onnx::proto::Model& model, const Tensor& x,
                        const onnx::SessionOptions& options = {}) {
  const onnx::Session session{onnx::Model(model), options};
  for (int run = 0; run < 2; ++run) session.run({{"x", zeros_like(x)}});
  return session.run({{"x", x}}).at(0);
}

inline Floats on_one_two_three(const onnx::proto::Model& model,
                               const onnx::SessionOptions& options = {}) {
  return result_of(model, Tensor::from<float>({1, 2, 3}), options).to_vector<float>();
}

}  // namespace tenon::test
