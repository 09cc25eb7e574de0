// Tensors of bytes that have one scale and one zero point.
#pragma once

#include "onnx/operators/framework/elementwise.hpp"

namespace tenon::onnx {

inline constexpr Takes byte_takes{DTypeSet{DType::I8, DType::U8}};

/// What the integers of one tensor stand for.
struct Grid {
  /// The zero point may be omitted.
  static Grid of(const Inputs& inputs, std::size_t scale, std::size_t zero_point) {
    const auto number = [&](std::size_t input) {
      const Tensor& given = inputs[input];
      if (given.numel() != 1)
        detail::reject("its input {} must be a scalar, but has the shape {}", input, given.shape());
      return given.reshape({}).item<float>();
    };
    return {number(scale), inputs.has(zero_point) ? number(zero_point) : 0};
  }
  /// The scale is that input, and the zero point the next.
  static Grid at(const Inputs& inputs, std::size_t first) { return of(inputs, first, first + 1); }

  Expression real(const Tensor& x) const {
    return (Expression(x).to(DType::F32) - zero_point) * scale;
  }
  /// Converting it to the integers saturates.
  Expression quantized(const Expression& real) const { return round(real / scale) + zero_point; }

  friend bool operator==(const Grid&, const Grid&) = default;

  float scale;
  float zero_point;
};

}  // namespace tenon::onnx
