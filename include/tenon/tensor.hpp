// The tensor: a shared handle to storage, seen through a shape and strides.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "tenon/accessor.hpp"
#include "tenon/dtype.hpp"
#include "tenon/shape.hpp"

namespace tenon {

namespace detail {
class Storage;
struct TensorAccess;

/// `depth` levels of braces round elements.
template <class T, int depth>
void flatten(const auto& list, std::vector<std::int64_t>& lengths, std::vector<std::byte>& bytes) {
  lengths.insert(lengths.end(), {depth, static_cast<std::int64_t>(list.size())});
  if constexpr (depth == 1) {
    const auto own = std::as_bytes(std::span(list));
    bytes.insert(bytes.end(), own.begin(), own.end());
  } else {
    for (const auto& inner : list) flatten<T, depth - 1>(inner, lengths, bytes);
  }
}
}  // namespace detail

class SelectedCopy;

/// An element that can stand in nested braces. Those round a complex number hold its parts.
template <class T>
concept RealElement = Element<T> && (!is_complex(dtype_of<T>));

/// Part of an axis, as Python's `start:stop:step`: ends are clamped, and negative ones count back.
struct Slice {
  std::optional<std::int64_t> start = {};
  std::optional<std::int64_t> stop = {};
  std::int64_t step = 1;
};

/// In a subscript, Python's `...`: as many whole axes as the other entries leave.
inline constexpr struct Ellipsis {
} ellipsis;
/// In a subscript, NumPy's `newaxis`: a new axis of size 1.
inline constexpr struct NewAxis {
} newaxis;

/// One entry of a subscript: an integer, a `Slice`, `ellipsis` or `newaxis`.
using Subscript = std::variant<std::int64_t, Slice, Ellipsis, NewAxis>;

/// Copying a Tensor copies the handle. Views alias the storage, as in NumPy.
class Tensor {
 public:
  /// Called once, when the last tensor that sees borrowed memory is gone.
  using Deleter = std::function<void(void*)>;

  /// An f32 tensor of shape [0].
  Tensor() = default;
  Tensor(const Tensor&) = default;
  /// Leaves `other` as a new `Tensor()` is.
  Tensor(Tensor&& other) noexcept
      : storage_(std::move(other.storage_)),
        offset_(std::exchange(other.offset_, 0)),
        shape_(std::move(other.shape_)),
        strides_(std::move(other.strides_)),
        dtype_(std::exchange(other.dtype_, DType::F32)),
        writable_(std::exchange(other.writable_, true)) {
    other.shape_.assign(0);
    other.strides_.assign(1);
  }
  ~Tensor() = default;
  /// Assignment rebinds a handle.
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&& other) & noexcept;
  /// So `x[0] = y` would write nothing, and does not compile.
  template <class Value>
  void operator=(const Value& /*value*/) && {  // NOLINT(misc-unconventional-assign-operator)
    static_assert(sizeof(Value) == 0,
                  "a[0] = b would write nothing: use copy(b, into(a[0])), or masked_assign");
  }

  /// Copies `values`, in row-major order, into a new tensor.
  template <Element T>
  [[nodiscard]] static Tensor from(std::span<const T> values, const Shape& shape) {
    return from_elements(values.data(), values.size(), dtype_of<T>, shape);
  }
  template <Element T>
  [[nodiscard]] static Tensor from(std::initializer_list<T> values, const Shape& shape) {
    return from_elements(values.begin(), values.size(), dtype_of<T>, shape);
  }
  template <Element T>
  [[nodiscard]] static Tensor from(const std::vector<T>& values, const Shape& shape) {
    if constexpr (std::is_same_v<T, bool>) {
      const std::vector<std::uint8_t> bytes(values.begin(), values.end());
      return from_elements(bytes.data(), bytes.size(), DType::Bool, shape);
    } else {
      return from_elements(values.data(), values.size(), dtype_of<T>, shape);
    }
  }

  template <class Range>
    requires Element<RangeElement<Range>>
  [[nodiscard]] static Tensor from(const Range& values, const Shape& shape) {
    return from<RangeElement<Range>>(std::span<const RangeElement<Range>>(values), shape);
  }

  /// Copies `values` into a new tensor of one axis.
  template <Element T>
  [[nodiscard]] static Tensor from(std::span<const T> values) {
    return from<T>(values, {static_cast<std::int64_t>(values.size())});
  }
  template <Element T>
  [[nodiscard]] static Tensor from(std::initializer_list<T> values) {
    return from<T>(values, {static_cast<std::int64_t>(values.size())});
  }
  template <Element T>
  [[nodiscard]] static Tensor from(const std::vector<T>& values) {
    return from<T>(values, {static_cast<std::int64_t>(values.size())});
  }

  template <class Range>
    requires Element<RangeElement<Range>>
  [[nodiscard]] static Tensor from(const Range& values) {
    return from<RangeElement<Range>>(std::span<const RangeElement<Range>>(values));
  }

  template <class T>
  using List = std::initializer_list<T>;
  /// Copies nested braces, with an axis for each level. Lists of one level must be equally long.
  template <RealElement T>
  [[nodiscard]] static Tensor from(List<List<T>> values) {
    return from_nested<T, 2>(values);
  }
  template <RealElement T>
  [[nodiscard]] static Tensor from(List<List<List<T>>> values) {
    return from_nested<T, 3>(values);
  }
  template <RealElement T>
  [[nodiscard]] static Tensor from(List<List<List<List<T>>>> values) {
    return from_nested<T, 4>(values);
  }

  /// Views the caller's memory, which must stay valid until `deleter` is called. `data` is the
  /// first element; no strides means row-major. A pointer to const gives a read-only tensor. If
  /// this throws, the memory stays with the caller.
  template <class T>
    requires Element<std::remove_const_t<T>>
  [[nodiscard]] static Tensor borrow(T* data, const Shape& shape, const Strides& strides = {},
                                     std::type_identity_t<std::function<void(T*)>> deleter = {}) {
    Deleter untyped;
    if (deleter) {
      untyped = [typed = std::move(deleter)](void* pointer) { typed(static_cast<T*>(pointer)); };
    }
    return borrow(dtype_of<std::remove_const_t<T>>, data, shape, strides, std::move(untyped));
  }
  /// The same, for a dtype that is known at run time.
  [[nodiscard]] static Tensor borrow(DType dtype, void* data, const Shape& shape,
                                     const Strides& strides = {}, Deleter deleter = {});
  [[nodiscard]] static Tensor borrow(DType dtype, const void* data, const Shape& shape,
                                     const Strides& strides = {}, Deleter deleter = {});

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  const Strides& strides() const { return strides_; }
  /// Elements from the start of the storage to the first element.
  std::int64_t offset() const;
  std::int64_t rank() const { return static_cast<std::int64_t>(shape_.size()); }
  /// The size of one axis; a negative axis counts from the end.
  std::int64_t size(std::int64_t axis) const;
  /// The number of elements.
  std::int64_t numel() const { return shape_.numel(); }
  /// The bytes that the elements take when they are contiguous.
  std::size_t nbytes() const;
  /// True if the elements lie in row-major order, without gaps.
  bool is_contiguous() const;
  /// False for const, mapped and broadcast tensors.
  bool is_writable() const { return writable_; }

  /// The first element; reach the others through `strides()`. `T` must match the dtype, and be
  /// const if the tensor is read-only.
  template <class T>
    requires Element<std::remove_const_t<T>>
  T* data() const {
    return static_cast<T*>(typed_data(dtype_of<std::remove_const_t<T>>, !std::is_const_v<T>));
  }
  /// The elements of a contiguous tensor, in row-major order. `T` is as for `data`, and like that
  /// it does not keep them alive.
  template <class T>
    requires Element<std::remove_const_t<T>>
  std::span<T> span() const {
    expect_contiguous();
    return {data<T>(), static_cast<std::size_t>(numel())};
  }
  /// The elements of a tensor of that many axes, as `cells(i, j)`. `T` is as for `data`.
  template <class T, std::size_t axes>
    requires Element<std::remove_const_t<T>>
  Accessor<T, axes> accessor() const {
    expect_rank(axes);
    Accessor<T, axes> cells(data<T>(), storage_);
    for (std::size_t axis = 0; axis != axes; ++axis) {
      cells.sizes_[axis] = shape_[axis];
      cells.strides_[axis] = strides_[axis];
    }
    return cells;
  }
  /// The first element, of any dtype.
  const void* raw_data() const { return typed_data(dtype_, false); }
  /// The same, for writing. Throws if the tensor is read-only.
  void* mutable_raw_data() const { return typed_data(dtype_, true); }

  /// The only element, converted to `T`.
  template <Element T>
  T item() const {
    T value{};
    read_elements(&value, 1, dtype_of<T>);
    return value;
  }
  /// The elements in row-major order, converted to `T`.
  template <Element T>
  std::vector<T> to_vector() const {
    constexpr bool is_bits = std::is_same_v<T, bool>;
    std::vector<std::conditional_t<is_bits, std::uint8_t, T>> values(listed_count(sizeof(T)));
    read_elements(values.data(), numel(), dtype_of<T>);
    if constexpr (is_bits) {
      return {values.begin(), values.end()};
    } else {
      return values;
    }
  }

  /// This tensor if it has that dtype, or else a converted copy.
  [[nodiscard]] Tensor to(DType dtype) const;
  /// This tensor if it is contiguous, or else a copy that is.
  [[nodiscard]] Tensor contiguous() const;
  /// A contiguous, writable copy.
  [[nodiscard]] Tensor clone() const;

  /// The same elements in another shape, one size of which may be -1. Where no view exists, it
  /// takes a fallback copy.
  [[nodiscard]] Tensor reshape(const Shape& shape) const;
  /// The same, but where no view exists it throws `ErrorCode::CopyForbidden`.
  [[nodiscard]] Tensor view(const Shape& shape) const;
  /// A view with the axes in reverse order.
  [[nodiscard]] Tensor transpose() const;
  /// A view with two axes swapped.
  [[nodiscard]] Tensor transpose(std::int64_t first, std::int64_t second) const;
  /// A view whose axis `i` is this tensor's axis `order[i]`.
  [[nodiscard]] Tensor permute(const Axes& order) const;
  /// A view of part of one axis.
  [[nodiscard]] Tensor slice(std::int64_t axis, const Slice& part) const;
  /// A view of one position along an axis, without that axis.
  [[nodiscard]] Tensor select(std::int64_t axis, std::int64_t index) const;
  /// A view that runs backwards along the axes.
  [[nodiscard]] Tensor flip(const Axes& axes = {}) const;
  /// A view that repeats axes of size 1. It is read-only if it repeats any.
  [[nodiscard]] Tensor broadcast_to(const Shape& shape) const;
  /// A view without the given axes of size 1, or without all such axes.
  [[nodiscard]] Tensor squeeze(const Axes& axes = {}) const;
  /// A view with new axes of size 1, at these positions of the result.
  [[nodiscard]] Tensor unsqueeze(const Axes& axes) const;
  /// A view of one position along the first axis.
  [[nodiscard]] Tensor operator[](std::integral auto position) const {
    return select(0, static_cast<std::int64_t>(position));
  }
  /// A copy of the slices where a bool mask is true, or at integer indices along the first axis.
  [[nodiscard]] SelectedCopy operator[](const Tensor& mask_or_indices) const;
  /// NumPy's basic indexing: `x.index({1, ellipsis, Slice{.step = -1}})` views `x[1, ..., ::-1]`.
  [[nodiscard]] Tensor index(const std::vector<Subscript>& subscript) const {
    return indexed(subscript);
  }
  /// The same, written `x(1, ellipsis, Slice{.step = -1})`.
  template <class... Entries>
  [[nodiscard]] Tensor operator()(const Entries&... entries) const {
    return indexed(std::array<Subscript, sizeof...(entries)>{to_subscript(entries)...});
  }
  /// A view of a diagonal of two axes, which becomes the last axis. A positive `offset` is above
  /// the main diagonal.
  [[nodiscard]] Tensor diagonal(std::int64_t offset = 0, std::int64_t first = -2,
                                std::int64_t second = -1) const;
  /// A view of the real parts; a tensor that is not complex as it is.
  [[nodiscard]] Tensor real() const;
  /// A view of the imaginary parts; read-only zeros for a tensor that is not complex.
  [[nodiscard]] Tensor imag() const;
  /// A view of the same bytes as another dtype. If that has another size, the last axis must be
  /// contiguous, and grows or shrinks.
  [[nodiscard]] Tensor view(DType dtype) const;

  /// Gives the views `x[0]`, `x[1]` and so on.
  class Iterator {
   public:
    using value_type = Tensor;
    using difference_type = std::int64_t;

    Iterator() = default;
    Iterator(const Tensor& tensor, std::int64_t position) : tensor_(&tensor), position_(position) {}

    Tensor operator*() const { return tensor_->select(0, position_); }
    Iterator& operator++() {
      ++position_;
      return *this;
    }
    Iterator operator++(int) { return {*tensor_, position_++}; }
    friend bool operator==(const Iterator&, const Iterator&) = default;

   private:
    const Tensor* tensor_ = nullptr;
    std::int64_t position_ = 0;
  };
  /// A range-for goes along the first axis. A tensor of no axes is an error.
  Iterator begin() const { return {*this, 0}; }
  Iterator end() const { return {*this, size(0)}; }

 private:
  friend struct detail::TensorAccess;

  Tensor(std::shared_ptr<detail::Storage> storage, DType dtype, const Shape& shape);

  template <class Entry>
  static Subscript to_subscript(const Entry& entry) {
    if constexpr (std::is_integral_v<Entry>) {
      return static_cast<std::int64_t>(entry);
    } else {
      return entry;
    }
  }

  template <class T, int depth>
  static Tensor from_nested(const auto& values) {
    std::vector<std::int64_t> lengths;
    std::vector<std::byte> bytes;
    detail::flatten<T, depth>(values, lengths, bytes);
    return from_elements(bytes.data(), bytes.size() / sizeof(T), dtype_of<T>,
                         nested_shape(lengths));
  }
  /// From the depth and the length of each list, outer ones first.
  static Shape nested_shape(std::span<const std::int64_t> lengths);
  void expect_contiguous() const;
  void expect_rank(std::size_t axes) const;
  static Tensor from_elements(const void* values, std::size_t count, DType dtype,
                              const Shape& shape);
  Tensor indexed(std::span<const Subscript> subscript) const;
  void* typed_data(DType dtype, bool for_writing) const;
  /// `numel`, if the limits allow a list of that many elements.
  std::size_t listed_count(std::size_t element_bytes) const;
  void read_elements(void* destination, std::int64_t count, DType dtype) const;

  std::shared_ptr<detail::Storage> storage_;
  /// In bytes, from the start of the storage.
  std::ptrdiff_t offset_ = 0;
  Shape shape_{0};
  Strides strides_{1};
  DType dtype_ = DType::F32;
  bool writable_ = true;
};

/// What `x[mask]` gives: a tensor like any other, but that `x[mask] += 1` does not compile, since
/// it would change only the copy. Use `masked_assign` or `scatter`.
class SelectedCopy : public Tensor {
 public:
  explicit SelectedCopy(Tensor copy) : Tensor(std::move(copy)) {}
  SelectedCopy(const SelectedCopy&) = default;
  SelectedCopy(SelectedCopy&&) = default;
  ~SelectedCopy() = default;
  SelectedCopy& operator=(const SelectedCopy&) & = default;
  SelectedCopy& operator=(SelectedCopy&&) & = default;
  using Tensor::operator=;

  void operator+=(const auto&) && = delete;
  void operator-=(const auto&) && = delete;
  void operator*=(const auto&) && = delete;
  void operator/=(const auto&) && = delete;
  void operator%=(const auto&) && = delete;
  void operator&=(const auto&) && = delete;
  void operator|=(const auto&) && = delete;
  void operator^=(const auto&) && = delete;
  void operator<<=(const auto&) && = delete;
  void operator>>=(const auto&) && = delete;
};

}  // namespace tenon
