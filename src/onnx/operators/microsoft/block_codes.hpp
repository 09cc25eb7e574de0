// How the operators of com.microsoft store weights that are quantized in blocks.
#pragma once

#include <bit>

#include "core/integer_math.hpp"
#include "core/tensor/tensor_access.hpp"
#include "onnx/operators/framework/operator.hpp"
#include "ops/quantize/quantized.hpp"

namespace tenon::onnx {

inline constexpr DTypeSet real_dtypes = dtypes::halves | DTypeSet{DType::F32};

inline std::int64_t blocks_in(std::int64_t size, std::int64_t block) {
  return (size / block) + (size % block != 0 ? 1 : 0);
}

inline std::int64_t checked_block_size(std::int64_t size) {
  if (size < 16 || !std::has_single_bit(static_cast<std::uint64_t>(size)))
    detail::malformed("block_size must be a power of two, and 16 at least, not {}", size);
  return size;
}

/// Unsigned codes that share the bytes of a u8 tensor, along its last axis.
class CodesInBytes {
 public:
  explicit CodesInBytes(std::int64_t bits) : bits_(bits) {
    if (bits != 2 && bits != 4 && bits != 8)
      detail::fail(ErrorCode::Unsupported, "bits must be 2, 4 or 8, not {}", bits);
  }

  DType dtype() const { return bits_ == 8 ? DType::U8 : (bits_ == 4 ? DType::U4 : DType::U2); }
  std::int64_t per_byte() const { return 8 / bits_; }
  /// The zero point where none is given.
  double middle() const { return 1 << (bits_ - 1); }

  /// The shape of the bytes that hold codes of this shape.
  Shape bytes_for(Shape shape) const {
    shape.back() = blocks_in(shape.back(), per_byte());
    return shape;
  }

  /// Of codes in contiguous rows of `row_bytes`, which they need not fill.
  detail::Layout layout(const Shape& shape, std::int64_t row_bytes) const {
    Shape padded = shape;
    padded.back() = detail::checked_multiply(row_bytes, per_byte());
    return {dtype(), shape, detail::Layout::contiguous(dtype(), padded).strides};
  }

 private:
  std::int64_t bits_;
};

/// Adds a part to the view, and gives its layout.
inline detail::Layout add_part(detail::QuantizedView& view, const Tensor& tensor) {
  view.parts.push_back(tensor);
  return detail::layout_of(tensor);
}

inline void expect_among(const NodePlan& node, std::size_t input, std::string_view role,
                         DTypeSet dtypes) {
  if (node.has_input(input) && !dtypes.contains(node.dtype(input)))
    detail::malformed("its {} cannot be {}", role, node.dtype(input));
}

}  // namespace tenon::onnx
