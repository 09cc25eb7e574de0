// Convolutions.
#include "io/file.hpp"
#include "onnx/operators/nn/geometry.hpp"
#include "ops/nn/lowering.hpp"
#include "tenon/ops/creation.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;
using detail::reject;

NodeFacts::Packing filter_packing(const detail::FilterUse& use) {
  const auto lower = [use](const Shape& shape, DType dtype) -> NodeFacts::Packing::Packer {
    if (!detail::suits_lowered_filter(shape, use, dtype)) return nullptr;
    return [dtype](const Tensor& filter) {
      return detail::pack_lowered_filter(detail::aligned(filter), dtype);
    };
  };
  return {.input = 1,
          .pack = [use](const Tensor& filter) { return detail::choose_filter(filter, use); },
          .lower = lower};
}

OpKernel plan_conv(NodePlan& node) {
  const Geometry geometry(node);
  node.gives(node.uses(Op::Conv, node.shared_dtype()),
             [&] { return geometry.convolved_shape(node.shape(0), node.shape(1)); });
  detail::FilterUse use = geometry.filter_use();
  if (const std::optional<Sizes>& output = node.facts().outputs[0].shape;
      output && output->size() > 2)
    use.pixels = product({output->begin() + 2, output->end()}).dimension().size;
  node.packs(filter_packing(use));
  node.reads_narrow({1});
  const auto convolve = [geometry](const Inputs& inputs, detail::Epilogue epilogue) {
    const detail::Weights filter = inputs.weights(1);
    if (const auto none = geometry.windowless_convolution(inputs[0].shape(), filter.shape))
      return empty(*none, inputs[0].dtype());
    ConvOptions options = geometry.conv_options(inputs[0].shape(), filter.shape);
    options.bias = inputs.optional(2);
    return detail::convolve(inputs[0], filter, options, std::move(epilogue));
  };
  return node.product_kernel(convolve, {.is_convolution = true});
}

class ConvTranspose {
 public:
  explicit ConvTranspose(const NodePlan& node)
      : geometry_(node),
        output_padding_(Geometry::read_list(node, "output_padding", 0, {0})),
        output_shape_(Geometry::read_list(node, "output_shape", 0, {})) {}

  Sizes shape(const Sizes& image, const Sizes& filter) const {
    const Sizes kernel = geometry_.kernel_of(filter);
    check_rank(image.size(), kernel.size());
    unify(image[1], filter[0]);
    Sizes result{image[0], filter[1] * geometry_.groups};
    for (std::size_t axis = 0; axis < kernel.size(); ++axis) {
      const Size& input = image[axis + 2];
      result.push_back(implies_pads() ? asked_size(input, axis, kernel.size())
                                      : full_size(input, kernel[axis], axis) -
                                            geometry_.total_padding(axis, kernel.size()));
    }
    return result;
  }

  std::optional<detail::Weights> pack(const Tensor& filter) const {
    return detail::pack_transposed_filter(
        filter,
        {.stride = geometry_.stride, .dilation = geometry_.dilation, .groups = geometry_.groups});
  }

  Tensor operator()(const Inputs& inputs, detail::Epilogue epilogue) const {
    const detail::Weights filter = inputs.weights(1);
    return detail::convolve_transposed(inputs[0], filter,
                                       {.bias = inputs.optional(2),
                                        .stride = geometry_.stride,
                                        .padding = padding(inputs[0].shape(), filter.shape),
                                        .output_padding = output_padding_,
                                        .dilation = geometry_.dilation,
                                        .groups = geometry_.groups},
                                       std::move(epilogue));
  }

 private:
  bool implies_pads() const { return geometry_.is_same() || !output_shape_.empty(); }

  /// Some exporters put the batch and the channels in `output_shape`.
  void check_rank(std::size_t image, std::size_t kernel) const {
    if (image != kernel + 2) reject("the input has {} axes, but the weight {}", image, kernel + 2);
    if (!output_shape_.empty() && output_shape_.size() != kernel && output_shape_.size() != image)
      reject("output_shape {} does not suit {} spatial axes", output_shape_, kernel);
  }

  /// Before any padding is cut.
  Size full_size(const Size& input, const Size& kernel, std::size_t axis) const {
    return ((input - 1) * Geometry::entry(geometry_.stride, axis)) +
           geometry_.extent(kernel, axis) + Geometry::entry(output_padding_, axis);
  }

  Size asked_size(const Size& input, std::size_t axis, std::size_t rank) const {
    if (output_shape_.empty()) return input * Geometry::entry(geometry_.stride, axis);
    return output_shape_[output_shape_.size() - rank + axis];
  }

  IntList padding(const Shape& image, const Shape& filter) const {
    const IntList kernel = geometry_.kernel_of(filter);
    if (!implies_pads()) return geometry_.pads;
    check_rank(image.size(), kernel.size());
    IntList pads;
    for (std::size_t axis = 0; axis < kernel.size(); ++axis) {
      const Size total = full_size(image[axis + 2], kernel[axis], axis) -
                         asked_size(image[axis + 2], axis, kernel.size());
      if (!total.is_number()) reject("the output for the input {} is too large", image);
      pads.insert(axis, geometry_.leading_share(total.number()));
      pads.push_back(total.number() - pads[axis]);
    }
    return pads;
  }

  Geometry geometry_;
  IntList output_padding_;
  IntList output_shape_;
};

OpKernel plan_conv_transpose(NodePlan& node) {
  const ConvTranspose transposed(node);
  node.gives(node.uses(Op::ConvTranspose, node.shared_dtype()),
             [&] { return transposed.shape(node.shape(0), node.shape(1)); });
  node.packs({1, [transposed](const Tensor& filter) { return transposed.pack(filter); }});
  node.reads_narrow({1});
  return node.product_kernel(transposed, {.is_convolution = true});
}

OpKernel plan_deform_conv(NodePlan& node) {
  const Geometry geometry(node);
  const std::int64_t offset_groups = node.integer("offset_group", 1);
  if (offset_groups < 1) malformed("offset_group must be positive, not {}", offset_groups);
  const DType dtype = node.uses(Op::Conv, node.shared_dtype());
  node.gives(dtype, [&] { return geometry.convolved_shape(node.shape(0), node.shape(1)); });
  // Packed weights need the dtype of the windows.
  if (kernels::widened(dtype) == dtype) {
    node.packs({1, [use = geometry.filter_use()](const Tensor& filter) {
                  return detail::pack_filter(filter, use);
                }});
  }
  return single([=](const Inputs& inputs) {
    const detail::Weights filter = inputs.weights(1);
    const Shape& image = inputs[0].shape();
    if (const auto none = geometry.windowless_convolution(image, filter.shape))
      return empty(*none, dtype);
    ConvOptions options = geometry.conv_options(image, filter.shape);
    options.bias = inputs.optional(3);
    return detail::convolve_deformed(inputs[0], filter, options,
                                     {inputs[2], inputs.optional(4), offset_groups});
  });
}

}  // namespace

extern constexpr Family convolution_operators{
    {"Conv", 1, {2, 3}, takes::floats, plan_conv},
    {"ConvTranspose", 1, {2, 3}, takes::floats, plan_conv_transpose},
    {"DeformConv", 19, {3, 5}, takes::floats, plan_deform_conv, also::vision},
};

}  // namespace tenon::onnx
