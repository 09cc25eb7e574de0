// Files hold four 6-bit floats in three bytes, where memory gives each a byte.
#pragma once

#include "core/layout.hpp"
#include "tenon/tensor.hpp"

namespace tenon::detail {

/// How a file holds a contiguous tensor: as it is, but 6-bit floats as a vector of bytes.
Layout stored_layout(const Layout& layout);

/// A contiguous tensor with the bytes that a file holds.
Tensor to_stored(const Tensor& tensor);

/// The inverse, for a tensor that has `stored_layout(layout)`.
Tensor from_stored(const Tensor& stored, const Layout& layout);

}  // namespace tenon::detail
