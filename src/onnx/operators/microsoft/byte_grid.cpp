#include "onnx/operators/microsoft/byte_grid.hpp"

namespace tenon::onnx {

Grid Grid::of(const Inputs& inputs, std::size_t scale, std::size_t zero_point) {
  const auto number = [&](std::size_t input) {
    const Tensor& given = inputs[input];
    if (given.numel() != 1)
      detail::reject("its input {} must be a scalar, but has the shape {}", input, given.shape());
    return given.reshape({}).item<float>();
  };
  return {number(scale), inputs.has(zero_point) ? number(zero_point) : 0};
}

}  // namespace tenon::onnx
