#include "differential/bridge.hpp"
#include "tenon/ops/attention.hpp"
#include "tenon/ops/conv_transpose.hpp"
#include "tenon/ops/resize.hpp"

namespace tenon::test {
namespace {

/// `choices` is the mode, coordinates, rounding and fit by number, then the two flags.
Tensor resize_with(const Tensor& x, const IntList& sizes, const std::vector<double>& scales,
                   const Axes& axes, const IntList& choices, const std::vector<double>& region) {
  return resize(x, {.sizes = sizes,
                    .scales = scales,
                    .axes = axes,
                    .mode = static_cast<ResizeMode>(choices[0]),
                    .coordinates = static_cast<ResizeCoordinates>(choices[1]),
                    .rounding = static_cast<ResizeRounding>(choices[2]),
                    .fit = static_cast<ResizeFit>(choices[3]),
                    .antialias = choices[4] != 0,
                    .exclude_outside = choices[5] != 0,
                    .region = region,
                    .fill = 7});
}

Tensor attention_with(const Tensor& query, const Tensor& key, const Tensor& value,
                      const std::optional<Tensor>& mask, std::optional<std::int64_t> offset) {
  return attention(query, key, value, {mask, offset.has_value(), offset.value_or(0)});
}

/// `lists` is the stride, the padding, the output padding and the dilation.
Tensor conv_transpose_with(const Tensor& x, const Tensor& weight, const Tensor& bias,
                           const std::vector<IntList>& lists) {
  return conv_transpose(x, weight, {bias, lists[0], lists[1], lists[2], lists[3]});
}

const Bindings layers_bindings({
    {"attention", attention_with},
    {"conv_transpose", conv_transpose_with},
    {"resize", resize_with},
});

}  // namespace
}  // namespace tenon::test
