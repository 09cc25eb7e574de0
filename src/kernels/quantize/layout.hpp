// All that a kernel knows of a quantized tensor before it runs.
#pragma once

#include <optional>
#include <span>

#include "core/layout.hpp"
#include "core/value_range.hpp"
#include "kernels/quantize/code_kernels.hpp"

namespace tenon::kernels {

inline Layout permuted(const Layout& layout, const IntList& order) {
  Layout result = layout;
  for (std::size_t axis = 0; axis < order.size(); ++axis) {
    result.shape[axis] = layout.shape[order[axis]];
    result.strides[axis] = layout.strides[order[axis]];
  }
  return result;
}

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
  /// For u4 codes with no zero points that are read as f32. It is never freed.
  const Codebook* codebook = nullptr;

  QuantizedLayout permuted(const IntList& order) const {
    QuantizedLayout result = *this;
    result.codes = kernels::permuted(codes, order);
    result.scales = kernels::permuted(scales, order);
    if (zero_points) result.zero_points = kernels::permuted(*zero_points, order);
    for (std::size_t axis = 0; axis < order.size(); ++axis)
      result.blocks[axis] = blocks[order[axis]];
    return result;
  }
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

}  // namespace tenon::kernels
