// What the library, but not its users, may do with a Tensor.
#pragma once

#include <memory>
#include <string>

#include "core/layout.hpp"
#include "core/tensor/storage.hpp"
#include "tenon/tensor.hpp"

namespace tenon::detail {

struct TensorAccess {
  /// A writable tensor that starts at the base of `storage`.
  static Tensor make(std::shared_ptr<Storage> storage, Layout layout);
  /// The same, with the shape and strides of `like`, which is dense.
  static Tensor make_like(std::shared_ptr<Storage> storage, const Tensor& like, DType dtype) {
    return {std::move(storage), like, dtype};
  }
  /// The storage of `tensor` through another layout, `byte_offset` past its first element.
  static Tensor view(const Tensor& tensor, Layout layout, std::ptrdiff_t byte_offset = 0);
  static Tensor read_only(Tensor tensor) {
    tensor.writable_ = false;
    return tensor;
  }

  /// Unlike `Tensor::data`, this does not tell the context that the elements were seen.
  static std::byte* data(const Tensor& tensor) { return tensor.data_; }
  static const std::shared_ptr<Storage>& storage(const Tensor& tensor) { return tensor.storage_; }
};

inline Layout layout_of(const Tensor& tensor) {
  return {.dtype = tensor.dtype(), .shape = tensor.shape(), .strides = tensor.strides()};
}

/// A new tensor on the heap, whatever the context. The layout must be dense.
Tensor heap_tensor(Layout layout, Reuse reuse = Reuse::No);

/// "f32[2, 3]"
inline std::string describe(const Tensor& tensor) {
  return describe(tensor.dtype(), tensor.shape());
}

}  // namespace tenon::detail
