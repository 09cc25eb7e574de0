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

namespace {

/// All the time outside compiled functions counts as call 1.
void note_exposed(const Tensor& tensor) {
  if (detail::Deferral::open != nullptr) return detail::Deferral::open->note_exposed(tensor);
  const auto& storage = TensorAccess::storage(tensor);
  if (storage && storage->exposed_in.load(std::memory_order_relaxed) == 0)
    storage->exposed_in.store(1, std::memory_order_relaxed);
}

/// The bytes that a tensor touches, but for steps by multiples of `period`.
detail::Extent extent_within(Layout layout, std::ptrdiff_t period) {
  for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
    if (layout.byte_stride(axis) % period == 0) layout.shape[axis] = 1;
  }
  return layout.extent();
}

/// Whether they keep to different parts of some period, as the columns of a matrix do of its rows.
/// `distance` is from the first element of one to that of the other.
bool interleave(const Layout& one, const Layout& other, std::ptrdiff_t distance) {
  if (is_packed(one.dtype) || is_packed(other.dtype)) return false;
  for (const Layout* layout : {&one, &other}) {
    for (std::size_t axis = 0; axis < layout->rank(); ++axis) {
      if (layout->shape[axis] == 1 || layout->strides[axis] == 0) continue;
      const std::ptrdiff_t period = std::abs(layout->byte_stride(axis));
      const detail::Extent ours = extent_within(one, period);
      const detail::Extent theirs = extent_within(other, period);
      const std::ptrdiff_t start =
          (((distance + theirs.begin - ours.begin) % period) + period) % period;
      if (start >= ours.end - ours.begin && theirs.end - theirs.begin <= period - start)
        return true;
    }
  }
  return false;
}

}  // namespace

Tensor TensorAccess::make(std::shared_ptr<Storage> storage, Layout layout) {
  Tensor tensor;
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
  view.offset_ = tensor.offset_ + (layout.shape.numel() == 0 ? 0 : byte_offset);
  view.writable_ = tensor.writable_ && !layout.is_broadcast();
  view.dtype_ = layout.dtype;
  view.shape_ = std::move(layout.shape);
  view.strides_ = std::move(layout.strides);
  return view;
}

void TensorAccess::settle(const Storage& storage) {
  if (Deferral::open != nullptr) Deferral::open->flush();
  if (storage.base() != nullptr) return;
  if (storage.pending.owner == nullptr)
    reject("the compiled function that was to compute this tensor has failed");
  reject("a compiled function has yet to compute this tensor; only its own thread may use it");
}

bool TensorAccess::is_same_view(const Tensor& one, const Tensor& other) {
  const auto start = [](const Tensor& tensor) -> const std::byte* {
    const std::byte* base = tensor.storage_ ? tensor.storage_->base() : nullptr;
    return base != nullptr ? base + tensor.offset_ : nullptr;
  };
  const bool starts_alike = one.storage_ == other.storage_
                                ? one.offset_ == other.offset_
                                : start(one) != nullptr && start(one) == start(other);
  if (!starts_alike || one.dtype_ != other.dtype_ || one.shape_ != other.shape_) return false;
  for (std::size_t axis = 0; axis < one.shape_.size(); ++axis) {
    if (one.shape_[axis] > 1 && one.strides_[axis] != other.strides_[axis]) return false;
  }
  return true;
}

bool detail::may_overlap(const Tensor& first, const Tensor& second) {
  const Extent one = layout_of(first).extent();
  const Extent other = layout_of(second).extent();
  const auto distance =
      static_cast<std::ptrdiff_t>(reinterpret_cast<std::uintptr_t>(TensorAccess::data(second)) -
                                  reinterpret_cast<std::uintptr_t>(TensorAccess::data(first)));
  return one.begin < distance + other.end && distance + other.begin < one.end && one.end != 0 &&
         other.end != 0 && !interleave(layout_of(first), layout_of(second), distance);
}

Tensor::Tensor(std::shared_ptr<detail::Storage> storage, DType dtype, const Shape& shape)
    : storage_(std::move(storage)), shape_(shape), dtype_(dtype) {
  static_cast<IntList&>(strides_) = shape;
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    strides_.data()[axis] = stride;
    stride *= shape.data()[axis];
  }
}

Tensor& Tensor::operator=(Tensor&& other) & noexcept {
  // `other` may be this tensor, or live no longer than its storage.
  Tensor taken(std::move(other));
  storage_.swap(taken.storage_);
  offset_ = taken.offset_;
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
  if (count != 0) std::memcpy(tensor.storage_->base(), values, tensor.nbytes());
  return tensor;
}

Shape Tensor::nested_shape(std::span<const std::int64_t> lengths) {
  Shape shape;
  for (std::size_t list = 0; list < lengths.size(); list += 2) {
    const auto axis = static_cast<std::size_t>(lengths[0] - lengths[list]);
    const std::int64_t length = lengths[list + 1];
    if (axis == shape.size()) shape.push_back(length);
    if (shape[axis] != length)
      reject("from: lists along axis {} have {} and {} entries", axis, shape[axis], length);
  }
  return shape;
}

void Tensor::expect_contiguous() const {
  if (is_contiguous()) return;
  reject("span: {} has the strides {}; use accessor(), or keep a contiguous() copy",
         detail::describe(*this), strides_);
}

void Tensor::expect_rank(std::size_t axes) const {
  if (shape_.size() != axes)
    reject("the tensor {} does not have {} axes", detail::describe(*this), axes);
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
  Tensor tensor = TensorAccess::make(std::move(storage), std::move(layout));
  note_exposed(tensor);
  return tensor;
}

Tensor Tensor::borrow(DType dtype, const void* data, const Shape& shape, const Strides& strides,
                      Deleter deleter) {
  return TensorAccess::read_only(
      borrow(dtype, const_cast<void*>(data), shape, strides, std::move(deleter)));
}

std::int64_t Tensor::offset() const {
  return offset_ / static_cast<std::int64_t>(itemsize(dtype_));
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
  note_exposed(*this);
  return detail::Context::current().expose(*this);
}

}  // namespace tenon
