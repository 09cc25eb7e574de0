// From values to codes.
#pragma once

#include "core/execution/step.hpp"
#include "kernels/quantize/layout.hpp"

namespace tenon::kernels {

struct Division {
  /// The float in which values are divided by their scale.
  DType precision = DType::F32;
  /// If not, an 8-bit float that is out of range becomes infinite or NaN.
  bool saturates = true;
};

/// `layout.codes` is the output. The inputs are the values, the scales and any zero points.
StepPointer prepare_quantize(const Layout& values, const QuantizedLayout& layout,
                             const Division& division);

/// Finds the one f32 scale and u8 zero point, its two outputs, that cover its input and 0.
StepPointer prepare_byte_scale(const Layout& values);

}  // namespace tenon::kernels
