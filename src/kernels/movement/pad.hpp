// Putting borders round a tensor.
#pragma once

#include "core/execution/step.hpp"
#include "core/layout.hpp"

namespace tenon::kernels {

enum class Border : std::uint8_t { Constant, Edge, Reflect, Symmetric, Wrap };

struct Borders {
  Border kind;
  /// For each axis, how many elements come before those of `x`.
  IntList before;
  /// Of the one element that is the step's second input.
  DType constant;
};

/// Unless the border is constant, `x` is not empty.
detail::StepPointer prepare_pad(const detail::Layout& x, const Borders& borders,
                                const detail::Layout& output);

}  // namespace tenon::kernels
