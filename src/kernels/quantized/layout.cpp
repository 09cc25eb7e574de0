#include "kernels/quantized/layout.hpp"

#include <cmath>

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

CodeRange code_range(DType dtype) {
  switch (dtype) {
    case DType::F4E2M1: return {-6, 6};
    case DType::F8E4M3FN: return {-448, 448};
    case DType::F8E4M3FNUZ: return {-240, 240};
    case DType::F8E5M2:
    case DType::F8E5M2FNUZ: return {-57344, 57344};
    default: break;
  }
  const double count = std::ldexp(1, info(dtype).bits);
  const double low = is_signed_integer(dtype) ? -count / 2 : 0;
  return {low, low + count - 1};
}

}  // namespace tenon::kernels
