// Operators that join, repeat, pad and mask tensors.
#include <algorithm>
#include <ranges>

#include "core/integer_math.hpp"
#include "onnx/operators/tensor/rearranging.hpp"
#include "ops/nn/kv_cache.hpp"
#include "tenon/ops/rearrange.hpp"

namespace tenon::onnx {
namespace {

using detail::checked_add;
using detail::malformed;
using detail::reject;
using std::int64_t;

/// A size of the result beside the joined axis. An operand that is empty along that axis has no say
/// in it, unless all are, so one that may be empty only gives a likely size.
Size size_beside(NodePlan& node, std::size_t along, std::size_t other) {
  const auto shape_of = [&](std::size_t input) {
    return node.type(input).shape.value_or(Sizes(std::max(along, other) + 1));
  };
  Size certain;
  std::vector<Size> possible;
  for (std::size_t input = 0; input < node.input_count(); ++input) {
    const Sizes part = shape_of(input);
    if (!part[along].is_number() || (input == 0 && part[along] == 0)) {
      possible.push_back(part[other]);
    } else if (part[along] != 0) {
      certain = unify(certain, part[other]);
    }
  }
  if (!certain.is_unknown() || possible.empty()) return certain;
  const auto is_filled = [&](std::size_t input) {
    const Size length = shape_of(input)[along];
    return length.is_number() && length != 0;
  };
  if (std::ranges::none_of(std::views::iota(std::size_t{0}, node.input_count()), is_filled) &&
      std::ranges::count(possible, possible[0]) == std::ssize(possible))
    return possible[0];
  Size likely;
  for (const Size& size : possible) likely = likely.is_number() ? likely : unify(likely, size);
  return node.presumed(likely);
}

Sizes joined_shape(NodePlan& node, int64_t axis) {
  std::optional<Sizes> joined;
  std::size_t along = 0;
  Size total = 0;
  for (std::size_t input = 0; input < node.input_count(); ++input) {
    const std::optional<Sizes>& part = node.type(input).shape;
    total = total + (part ? node.size(input, axis) : Size());
    if (!part) continue;
    if (!joined) joined = part;
    if (part->size() != joined->size())
      reject("{} and {} differ in rank", to_string(*joined), to_string(*part));
    along = node.axis(input, axis);
  }
  if (!joined) throw Undetermined();
  for (std::size_t other = 0; other < joined->size(); ++other)
    (*joined)[other] = other == along ? total : size_beside(node, along, other);
  return *joined;
}

/// Without those that are empty along the axis and differ from the rest in other sizes.
std::vector<Tensor> fitting_parts(std::vector<Tensor> parts, int64_t axis) {
  const int64_t rank = parts[0].rank();
  if (axis < -rank || axis >= rank) return parts;
  const auto is_empty = [&](const Tensor& part) {
    return part.rank() == rank && part.size(axis) == 0;
  };
  const auto filled = std::ranges::find_if_not(parts, is_empty);
  const Tensor& model = filled == parts.end() ? parts[0] : *filled;
  if (model.rank() != rank) return parts;
  Shape fitting = model.shape();
  fitting[axis < 0 ? axis + rank : axis] = 0;
  std::erase_if(parts,
                [&](const Tensor& part) { return is_empty(part) && part.shape() != fitting; });
  return parts;
}

OpKernel plan_concat(NodePlan& node) {
  const int64_t axis = node.opset() < 4 ? node.integer("axis", 1) : node.required<int64_t>("axis");
  node.gives(node.moves(Op::Concat, node.shared_element()),
             [&] { return joined_shape(node, axis); });
  const auto join = [axis](const std::vector<Tensor>& parts) { return concat(parts, axis); };
  node.gives_values([&] { return moved_values(node, node.input_count(), join); });
  return single([axis](const Inputs& inputs) {
    const std::vector<Tensor> parts = fitting_parts(inputs.tensors(), axis);
    return parts.size() == 2 ? detail::append(parts[0], parts[1], axis) : concat(parts, axis);
  });
}

/// The first opset repeats one axis, and gives the count and the axis in the dtype of the data.
OpKernel plan_tile_along_axis(NodePlan& node) {
  node.dtype(1);
  node.dtype(2);
  gives_same_rank(node, node.moves(Op::Repeat, node.element(0)), [&] {
    Sizes shape = node.shape(0);
    Size& size = shape[node.axis(0, node.constant(2).item<int64_t>())];
    size = size * (node.type(1).constant ? node.constant(1).item<int64_t>() : Size());
    return shape;
  });
  return single([](const Inputs& inputs) {
    std::vector<int64_t> counts(inputs[0].rank(), 1);
    const IntList axis = listed_axes(std::vector{inputs[2].item<int64_t>()}, 1, counts.size());
    counts[axis[0]] = inputs[1].item<int64_t>();
    return tile(inputs[0], counts);
  });
}

void check_one_for_each_axis(std::size_t count, std::size_t rank) {
  if (count != rank) reject("its input has {} axes, but it has values for {}", rank, count);
}

OpKernel plan_tile(NodePlan& node) {
  if (node.opset() < 6) return plan_tile_along_axis(node);
  if (node.has_input(2)) malformed("it has 3 inputs, and takes 2 at most");
  node.expect_integers(1);
  gives_same_rank(node, node.moves(Op::Repeat, node.element(0)), [&] {
    const Sizes counts = node.values(1);
    Sizes shape = node.type(0).shape.value_or(Sizes(counts.size()));
    check_one_for_each_axis(counts.size(), shape.size());
    std::ranges::transform(shape, counts, shape.begin(), std::multiplies());
    return shape;
  });
  gives_moved_values(node, [&](const Tensor& x) { return tile(x, numbers(node.values(1))); });
  return single([](const Inputs& inputs) {
    const std::vector<int64_t> counts = inputs.integers(1);
    check_one_for_each_axis(counts.size(), inputs[0].shape().size());
    return tile(inputs[0], counts);
  });
}

/// The axes that `count` values are for: those that are named, or else all.
IntList chosen_axes(const std::optional<std::vector<int64_t>>& axes, std::size_t count,
                    std::size_t rank) {
  if (!axes) check_one_for_each_axis(count, rank);
  return listed_axes(axes, count, rank);
}

/// A negative width crops. That comes first, so the borders are made from what is left.
Tensor crop_and_pad(Tensor x, std::vector<PadWidth> widths, const PadOptions& options) {
  bool grows = false;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const auto [before, after] = widths[axis];
    const int64_t size = x.size(axis);
    const int64_t total = checked_add(size, checked_add(before, after));
    if (total < 0) reject("the pads ({}, {}) take more than axis {} has", before, after, axis);
    x = x.slice(axis, {-std::clamp<int64_t>(before, -size, 0),
                       size + std::clamp<int64_t>(after, -size, 0)});
    const int64_t added = total - x.size(axis);
    const int64_t leading = std::clamp<int64_t>(before, 0, added);
    widths[axis] = {leading, added - leading};
    grows |= added != 0;
  }
  return grows ? pad(x, widths, options) : x;
}

PadOptions pad_options(const NodePlan& node) {
  constexpr std::array modes{PadMode::Constant, PadMode::Reflect, PadMode::Edge, PadMode::Wrap};
  PadOptions options{.mode = modes[node.choice("mode", {"constant", "reflect", "edge", "wrap"})]};
  if (const auto value = node.attribute<float>("value"))
    options.value = Tensor::from({*value}).to(node.dtype(0));
  return options;
}

/// The pads hold the starts of all their axes, and then the ends.
IntList padded_axes(const std::optional<std::vector<int64_t>>& axes, std::size_t pads,
                    std::size_t rank) {
  if (pads % 2 != 0) reject("it needs two pads for each axis, but has {}", pads);
  return chosen_axes(axes, pads / 2, rank);
}

void check_pad_inputs(const NodePlan& node, std::string_view attribute) {
  if (!node.has_input(1)) {
    node.required<std::vector<int64_t>>(attribute);
  } else if (!dtypes::integers.contains(node.dtype(1))) {
    malformed("its input 1 must hold integers, not {}", node.dtype(1));
  }
  if (node.has_input(2) && node.element(2) != node.element(0)) {
    malformed("its value must be {}, not {}", to_string(node.element(0)),
              to_string(node.element(2)));
  }
  node.expect_integers(3);
}

OpKernel plan_pad(NodePlan& node) {
  const std::string_view attribute = node.opset() < 2 ? "paddings" : "pads";
  check_pad_inputs(node, attribute);
  const ListArgument pad_list(node, attribute, 1);
  const ListArgument axis_list(node, "axes", 3);
  gives_same_rank(node, node.moves(Op::Pad, node.element(0)), [&] {
    Sizes shape = node.shape(0);
    const Sizes pads = pad_list(node);
    const IntList axes = padded_axes(axis_list.find_numbers(node), pads.size(), shape.size());
    for (std::size_t index = 0; index < axes.size(); ++index)
      shape[axes[index]] = shape[axes[index]] + pads[index] + pads[index + axes.size()];
    return shape;
  });
  return rearranging(
      [pad_list, axis_list, fixed = pad_options(node)](const Tensor& x, const Inputs& inputs) {
        const std::vector<int64_t> pads = pad_list(inputs);
        const IntList axes = padded_axes(axis_list.find(inputs), pads.size(), x.shape().size());
        std::vector<PadWidth> widths(x.rank());
        for (std::size_t index = 0; index < axes.size(); ++index)
          widths[axes[index]] = {pads[index], pads[index + axes.size()]};
        PadOptions options = fixed;
        if (inputs.has(2) && options.mode == PadMode::Constant) options.value = inputs[2];
        return crop_and_pad(x, std::move(widths), options);
      });
}

OpKernel plan_center_crop_pad(NodePlan& node) {
  node.expect_integers(1);
  const std::optional<std::vector<int64_t>> named = node.integers("axes");
  gives_same_rank(node, node.moves(Op::Pad, node.element(0)), [&] {
    Sizes shape = node.shape(0);
    const Sizes sizes = node.values(1);
    const IntList axes = chosen_axes(named, sizes.size(), shape.size());
    for (std::size_t index = 0; index < axes.size(); ++index) shape[axes[index]] = sizes[index];
    return shape;
  });
  return rearranging([named](const Tensor& x, const Inputs& inputs) {
    const std::vector<int64_t> sizes = inputs.integers(1);
    const IntList axes = chosen_axes(named, sizes.size(), x.shape().size());
    std::vector<PadWidth> widths(x.rank());
    for (std::size_t index = 0; index < axes.size(); ++index) {
      if (sizes[index] < 0) reject("the size {} is negative", sizes[index]);
      const int64_t change = sizes[index] - x.size(axes[index]);
      widths[axes[index]] = {change / 2, change - (change / 2)};
    }
    return crop_and_pad(x, std::move(widths), {});
  });
}

OpKernel plan_trilu(NodePlan& node) {
  node.expect_integers(1);
  node.gives_like(node.moves(Op::Triangle, node.element(0)), 0);
  return single([is_upper = node.integer("upper", 1) != 0](const Inputs& inputs) {
    const int64_t offset = inputs.has(1) ? inputs[1].item<int64_t>() : 0;
    return is_upper ? triu(inputs[0], offset) : tril(inputs[0], offset);
  });
}

}  // namespace

extern constexpr Family movement_operators{
    {"CenterCropPad", 18, {2}, takes::anything, plan_center_crop_pad},
    {"Concat", 1, {1, Operator::unbounded}, takes::anything, plan_concat},
    {"Pad", 1, {1, 4}, takes::anything, plan_pad},
    {"Tile", 1, {2, 3}, takes::anything, plan_tile},
    {"Trilu", 14, {1, 2}, takes::anything, plan_trilu},
};

}  // namespace tenon::onnx
