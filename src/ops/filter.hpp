// Convolving with a filter that `choose_filter` gave a kernel of its own.
#pragma once

#include "kernels/filter/filter.hpp"
#include "tenon/tensor.hpp"

namespace tenon::detail {

struct FilterInputs {
  Tensor image;
  std::optional<Tensor> residual;
  std::optional<Tensor> bias;
};

struct FilterResult {
  kernels::Window window;
  Shape shape;
  std::optional<kernels::Activation> activation;
};

/// Brings the operands' channels last, where the operations before have not left them so.
Tensor run_filter(const kernels::Filter& filter, const FilterInputs& inputs, FilterResult result);

}  // namespace tenon::detail
