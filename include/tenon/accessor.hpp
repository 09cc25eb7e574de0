// Typed access to the elements of a tensor of any strides.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

// Its check of the language standard must come before any code that needs C++20.
#include "tenon/dtype.hpp"

namespace tenon {

/// What `Tensor::accessor` gives. It keeps the elements alive.
template <class T, std::size_t rank>
class Accessor {
 public:
  /// The element at that position. The indices are not checked, and may not be negative.
  template <std::integral... Indices>
    requires(sizeof...(Indices) == rank)
  T& operator()(Indices... indices) const {
    std::int64_t offset = 0;
    [[maybe_unused]] std::size_t axis = 0;
    ((offset += static_cast<std::int64_t>(indices) * strides_[axis++]), ...);
    return first_[offset];
  }

  std::int64_t size(std::size_t axis) const { return sizes_[axis]; }
  /// In elements.
  std::int64_t stride(std::size_t axis) const { return strides_[axis]; }
  T* data() const { return first_; }

 private:
  friend class Tensor;

  Accessor(T* first, std::shared_ptr<const void> owner) : first_(first), owner_(std::move(owner)) {}

  T* first_;
  std::array<std::int64_t, rank> sizes_{};
  std::array<std::int64_t, rank> strides_{};
  std::shared_ptr<const void> owner_;
};

}  // namespace tenon
