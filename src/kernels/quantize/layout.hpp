// All that a kernel knows of a quantized tensor before it runs.
#pragma once

#include <optional>
#include <span>

#include "core/layout.hpp"
#include "core/value_range.hpp"
#include "kernels/block.hpp"

namespace tenon::kernels {

/// Unlike a tensor, a layout here may give a packed dtype any strides that are not negative.
struct QuantizedLayout {
  Layout codes;
  /// With one element for each block, along every axis.
  Layout scales;
  /// Of the shape of the scales.
  std::optional<Layout> zero_points;
  /// For each axis, how many neighbours share a scale: one at least.
  Shape blocks;
  /// What stands in for zero points.
  double zero = 0;

  QuantizedLayout permuted(const IntList& order) const;
};

/// The first element of each part. None need be aligned.
struct QuantizedData {
  /// From the inputs of a step, in the order of the members.
  static QuantizedData of(std::span<const std::byte* const> parts) {
    return {parts[0], parts[1], parts.size() > 2 ? parts[2] : nullptr};
  }

  const std::byte* codes;
  const std::byte* scales;
  const std::byte* zero_points;
};

Layout permuted(const Layout& layout, const IntList& order);

}  // namespace tenon::kernels
