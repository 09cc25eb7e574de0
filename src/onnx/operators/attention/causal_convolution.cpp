// A depthwise convolution along the tokens, which carries the last of them as its state.
#include "io/file.hpp"
#include "onnx/operators/framework/layer_operands.hpp"
#include "onnx/operators/framework/operator.hpp"
#include "ops/elementwise/expression.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/movement.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;
using detail::reject;

/// The input of CausalConvWithState with its state before it, which is never joined whole.
struct History {
  Tensor past;
  Tensor fresh;

  static History of(const Inputs& inputs, const Shape& filter, std::int64_t dilation) {
    const Tensor& x = inputs[0];
    expect_rank("input", x.shape(), 3);
    expect_rank("weight", filter, 3);
    expect_shape("weight", filter, {x.size(1), 1, filter[2]});
    expect_shape("bias", inputs.optional(2), {x.size(1)});
    const std::int64_t room =
        std::numeric_limits<std::int64_t>::max() - std::max<std::int64_t>(x.size(2), 1);
    if (filter[2] < 1 || filter[2] - 1 > room / dilation)
      reject("its kernel cannot have the size {} with a dilation of {}", filter[2], dilation);
    const std::int64_t carried = (filter[2] - 1) * dilation;
    const Shape state{x.size(0), x.size(1), carried};
    expect_shape("past_state", inputs.optional(3), state);
    return {inputs.has(3) ? inputs[3] : zeros({}, x.dtype()).broadcast_to(state), x};
  }

  /// For some texts, `count` new tokens from `first` on, after as many others as a state holds.
  Tensor window(const Slice& texts, std::int64_t first, std::int64_t count, DType dtype) const {
    const Tensor before = past.slice(0, texts).slice(2, {.start = first});
    const Tensor after = fresh.slice(0, texts).slice(
        2, {std::max<std::int64_t>(first - past.size(2), 0), first + count});
    // The depthwise kernel takes NHWC, and a state alone is an output.
    const Shape shape{after.size(0), after.size(1), past.size(2) + count};
    Tensor joined = count == 0 ? empty(shape, dtype)
                               : empty({shape[0], shape[2], shape[1]}, dtype).transpose(1, 2);
    copy(before, into(joined.slice(2, {.stop = before.size(2)})));
    copy(after, into(joined.slice(2, {.start = before.size(2)})));
    return joined;
  }
};

OpKernel plan_causal_convolution(NodePlan& node) {
  const DType dtype = node.shared_dtype();
  const bool has_silu = node.choice("activation", {"none", "silu", "swish"}) != 0;
  const std::int64_t dilation = node.integer("dilation", 1);
  if (dilation < 1) malformed("dilation must be positive, not {}", dilation);
  // The sums of narrow floats are not rounded before their activation.
  const DType sums_dtype = has_silu ? working_dtype(dtype) : dtype;
  node.gives_like(node.uses(Op::Conv, dtype), 0);
  node.gives(dtype, [&] {
    return Sizes{node.size(0, 0), node.size(0, 1), (node.size(1, 2) - 1) * dilation};
  });
  node.packs({1, [=](const Tensor& filter) -> std::optional<detail::Weights> {
                if (filter.rank() != 3 || filter.numel() == 0) return std::nullopt;
                return detail::choose_filter(detail::aligned(filter).to(sums_dtype),
                                             {filter.size(0), dilation == 1, {}});
              }});
  return [=](const Inputs& inputs, std::span<Value> outputs) {
    const Tensor& x = inputs[0];
    const detail::Weights filter = inputs.weights(1);
    const History history = History::of(inputs, filter.shape, dilation);
    outputs[1] = history.window({}, x.size(2), 0, dtype);
    const Tensor result = empty(x.shape(), dtype);
    outputs[0] = result;
    if (x.numel() == 0) return;
    constexpr std::int64_t tile_elements = 196608;
    const std::int64_t reach = history.past.size(2) + 1;
    const std::int64_t tokens = std::min(x.size(2), std::max(tile_elements / x.size(1), reach));
    const std::int64_t texts =
        std::max<std::int64_t>(tile_elements / x.size(1) / (tokens + reach), 1);
    for (std::int64_t text = 0; text < x.size(0); text += texts) {
      for (std::int64_t first = 0; first < x.size(2); first += tokens) {
        const Tensor tile = result.slice(0, {text, text + texts}).slice(2, {first, first + tokens});
        const detail::Expression sums(detail::convolve(
            history.window({text, text + texts}, first, tile.size(2), sums_dtype), filter,
            {.bias = inputs.optional(2), .dilation = {dilation}, .groups = x.size(1)}));
        (has_silu ? detail::Expression::of(Op::Silu, {sums}) : sums).evaluate_into(tile);
      }
    }
  };
}

OpKernel plan_microsoft_convolution(NodePlan& node) {
  for (const auto* name : {"channels_last", "input_channel_offset", "input_channels",
                           "state_length", "state_update_capacity", "state_window"})
    refuse_unless_default(node, name, 0);
  refuse_unless_default(node, "dilation", 1);
  refuse_unless_default(node, "ndim", 1);
  refuse_unless_default(node, "state_channels_last", -1);
  return plan_causal_convolution(node);
}

}  // namespace

extern constexpr Family causal_convolution_operators{
    {"CausalConvWithState", 27, {2, 4}, takes::floats, plan_causal_convolution, also::math},
    {"com.microsoft.CausalConvWithState",
     1,
     {2, 4},
     takes::floats,
     plan_microsoft_convolution,
     also::math},
};

}  // namespace tenon::onnx
