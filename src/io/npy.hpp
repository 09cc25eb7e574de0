// NumPy's .npy format.
#pragma once

#include <string>

#include "io/file.hpp"

namespace tenon::detail {

/// A read-only tensor, on the bytes themselves where they are aligned and little-endian.
Tensor parse_npy(const SharedBytes& bytes);

/// All that comes before the row-major elements.
std::string npy_header(DType dtype, const Shape& shape);

}  // namespace tenon::detail
