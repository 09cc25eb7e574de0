// What the library, but not its users, may do with a Tensor.
#pragma once

#include <memory>
#include <string>

#include "core/layout.hpp"
#include "core/tensor/deferral.hpp"
#include "core/tensor/storage.hpp"
#include "tenon/tensor.hpp"

namespace tenon::detail {

struct TensorAccess {
  /// A writable tensor that starts at the base of `storage`.
  static Tensor make(std::shared_ptr<Storage> storage, Layout layout);
  /// The same, for a shape that is known to be small and not empty.
  static Tensor make_row_major(std::shared_ptr<Storage> storage, DType dtype, const Shape& shape) {
    return {std::move(storage), dtype, shape};
  }
  /// The storage of `tensor` through another layout, `byte_offset` past its first element.
  static Tensor view(const Tensor& tensor, Layout layout, std::ptrdiff_t byte_offset = 0);
  static Tensor read_only(Tensor tensor) {
    tensor.writable_ = false;
    return tensor;
  }

  /// Unlike `Tensor::data`, this does not tell the context that the elements were seen.
  static std::byte* data(const Tensor& tensor) {
    const Storage* storage = tensor.storage_.get();
    if (storage == nullptr) return nullptr;
    if (Deferral::active != nullptr || storage->base() == nullptr) [[unlikely]]
      settle(*storage);
    return storage->base() + tensor.offset_;
  }
  /// In bytes, from the start of its storage.
  static std::ptrdiff_t offset(const Tensor& tensor) { return tensor.offset_; }
  /// Whether both show the same elements in the same places. Either may be pending.
  static bool is_same_view(const Tensor& one, const Tensor& other);
  static const std::shared_ptr<Storage>& storage(const Tensor& tensor) { return tensor.storage_; }

 private:
  /// Runs the calls that this thread has put off. Throws unless the storage then has memory.
  static void settle(const Storage& storage);
};

inline Layout layout_of(const Tensor& tensor) {
  return {.dtype = tensor.dtype(), .shape = tensor.shape(), .strides = tensor.strides()};
}

/// It tells apart views that lie one after the other, and those that interleave with a stride.
bool may_overlap(const Tensor& first, const Tensor& second);

/// A new tensor on the heap, whatever the context. The layout must be dense.
Tensor heap_tensor(Layout layout, Reuse reuse = Reuse::No);

/// "f32[2, 3]"
inline std::string describe(const Tensor& tensor) {
  return describe(tensor.dtype(), tensor.shape());
}

}  // namespace tenon::detail
