// A small model that uses every kind of kernel.
#pragma once

#include <string>

#include "tenon/onnx/session.hpp"

namespace tenon::test {

/// f32, from -1 to 1.
Tensor noise(const Shape& shape, unsigned seed);
/// Of a contiguous tensor.
std::string bits(const Tensor& tensor);

/// Its input "x" is [batch, 3, height, width], and its outputs are "y" and "total".
onnx::Model network();
/// The bits of both outputs.
std::string answer(const onnx::Session& session, const Tensor& x);

}  // namespace tenon::test
