// Making tensors and reading their description. Members that compute are defined in ops/.
#include "tenon/tensor.hpp"

#include <cstring>

#include "core/axes.hpp"
#include "core/fail.hpp"
#include "core/tensor/context.hpp"
#include "core/tensor/tensor_access.hpp"

namespace tenon {

using detail::Layout;
using detail::reject;
using detail::TensorAccess;

Tensor TensorAccess::make(std::shared_ptr<Storage> storage, Layout layout) {
  Tensor tensor;
  // Kernels work out addresses in an empty operand too, which they may not do from null.
  alignas(detail::buffer_alignment) static std::byte nowhere;
  tensor.data_ = storage->base() != nullptr ? storage->base() : &nowhere;
  tensor.storage_ = std::move(storage);
  tensor.writable_ = !layout.is_broadcast();
  tensor.dtype_ = layout.dtype;
  tensor.shape_ = std::move(layout.shape);
  tensor.strides_ = std::move(layout.strides);
  return tensor;
}

Tensor TensorAccess::view(const Tensor& tensor, Layout layout, std::ptrdiff_t byte_offset) {
  if (layout.rank() > max_rank) {
    fail(ErrorCode::LimitExceeded, "rank {} is past the limit of {}", layout.rank(), max_rank);
  }
  Tensor view;
  view.storage_ = tensor.storage_;
  // An empty view may start anywhere, so it stays where it is known to be valid.
  view.data_ = layout.shape.numel() == 0 ? tensor.data_ : tensor.data_ + byte_offset;
  view.writable_ = tensor.writable_ && !layout.is_broadcast();
  view.dtype_ = layout.dtype;
  view.shape_ = std::move(layout.shape);
  view.strides_ = std::move(layout.strides);
  return view;
}

Tensor::Tensor(std::shared_ptr<detail::Storage> storage, const Tensor& like, DType dtype)
    : storage_(std::move(storage)),
      data_(storage_->base()),
      shape_(like.shape_),
      strides_(like.strides_),
      dtype_(dtype) {}

Tensor& Tensor::operator=(Tensor&& other) & noexcept {
  // `other` may be this tensor, or live no longer than its storage.
  Tensor taken(std::move(other));
  storage_.swap(taken.storage_);
  data_ = taken.data_;
  shape_ = std::move(taken.shape_);
  strides_ = std::move(taken.strides_);
  dtype_ = taken.dtype_;
  writable_ = taken.writable_;
  return *this;
}

Tensor detail::heap_tensor(Layout layout, Reuse reuse) {
  auto storage = new_storage(dense_bytes(layout.dtype, layout.shape), reuse);
  return TensorAccess::make(std::move(storage), std::move(layout));
}

Tensor Tensor::from_elements(const void* values, std::size_t count, DType dtype,
                             const Shape& shape) {
  if (static_cast<std::size_t>(shape.numel()) != count) {
    reject("from: the shape {} has {} elements, but {} values were given", shape, shape.numel(),
           count);
  }
  Tensor tensor = detail::heap_tensor(Layout::contiguous(dtype, shape));
  if (count != 0) std::memcpy(tensor.data_, values, tensor.nbytes());
  return tensor;
}

Tensor Tensor::borrow(DType dtype, void* data, const Shape& shape, const Strides& strides,
                      Deleter deleter) {
  Layout layout = Layout::contiguous(dtype, shape);
  if (!strides.empty()) {
    if (strides.size() != shape.size()) {
      reject("borrow: the strides {} do not match the shape {}", strides, shape);
    }
    layout.strides = strides;
    layout.extent();  // refuses strides that overflow
  }
  if (is_packed(dtype) && !layout.is_contiguous()) {
    reject("borrow: {} is packed, so it cannot have the strides {}", dtype, strides);
  }
  if (data == nullptr && shape.numel() != 0) reject("borrow: the pointer is null");
  const std::size_t alignment = itemsize(real_dtype(dtype));
  if (reinterpret_cast<std::uintptr_t>(data) % alignment != 0) {
    reject("borrow: {} elements must be aligned to {} bytes", dtype, alignment);
  }
  std::function<void()> release;
  if (deleter) release = [deleter = std::move(deleter), data] { deleter(data); };
  auto storage =
      std::make_shared<detail::Storage>(static_cast<std::byte*>(data), std::move(release));
  return TensorAccess::make(std::move(storage), std::move(layout));
}

Tensor Tensor::borrow(DType dtype, const void* data, const Shape& shape, const Strides& strides,
                      Deleter deleter) {
  return TensorAccess::read_only(
      borrow(dtype, const_cast<void*>(data), shape, strides, std::move(deleter)));
}

std::int64_t Tensor::offset() const {
  if (!storage_ || storage_->base() == nullptr) return 0;
  return (data_ - storage_->base()) / static_cast<std::int64_t>(itemsize(dtype_));
}

std::int64_t Tensor::size(std::int64_t axis) const {
  return shape_[detail::resolve_axis("size", axis, shape_.size())];
}

std::size_t Tensor::nbytes() const {
  return detail::dense_bytes(dtype_, shape_);
}

std::size_t Tensor::listed_count(std::size_t element_bytes) const {
  detail::check_room(numel(), element_bytes);
  return numel();
}

bool Tensor::is_contiguous() const {
  return detail::is_row_major(shape_, strides_);
}

void* Tensor::typed_data(DType dtype, bool for_writing) const {
  if (dtype != dtype_) reject("data: the tensor holds {}, not {}", dtype_, dtype);
  if (for_writing && !writable_) {
    reject("data: the tensor is read-only; ask for const elements, or clone it");
  }
  return detail::Context::current().expose(*this);
}

}  // namespace tenon
