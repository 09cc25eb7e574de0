// Convolving with a filter that has a kernel of its own.
#pragma once

#include "kernels/filter/filter.hpp"
#include "ops/epilogue.hpp"

namespace tenon::detail {

struct FilterInputs {
  Tensor image;
  std::optional<Tensor> bias;
  Epilogue epilogue;
};

/// Brings the operands' channels last, where the operations before have not left them so.
Tensor run_filter(const kernels::Filter& filter, FilterInputs inputs, const kernels::Window& window,
                  const Shape& shape);

}  // namespace tenon::detail
