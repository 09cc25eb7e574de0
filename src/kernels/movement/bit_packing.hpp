// Elements of 2 and 4 bits, to and from a byte each.
#pragma once

#include "kernels/block.hpp"

namespace tenon::kernels {

/// Gives each element of that many packed bytes a byte. Signed integers keep their sign.
void unpack_bytes(DType dtype, const std::byte* packed, std::byte* elements, int64_t bytes);

/// Packs `count` elements. It first pads them with zeros to a multiple of four.
void pack_elements(DType dtype, std::byte* elements, std::byte* packed, int64_t count);

}  // namespace tenon::kernels
