// Builds small ONNX models, in opset 21.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tenon/onnx/model.hpp"
#include "tenon/tensor.hpp"

namespace tenon::test {

class ModelBuilder {
 public:
  /// Its shape is left open.
  ModelBuilder& input(const std::string& name, DType dtype = DType::F32);
  ModelBuilder& constant(const std::string& name, const Tensor& tensor);
  /// The node goes by the name of its output.
  ModelBuilder& node(const std::string& op, const std::vector<std::string>& inputs,
                     const std::string& output);
  /// An If whose branches are one node each. Those need no outputs.
  ModelBuilder& branch(const std::string& condition, onnx::proto::Node then,
                       onnx::proto::Node otherwise, const std::string& output);
  ModelBuilder& output(const std::string& name);

  onnx::Model build() const;

 private:
  onnx::proto::Graph graph_;
};

}  // namespace tenon::test
