// An activation, as the step of a product applies it.
#pragma once

#include <optional>

#include "kernels/product/activation.hpp"

namespace tenon::kernels {

class Activator {
 public:
  Activator() = default;
  explicit Activator(const std::optional<Activation>& activation) {
    if (!activation) return;
    if (const auto* curve = std::get_if<Curve>(&*activation)) {
      curve_ = curve_kernel(*curve);
    } else {
      rectifier_ = std::get<Rectifier>(*activation);
    }
  }

  /// The part that is done in registers, or null.
  const Rectifier* rectifier() const { return rectifier_ ? &*rectifier_ : nullptr; }

  /// Does the rest, in place.
  void finish(const Block& sums, int64_t rows, int64_t columns) const {
    if (curve_ == nullptr) return;
    const int64_t together = sums.row_pitch == columns * sums.column_pitch ? rows : 1;
    for (int64_t row = 0; row < rows; row += together) {
      const void* input = sums.row(row);
      curve_(&input, sums.row(row), together * columns);
    }
  }

 private:
  std::optional<Rectifier> rectifier_;
  RowKernel curve_ = nullptr;
};

}  // namespace tenon::kernels
