// An activation, as the step of a product applies it.
#pragma once

#include <array>
#include <optional>

#include "kernels/access/conversion.hpp"
#include "kernels/gemm/activation.hpp"

namespace tenon::kernels {

class Activator {
 public:
  Activator() = default;
  /// `finish` will meet sums of `dtype`.
  explicit Activator(const std::optional<Activation>& activation, DType dtype = DType::F32) {
    if (!activation) return;
    if (const auto* curve = std::get_if<ActivationKind>(&*activation)) {
      curve_ = activation_row_kernel(*curve);
      widen_ = dtype == DType::F32 ? nullptr : direct_conversion(dtype, DType::F32);
      narrow_ = dtype == DType::F32 ? nullptr : direct_conversion(DType::F32, dtype);
    } else {
      rectifier_ = std::get<ClampBounds>(*activation);
    }
  }

  /// The part that is done in registers, or null.
  const ClampBounds* rectifier() const { return rectifier_ ? &*rectifier_ : nullptr; }

  bool has_curve() const { return curve_ != nullptr; }

  /// Does the rest, in place.
  void finish(const Block& sums, int64_t rows, int64_t columns) const {
    if (curve_ == nullptr) return;
    const int64_t together = sums.row_pitch == columns * sums.column_pitch ? rows : 1;
    for (int64_t row = 0; row < rows; row += together) apply(sums.row(row), together * columns);
  }

 private:
  void apply(std::byte* sums, int64_t count) const {
    const auto call = [](RowKernel kernel, const void* input, void* output, int64_t size) {
      kernel(&input, output, size);
    };
    if (widen_ == nullptr) {
      call(curve_, sums, sums, count);
      return;
    }
    alignas(64) std::array<float, 1024> wide;
    for (int64_t first = 0; first < count; first += std::ssize(wide)) {
      const int64_t size = std::min(count - first, std::ssize(wide));
      call(widen_, sums + (2 * first), wide.data(), size);
      call(curve_, wide.data(), wide.data(), size);
      call(narrow_, wide.data(), sums + (2 * first), size);
    }
  }

  std::optional<ClampBounds> rectifier_;
  RowKernel curve_ = nullptr;
  /// Set for halves.
  RowKernel widen_ = nullptr;
  RowKernel narrow_ = nullptr;
};

}  // namespace tenon::kernels
