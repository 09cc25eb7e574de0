// A C++ number on its way into a tensor operation.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>

#include "tenon/dtype.hpp"

namespace tenon {

/// Holds any `Element` exactly.
class Scalar {
 public:
  template <Element T>
  Scalar(T value) : dtype_(dtype_of<T>) {
    std::memcpy(bytes_.data(), &value, sizeof value);
  }

  /// The dtype of the C++ type that it was made from.
  DType dtype() const { return dtype_; }
  /// The element, of `dtype()`.
  const void* data() const { return bytes_.data(); }

  /// The value, converted as `Tensor::to` would.
  template <Element T>
  T to() const {
    T value{};
    convert_to(dtype_of<T>, &value);
    return value;
  }

 private:
  void convert_to(DType dtype, void* destination) const;

  alignas(double) std::array<std::byte, 16> bytes_{};
  DType dtype_;
};

}  // namespace tenon
