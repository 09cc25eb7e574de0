// The shapes of filters, and convolving with one that has a kernel of its own.
#pragma once

#include "kernels/conv/filter.hpp"
#include "ops/linalg/weights.hpp"

namespace tenon::detail {

/// Whether it has a spatial axis, and a first axis that the groups divide.
bool is_filter(const Shape& shape, std::int64_t groups);
/// Throws unless `conv` can take the two.
void check_filter(const Shape& image, const Shape& filter, std::int64_t groups);

struct FilterInputs {
  Tensor image;
  std::optional<Tensor> bias;
  Epilogue epilogue;
};

/// The image for a filter that `choose_filter` gave a kernel of its own. Where a group has more
/// outputs than inputs, that kernel needs the inputs repeated.
Tensor with_square_groups(const Tensor& image, const Shape& filter, std::int64_t groups);

/// A view of [batch, spatial..., channels] as an image.
Tensor with_channels_second(const Tensor& pixels);

/// Brings the operands' channels last, where the operations before have not left them so.
Tensor run_filter(const kernels::Filter& filter, FilterInputs inputs, const kernels::Window& window,
                  const Shape& shape);

/// The same for what `pack_transposed_filter` made.
Tensor run_transposed_filter(const Weights& weight, FilterInputs inputs,
                             const kernels::Window& window, const Shape& shape);

}  // namespace tenon::detail
