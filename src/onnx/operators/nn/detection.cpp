// Operators on the boxes of object detection.
#include <algorithm>

#include "onnx/operators/framework/layer_operands.hpp"
#include "onnx/operators/framework/operator.hpp"
#include "ops/nn/vision.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;
using detail::reject;

/// Gives the output of an operator that pools each region to this height and width.
void give_bins(NodePlan& node, Op op, const IntList& bins) {
  if (bins.size() != 2 || std::ranges::min(bins) < 1)
    malformed("its output needs a positive height and width, not {}", bins);
  expect_dtype(node, 1, "its regions", node.dtype(0));
  node.gives(node.uses(op, node.dtype(0)), [&] {
    return Sizes{node.type(1).shape ? node.size(1, 0) : Size(),
                 node.type(0).shape ? node.size(0, 1) : Size(), bins[0], bins[1]};
  });
}

/// A region has `columns` numbers.
void check_regions(const Tensor& x, const Tensor& regions, std::int64_t columns) {
  if (x.rank() == 4 && regions.rank() == 2 && regions.size(1) == columns) return;
  reject("the input {} and the regions {} are not [batch, channels, height, width] and [count, {}]",
         x.shape(), regions.shape(), columns);
}

kernels::RegionAlignment read_alignment(const NodePlan& node) {
  const std::int64_t ratio = node.integer("sampling_ratio", 0);
  if (ratio > kernels::greatest_sampling_ratio) {
    detail::fail(ErrorCode::Unsupported, "sampling_ratio {} is above the limit of {}", ratio,
                 kernels::greatest_sampling_ratio);
  }
  constexpr std::string_view coordinates = "coordinate_transformation_mode";
  return {.scale = node.real("spatial_scale", 1),
          .sampling_ratio = ratio,
          .is_half_pixel = (node.opset() >= 16 || node.has_attribute(coordinates)) &&
                           node.choice(coordinates, {"half_pixel", "output_half_pixel"}) == 0,
          .takes_maximum = node.choice("mode", {"avg", "max"}) == 1};
}

OpKernel plan_roi_align(NodePlan& node) {
  expect_dtype(node, 2, "batch_indices", DType::I64);
  const IntList bins{node.integer("output_height", 1), node.integer("output_width", 1)};
  give_bins(node, Op::RoiAlign, bins);
  return single([bins, alignment = read_alignment(node)](const Inputs& inputs) {
    check_regions(inputs[0], inputs[1], 4);
    expect_shape("batch_indices", inputs[2].shape(), {inputs[1].size(0)});
    return detail::roi_align(inputs.tensors(), bins, alignment);
  });
}

OpKernel plan_max_roi_pool(NodePlan& node) {
  const IntList bins = node.required<std::vector<std::int64_t>>("pooled_shape");
  give_bins(node, Op::RoiMaxPool, bins);
  return single([bins, scale = node.real("spatial_scale", 1)](const Inputs& inputs) {
    check_regions(inputs[0], inputs[1], 5);
    return detail::roi_max_pool(inputs.tensors(), bins, scale);
  });
}

/// Nothing if the input is omitted or empty.
template <class T>
std::optional<T> read_setting(const Inputs& inputs, std::size_t index) {
  if (!inputs.has(index) || inputs[index].numel() == 0) return std::nullopt;
  return inputs[index].item<T>();
}

Tensor suppress(const Tensor& boxes, const Tensor& scores, const kernels::Suppression& settings) {
  if (scores.rank() != 3) reject("scores must be [batch, classes, boxes], not {}", scores.shape());
  const std::int64_t count = scores.size(2);
  expect_shape("boxes", boxes.shape(), {scores.size(0), count, 4});
  if (count > std::numeric_limits<std::int32_t>::max())
    detail::fail(ErrorCode::LimitExceeded, "{} boxes are too many", count);
  if (!(settings.overlap_threshold >= 0 && settings.overlap_threshold <= 1))
    reject("iou_threshold must be from 0 to 1, not {}", settings.overlap_threshold);
  return detail::non_max_suppression(boxes, scores, settings);
}

OpKernel plan_non_max_suppression(NodePlan& node) {
  const DType dtype = node.dtype(0);
  expect_dtype(node, 1, "its scores", dtype);
  for (std::size_t index = 2; index < node.input_count(); ++index) {
    if (!node.has_input(index) || is_float(node.dtype(index)) == (index > 2)) continue;
    malformed("its input {} cannot be {}", index, node.dtype(index));
  }
  node.gives(node.uses(Op::NonMaxSuppression, dtype), [] { return Sizes{Size(), 3}; });
  return single([has_centres = node.flag("center_point_box")](const Inputs& inputs) {
    return suppress(inputs[0], inputs[1],
                    {.has_centres = has_centres,
                     .most_boxes = read_setting<std::int64_t>(inputs, 2).value_or(0),
                     .overlap_threshold = read_setting<float>(inputs, 3).value_or(0),
                     .score_threshold = read_setting<float>(inputs, 4)});
  });
}

constexpr Takes up_to_f32{dtypes::halves | DTypeSet{DType::F32}};

}  // namespace

extern constexpr Family detection_operators{
    {"MaxRoiPool", 1, {2}, takes::floats, plan_max_roi_pool},
    {"NonMaxSuppression", 10, {2, 5}, up_to_f32, plan_non_max_suppression},
    {"RoiAlign", 10, {3}, takes::floats, plan_roi_align},
};

}  // namespace tenon::onnx
