#include "io/six_bit_floats.hpp"

#include "ops/movement/digit_packing.hpp"
#include "tenon/capabilities/rule.hpp"

namespace tenon::detail {
namespace {

DigitPacking six_bits() {
  return {1 << 6, 1};
}

}  // namespace

Layout stored_layout(const Layout& layout) {
  if (!dtypes::six_bit_floats.contains(layout.dtype)) return layout;
  return Layout::contiguous(DType::U8, {six_bits().words(layout.shape.numel(), DType::U8)});
}

Tensor to_stored(const Tensor& tensor) {
  if (!dtypes::six_bit_floats.contains(tensor.dtype())) return tensor.contiguous();
  return six_bits().pack(tensor.view(DType::U8).reshape({tensor.numel()}), DType::U8);
}

Tensor from_stored(const Tensor& stored, const Layout& layout) {
  if (!dtypes::six_bit_floats.contains(layout.dtype)) return stored;
  return six_bits().unpack(stored, layout.shape.numel()).reshape(layout.shape).view(layout.dtype);
}

}  // namespace tenon::detail
