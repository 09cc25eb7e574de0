// A convolution in bands of its output, so that what its kernel needs in another form is never made
// whole.
#pragma once

#include "kernels/conv/conv.hpp"

namespace tenon::kernels {

/// Part of a tensor, `offset` bytes past its first element.
struct Portion {
  /// Keeps some positions along an axis, `step` apart.
  void narrow(std::size_t axis, const Range& positions, int64_t step = 1) {
    offset += positions.first * layout.byte_stride(axis);
    layout.shape[axis] = positions.count;
    if (positions.count > 1) layout.strides[axis] *= step;
  }

  Layout layout;
  std::ptrdiff_t offset = 0;
};

/// Dense, with the channels last.
Layout nhwc(DType dtype, const Shape& shape);

/// What a kernel needs in NHWC, besides the image.
struct Staging {
  /// Whether the output and the terms but a bias must be so, in the image's dtype.
  bool includes_output = true;
  bool is_transposed = false;
  /// The image is wanted with each `members` channels that many times.
  int64_t repeats = 1;
  int64_t members = 1;
  /// Set if `prepare` takes a workspace of the size of its output.
  bool always_cuts = false;
};

/// `prepare(product)` if the operands are so. Otherwise it copies a band of them at a time.
StepPointer prepare_in_nhwc(const Product& product, const Staging& staging,
                            FunctionRef<StepPointer(const Product&)> prepare);

/// Whether a layout of the output's shape is the same at every pixel.
bool is_bias(const Layout& term);

}  // namespace tenon::kernels
