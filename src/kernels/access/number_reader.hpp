// Reading single numbers, such as coordinates, that steer a kernel.
#pragma once

#include <cstring>

#include "core/layout.hpp"
#include "kernels/block.hpp"

namespace tenon::kernels {

/// Of a tensor of f16, bf16, f32 or f64.
class NumberReader {
 public:
  explicit NumberReader(Layout layout) : layout_(std::move(layout)) {}

  const Layout& layout() const { return layout_; }
  std::ptrdiff_t pitch(std::size_t axis) const { return layout_.byte_stride(axis); }

  double operator()(const std::byte* element) const {
    if (layout_.dtype == DType::F32) return load<float>(element);
    if (layout_.dtype == DType::F64) return load<double>(element);
    if (layout_.dtype == DType::F16) return static_cast<float>(load<Float16>(element));
    return static_cast<float>(load<BFloat16>(element));
  }

  /// To the precision that the dtype is computed in. Where a coordinate decides between pixels, it
  /// must round as it did when the model was trained.
  double rounded(double value) const {
    return layout_.dtype == DType::F64 ? value : static_cast<float>(value);
  }

  template <class T>
  static T load(const std::byte* element) {
    T value;
    std::memcpy(&value, element, sizeof(value));
    return value;
  }

 private:
  Layout layout_;
};

}  // namespace tenon::kernels
