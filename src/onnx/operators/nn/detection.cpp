// Operators on the boxes of object detection.
#include <algorithm>

#include "core/tensor/context.hpp"
#include "kernels/detection/suppression.hpp"
#include "kernels/sampling/region_pool.hpp"
#include "onnx/operators/framework/layer_operands.hpp"
#include "onnx/operators/framework/operator.hpp"
#include "onnx/operators/framework/own_step.hpp"
#include "tenon/ops/creation.hpp"

namespace tenon::onnx {
namespace {

using detail::Layout;
using detail::malformed;
using detail::reject;

/// The height and width to which each region is pooled.
class Bins {
 public:
  Bins(NodePlan& node, IntList sizes) : sizes_(std::move(sizes)) {
    if (sizes_.size() != 2 || std::ranges::min(sizes_) < 1)
      malformed("its output needs a positive height and width, not {}", sizes_);
    if (node.dtype(1) != node.dtype(0))
      malformed("its regions must be {}, not {}", node.dtype(0), node.dtype(1));
    node.gives(node.uses(Op::Convert, node.dtype(0)), [&] {
      return Sizes{node.type(1).shape ? node.size(1, 0) : Size(),
                   node.type(0).shape ? node.size(0, 1) : Size(), sizes_[0], sizes_[1]};
    });
  }

  /// Of the result. A region has `columns` numbers.
  Layout layout(const Inputs& inputs, std::int64_t columns) const {
    const Tensor& x = inputs[0];
    const Tensor& regions = inputs[1];
    if (x.rank() != 4 || regions.rank() != 2 || regions.size(1) != columns) {
      reject(
          "the input {} and the regions {} are not [batch, channels, height, width] and [count, "
          "{}]",
          x.shape(), regions.shape(), columns);
    }
    return image_layout(x.dtype(), {regions.size(0), x.size(1), sizes_[0], sizes_[1]}, x);
  }

 private:
  IntList sizes_;
};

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
  if (node.dtype(2) != DType::I64) malformed("batch_indices must be i64, not {}", node.dtype(2));
  const Bins bins(node, {node.integer("output_height", 1), node.integer("output_width", 1)});
  return single([bins, alignment = read_alignment(node)](const Inputs& inputs) {
    const Layout result = bins.layout(inputs, 4);
    expect_shape("batch_indices", inputs[2].shape(), {result.shape[0]});
    return run_step(inputs.tensors(), result, [&](Layouts layouts) {
      return kernels::prepare_region_align(alignment, layouts, result);
    });
  });
}

OpKernel plan_max_roi_pool(NodePlan& node) {
  const Bins bins(node, node.required<std::vector<std::int64_t>>("pooled_shape"));
  return single([bins, scale = node.real("spatial_scale", 1)](const Inputs& inputs) {
    const Layout result = bins.layout(inputs, 5);
    return run_step(inputs.tensors(), result, [&](Layouts layouts) {
      return kernels::prepare_region_max(scale, layouts, result);
    });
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
  const Shape most{scores.size(0), scores.size(1),
                   std::clamp<std::int64_t>(settings.most_boxes, 0, count)};
  Tensor rows = empty({most.numel(), 3}, DType::I64);
  if (rows.numel() == 0) return rows;
  const Tensor selected = empty({}, DType::I64);
  detail::Context::current().execute(
      kernels::prepare_suppression(settings, detail::layout_of(boxes), detail::layout_of(scores)),
      std::array{boxes, scores}, std::array{rows, selected});
  return rows.slice(0, {.stop = selected.item<std::int64_t>()});
}

OpKernel plan_non_max_suppression(NodePlan& node) {
  const DType dtype = node.uses(Op::Convert, node.dtype(0));
  if (node.dtype(1) != dtype) malformed("its scores must be {}, not {}", dtype, node.dtype(1));
  for (std::size_t index = 2; index < node.input_count(); ++index) {
    if (!node.has_input(index) || is_float(node.dtype(index)) == (index > 2)) continue;
    malformed("its input {} cannot be {}", index, node.dtype(index));
  }
  node.gives(DType::I64, [] { return Sizes{Size(), 3}; });
  return single([has_centres = node.integer("center_point_box", 0) != 0](const Inputs& inputs) {
    return suppress(inputs[0], inputs[1],
                    {.has_centres = has_centres,
                     .most_boxes = read_setting<std::int64_t>(inputs, 2).value_or(0),
                     .overlap_threshold = read_setting<float>(inputs, 3).value_or(0),
                     .score_threshold = read_setting<float>(inputs, 4)});
  });
}

constexpr Takes up_to_f32{dtypes::halves | DTypeSet{DType::F32}};

constexpr auto detection_family = std::to_array<Operator>({
    {"MaxRoiPool", 1, {2}, takes::floats, plan_max_roi_pool},
    {"NonMaxSuppression", 10, {2, 5}, up_to_f32, plan_non_max_suppression},
    {"RoiAlign", 10, {3}, takes::floats, plan_roi_align},
});

}  // namespace

std::span<const Operator> detection_operators() {
  return detection_family;
}

}  // namespace tenon::onnx
