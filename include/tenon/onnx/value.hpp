// What goes into and comes out of a model.
#pragma once

#include <filesystem>
#include <string>
#include <utility>

#include "tenon/tensor.hpp"

namespace tenon::onnx {

/// An ONNX value. It converts to and from Tensor.
class Value {
 public:
  Value(Tensor tensor) : tensor_(std::move(tensor)) {}

  const Tensor& tensor() const { return tensor_; }
  operator Tensor() const { return tensor_; }

 private:
  Tensor tensor_;
};

struct NamedValue {
  std::string name;
  Value value;
};

/// Reads a `.pb` file that holds one TensorProto. The tensor is read-only.
NamedValue load_tensor(const std::filesystem::path& path);

/// Writes a `.pb` file that holds one TensorProto, replacing any earlier file atomically.
void save_tensor(const std::filesystem::path& path, const NamedValue& named);

}  // namespace tenon::onnx
