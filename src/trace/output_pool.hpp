// Keeps the memory of large outputs that the caller has let go of, since the system would hand out
// fresh pages for the next ones, and each of those costs a fault.
#pragma once

#include <memory>

#include "core/layout.hpp"
#include "tenon/tensor.hpp"

namespace tenon::onnx {

class OutputPool {
 public:
  /// It keeps that many buffers at most.
  explicit OutputPool(std::size_t capacity);

  /// A new tensor, which may outlive the pool and end on any thread. The layout must be dense.
  Tensor take(const detail::Layout& layout);

 private:
  class Buffers;

  std::shared_ptr<Buffers> buffers_;
};

}  // namespace tenon::onnx
