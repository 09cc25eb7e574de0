// Operators that trade blocks of an image for channels.
#include <algorithm>

#include "core/integer_math.hpp"
#include "onnx/operators/tensor/rearranging.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/movement.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon::onnx {
namespace {

using detail::checked_add;
using detail::checked_multiply;
using detail::malformed;
using detail::reject;
using std::int64_t;

int64_t block_side(const NodePlan& node) {
  const auto side = node.required<int64_t>("blocksize");
  if (side <= 0 || side > std::numeric_limits<std::int32_t>::max())
    malformed("blocksize cannot be {}", side);
  return side;
}

/// The batch, channels, height and width.
template <class List>
auto image_sizes(const List& shape) {
  if (shape.size() != 4) reject("its input must have 4 axes, not {}", shape.size());
  return std::array{shape[0], shape[1], shape[2], shape[3]};
}

/// Whether the channels count the places in a block first, and then the depth.
bool has_depth_last(const NodePlan& node) {
  return node.choice("mode", {"DCR", "CRD"}) == 0;
}

OpKernel plan_depth_to_space(NodePlan& node) {
  const int64_t side = block_side(node);
  const bool is_depth_last = has_depth_last(node);
  node.gives(node.moves(Op::View, node.element(0)), [&] {
    const auto [batch, channels, height, width] =
        image_sizes(node.type(0).shape.value_or(Sizes(4)));
    return Sizes{batch, channels / (side * side), height * side, width * side};
  });
  return rearranging([side, is_depth_last](const Tensor& x, const Inputs&) {
    const auto [batch, channels, height, width] = image_sizes(x.shape());
    if (channels % (side * side) != 0)
      reject("{} channels do not fill blocks of side {}", channels, side);
    const int64_t depth = channels / (side * side);
    const Tensor blocks =
        is_depth_last
            ? x.reshape({batch, side, side, depth, height, width}).permute({0, 3, 4, 1, 5, 2})
            : x.reshape({batch, depth, side, side, height, width}).permute({0, 1, 4, 2, 5, 3});
    return blocks.reshape({batch, depth, height * side, width * side});
  });
}

OpKernel plan_space_to_depth(NodePlan& node) {
  const int64_t side = block_side(node);
  node.gives(node.moves(Op::View, node.element(0)), [&] {
    const auto [batch, channels, height, width] =
        image_sizes(node.type(0).shape.value_or(Sizes(4)));
    return Sizes{batch, channels * (side * side), height / side, width / side};
  });
  return rearranging([side, is_depth_last = has_depth_last(node)](const Tensor& x, const Inputs&) {
    const auto [batch, channels, height, width] = image_sizes(x.shape());
    if (height % side != 0 || width % side != 0)
      reject("blocks of side {} do not tile an image of {} by {}", side, height, width);
    const Tensor blocks = x.reshape({batch, channels, height / side, side, width / side, side});
    return (is_depth_last ? blocks.permute({0, 3, 5, 1, 2, 4}) : blocks.permute({0, 1, 3, 5, 2, 4}))
        .reshape({batch, channels * side * side, height / side, width / side});
  });
}

/// How the blocks of Col2Im lie along one axis of the image.
struct BlockAxis {
  int64_t size;
  int64_t block;
  int64_t stride;
  int64_t dilation;
  int64_t pad_before;
  int64_t pad_after;

  int64_t block_count() const {
    if (size < 0 || block < 1) reject("an axis of size {} cannot have blocks of {}", size, block);
    const int64_t padded = checked_add(size, checked_add(pad_before, pad_after));
    const int64_t reach = checked_multiply(block - 1, dilation);
    if (reach >= padded) reject("a block of {} does not fit an axis of size {}", block, size);
    return ((padded - reach - 1) / stride) + 1;
  }
};

using List = std::optional<std::vector<int64_t>>;

List at_least(const NodePlan& node, std::string_view name, int64_t least) {
  List list = node.integers(name);
  if (list && std::ranges::any_of(*list, [&](int64_t value) { return value < least; }))
    malformed("its {} must be at least {}", name, least);
  return list;
}

struct BlockAttributes {
  std::vector<BlockAxis> axes(const std::vector<int64_t>& image,
                              const std::vector<int64_t>& block) const {
    const std::size_t rank = image.size();
    const auto strides = given_strides.value_or(std::vector<int64_t>(rank, 1));
    const auto dilations = given_dilations.value_or(std::vector<int64_t>(rank, 1));
    const auto pads = given_pads.value_or(std::vector<int64_t>(2 * rank, 0));
    if (block.size() != rank || strides.size() != rank || dilations.size() != rank ||
        pads.size() != 2 * rank)
      reject("its block, strides, dilations and pads must suit an image of {} axes", rank);
    std::vector<BlockAxis> all(rank);
    for (std::size_t axis = 0; axis < rank; ++axis) {
      all[axis] = {image[axis],     block[axis], strides[axis],
                   dilations[axis], pads[axis],  pads[rank + axis]};
    }
    return all;
  }

  List given_strides;
  List given_dilations;
  List given_pads;
};

/// Adds the element at one position of every block to the image, unless it falls in the padding.
void add_block_position(Tensor image, Tensor elements, const std::vector<BlockAxis>& axes,
                        int64_t position) {
  for (int64_t index = std::ssize(axes) - 1; index >= 0; --index) {
    const BlockAxis& along = axes[index];
    const int64_t axis = index + 2;
    int64_t start = (position % along.block * along.dilation) - along.pad_before;
    position /= along.block;
    if (start < 0) {
      const int64_t gap = -start - 1;
      elements = elements.slice(axis, {.start = (gap / along.stride) + 1});
      start = along.stride - 1 - (gap % along.stride);
    }
    image = image.slice(axis, {.start = start, .step = along.stride});
    const Slice both{.stop = std::min(image.size(axis), elements.size(axis))};
    image = image.slice(axis, both);
    elements = elements.slice(axis, both);
  }
  copy(elements, accumulate_into(image));
}

Tensor sum_of_blocks(const Tensor& x, const std::vector<BlockAxis>& axes) {
  Shape block;
  Shape counts;
  for (const BlockAxis& axis : axes) {
    counts.push_back(axis.block_count());
    block.push_back(axis.block);
  }
  if (x.rank() != 3 || x.size(1) % block.numel() != 0 || x.size(2) != counts.numel())
    reject("its input {} does not hold {} blocks of shape {}", x.shape(), counts, block);
  Shape image_shape{x.size(0), x.size(1) / block.numel()};
  Shape split_shape{image_shape[0], image_shape[1], block.numel()};
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    image_shape.push_back(axes[axis].size);
    split_shape.push_back(counts[axis]);
  }
  const Tensor image =
      empty(image_shape, dtypes::halves.contains(x.dtype()) ? DType::F32 : x.dtype());
  copy(false, into(image));
  const Tensor columns = x.reshape(split_shape);
  for (int64_t position = 0; position < block.numel() && image.numel() != 0; ++position)
    add_block_position(image, columns.select(2, position), axes, position);
  return narrow(image, x.dtype());
}

OpKernel plan_col2im(NodePlan& node) {
  node.expect_integers(1);
  if (!node.element(0).is_string) node.widens(node.dtype(0));
  node.gives(node.moves(Op::Convert, node.element(0)), [&] {
    const Sizes columns = node.type(0).shape.value_or(Sizes(3));
    Sizes shape = node.values(1);
    shape.insert(shape.begin(), {columns.at(0), columns.at(1) / product(node.values(2))});
    return shape;
  });
  const BlockAttributes attributes{at_least(node, "strides", 1), at_least(node, "dilations", 1),
                                   at_least(node, "pads", 0)};
  return single([attributes, is_string = node.element(0).is_string](const Inputs& inputs) {
    const std::vector<BlockAxis> axes = attributes.axes(inputs.integers(1), inputs.integers(2));
    // The empty string has the number 0, so adding numbers is right until two others meet.
    if (is_string &&
        any(greater(sum_of_blocks(not_equal(inputs[0], 0).to(DType::I64), axes), 1)).item<bool>())
      reject("its blocks overlap, and strings have no sum");
    return sum_of_blocks(inputs[0], axes);
  });
}

}  // namespace

extern constexpr Family block_operators{
    {"Col2Im", 18, {3}, {dtypes::arithmetic, true}, plan_col2im},
    {"DepthToSpace", 1, {1}, takes::anything, plan_depth_to_space},
    {"SpaceToDepth", 1, {1}, takes::anything, plan_space_to_depth},
};

}  // namespace tenon::onnx
