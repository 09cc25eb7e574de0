// Numbers as the text that Cast reads and writes.
#pragma once

#include "tenon/onnx/value.hpp"

namespace tenon::onnx {

/// Floats have no exponent, and the fewest digits that give them back; narrow ones count as f32.
/// The special values are "NaN", "INF" and "-INF", and bools are "0" and "1".
Strings write_numbers(const Tensor& numbers);

/// The numbers in a dtype from which converting them to `target` loses nothing more. Text that is
/// not a number is an error.
Tensor read_numbers(const Strings& texts, DType target);

}  // namespace tenon::onnx
