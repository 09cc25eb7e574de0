// Convolution and pooling.
#include "core/integer_math.hpp"
#include "onnx/operators/operator.hpp"
#include "tenon/ops/network.hpp"

namespace tenon::onnx {
namespace {

/// The attributes that place a window.
class Geometry {
 public:
  explicit Geometry(const NodePlan& node)
      : stride(list(node, "strides", 1)),
        dilation(list(node, "dilations", 1)),
        pads_(list(node, "pads", 0)),
        auto_pad_(node.attribute<std::string>("auto_pad").value_or("NOTSET")) {
    if (auto_pad_ == "VALID") pads_ = {0};
    if (!is_same() && auto_pad_ != "VALID" && auto_pad_ != "NOTSET" && !auto_pad_.empty()) {
      detail::malformed("auto_pad cannot be {}", detail::quoted(auto_pad_));
    }
  }

  bool has_explicit_pads() const { return !is_same() && auto_pad_ != "VALID"; }

  /// SAME pads so that the output has `ceil(input / stride)` positions.
  IntList padding(const Shape& image, std::span<const std::int64_t> kernel) const {
    if (!is_same() || image.size() != kernel.size() + 2) return pads_;
    IntList pads;
    for (std::size_t axis = 0; axis < kernel.size(); ++axis) {
      const std::int64_t size = image[axis + 2];
      const std::int64_t step = std::max<std::int64_t>(stride[axis % stride.size()], 1);
      const std::int64_t reach = detail::checked_multiply(
          std::max<std::int64_t>(kernel[axis], 1) - 1, dilation[axis % dilation.size()]);
      const std::int64_t total = std::max<std::int64_t>(reach - ((size - 1) % step), 0);
      const std::int64_t before = auto_pad_ == "SAME_UPPER" ? total / 2 : total - (total / 2);
      pads.insert(axis, before);
      pads.push_back(total - before);
    }
    return pads;
  }

  IntList stride;
  IntList dilation;

 private:
  static IntList list(const NodePlan& node, std::string_view name, std::int64_t otherwise) {
    const auto values = node.integers(name);
    return values && !values->empty() ? IntList(*values) : IntList{otherwise};
  }

  bool is_same() const { return auto_pad_ == "SAME_UPPER" || auto_pad_ == "SAME_LOWER"; }

  IntList pads_;
  std::string auto_pad_;
};

Kernel plan_conv(NodePlan& node) {
  node.gives(node.uses(Op::Conv, node.shared_dtype()));
  const std::int64_t groups = node.integer("group", 1);
  node.packs({1, [groups](const Tensor& filter) { return detail::pack_filter(filter, groups); }});
  return single([groups, geometry = Geometry(node),
                 declared = node.integers("kernel_shape")](const Inputs& inputs) {
    const detail::Weights filter = inputs.weights(1);
    const auto kernel =
        std::span(filter.shape).subspan(std::min<std::size_t>(filter.shape.size(), 2));
    if (declared && IntList(*declared) != IntList(kernel)) {
      detail::reject("kernel_shape {} does not match the weight {}", IntList(*declared),
                     filter.shape);
    }
    return detail::convolve(inputs[0], filter,
                            {.bias = inputs.optional(2),
                             .stride = geometry.stride,
                             .padding = geometry.padding(inputs[0].shape(), kernel),
                             .dilation = geometry.dilation,
                             .groups = groups});
  });
}

template <Op op, Tensor (*pool)(const Tensor&, const IntList&, const PoolOptions&, const Output&)>
Kernel plan_pool(NodePlan& node) {
  node.gives(node.uses(op, node.dtype(0)));
  if (op == Op::MaxPool && node.has_output(1)) {
    detail::fail(ErrorCode::Unsupported, "its Indices output is not supported");
  }
  const IntList kernel = node.required<std::vector<std::int64_t>>("kernel_shape");
  const Geometry geometry(node);
  const bool ceil_mode = node.integer("ceil_mode", 0) != 0 && geometry.has_explicit_pads();
  const bool count_include_pad = node.integer("count_include_pad", 0) != 0;
  return single([=](const Inputs& inputs) {
    return pool(inputs[0], kernel,
                {.stride = geometry.stride,
                 .padding = geometry.padding(inputs[0].shape(), kernel),
                 .dilation = geometry.dilation,
                 .ceil_mode = ceil_mode,
                 .count_include_pad = count_include_pad},
                {});
  });
}

constexpr auto family = std::to_array<Operator>({
    {"AveragePool", 1, {1}, takes::any_dtype, plan_pool<Op::AveragePool, average_pool>},
    {"Conv", 1, {2, 3}, takes::any_dtype, plan_conv},
    {"MaxPool", 1, {1}, takes::any_dtype, plan_pool<Op::MaxPool, max_pool>},
});

}  // namespace

std::span<const Operator> window_operators() {
  return family;
}

}  // namespace tenon::onnx
