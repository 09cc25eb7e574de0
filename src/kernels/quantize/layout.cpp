#include "kernels/quantize/layout.hpp"

namespace tenon::kernels {

Layout permuted(const Layout& layout, const IntList& order) {
  Layout result = layout;
  for (std::size_t axis = 0; axis < order.size(); ++axis) {
    result.shape[axis] = layout.shape[order[axis]];
    result.strides[axis] = layout.strides[order[axis]];
  }
  return result;
}

QuantizedLayout QuantizedLayout::permuted(const IntList& order) const {
  QuantizedLayout result = *this;
  result.codes = kernels::permuted(codes, order);
  result.scales = kernels::permuted(scales, order);
  if (zero_points) result.zero_points = kernels::permuted(*zero_points, order);
  for (std::size_t axis = 0; axis < order.size(); ++axis) result.blocks[axis] = blocks[order[axis]];
  return result;
}

}  // namespace tenon::kernels
