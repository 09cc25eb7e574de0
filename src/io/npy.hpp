// NumPy's .npy format.
#pragma once

#include <string>

#include "io/file_reader.hpp"

namespace tenon::detail {

/// The tensor is as `FileReader::tensor` gives it, or a copy if it is big-endian.
Tensor parse_npy(const FileReader& contents);

/// All that comes before the row-major elements.
std::string npy_header(DType dtype, const Shape& shape);

}  // namespace tenon::detail
