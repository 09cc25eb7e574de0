// Operators that read a shape, or give a view of every element in another one.
#include <algorithm>

#include "core/axes.hpp"
#include "onnx/operators/framework/list_argument.hpp"
#include "onnx/operators/tensor/rearranging.hpp"

namespace tenon::onnx {
namespace {

using detail::reject;
using std::int64_t;

/// The elements keep their order, which even a packed dtype does without a copy.
void gives_reshaped(NodePlan& node, NodePlan::Rule rule) {
  node.expect_integers(1);
  node.gives(node.element(0), rule);
  node.gives_values([&] { return node.values(0); });
}

OpKernel plan_identity(NodePlan& node) {
  node.gives(node.type(0));
  return single([](const Inputs& inputs) { return inputs.value(0); });
}

OpKernel plan_shape(NodePlan& node) {
  node.element(0);
  const auto chosen = [start = node.integer("start", 0),
                       end = node.integer("end", max_rank)](const auto& sizes) {
    const int64_t rank = std::ssize(sizes);
    const auto clamped = [&](int64_t axis) {
      return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
    };
    return std::vector(sizes.begin() + clamped(start),
                       sizes.begin() + std::max(clamped(start), clamped(end)));
  };
  const std::optional<Sizes>& shape = node.type(0).shape;
  node.gives(DType::I64, [&] { return Sizes{shape ? std::ssize(chosen(*shape)) : Size()}; });
  node.gives_values([&] { return chosen(node.shape(0)); });
  return single([chosen](const Inputs& inputs) { return Tensor::from(chosen(inputs[0].shape())); });
}

OpKernel plan_size(NodePlan& node) {
  node.element(0);
  node.gives(Type::tensor(DType::I64, Sizes()));
  node.gives_values([&] { return Sizes{product(node.shape(0))}; });
  return single([](const Inputs& inputs) { return Tensor::from({inputs[0].numel()}, {}); });
}

/// What is left of the product of `sizes` after division by `factors`. Equal ones cancel first, so
/// they may be sums or 0.
Size remaining_size(Sizes sizes, const Sizes& factors) {
  Size divisor = 1;
  for (const Size& factor : factors) {
    const auto equal = std::ranges::find(sizes, factor);
    if (equal == sizes.end()) {
      divisor = divisor * factor;
    } else {
      sizes.erase(equal);
    }
  }
  return product(sizes) / divisor;
}

Sizes reshaped(const std::optional<Sizes>& shape, Sizes wanted, bool zero_is_a_size) {
  Sizes uncopied;
  Sizes given;
  std::vector<std::size_t> open;
  const Sizes old = shape.value_or(Sizes(wanted.size() + 1));
  for (std::size_t axis = 0; axis < old.size(); ++axis) {
    if (zero_is_a_size || axis >= wanted.size() || wanted[axis] != 0) uncopied.push_back(old[axis]);
  }
  for (std::size_t axis = 0; axis < wanted.size(); ++axis) {
    if (wanted[axis] == 0 && !zero_is_a_size) {
      wanted[axis] = old.at(axis);
    } else if (wanted[axis] == -1 || wanted[axis].is_unknown()) {
      open.push_back(axis);
    } else {
      given.push_back(wanted[axis]);
    }
  }
  if (open.size() == 1 && product(given) != 0) wanted[open[0]] = remaining_size(uncopied, given);
  const Size before = product(old);
  const Size after = product(wanted);
  if (open.size() <= 1 && before.is_number() && after.is_number() && before != after)
    reject("cannot give {} the shape {}", to_string(old), to_string(wanted));
  return wanted;
}

/// A 0 copies the size of the same axis. The copied axes play no part in working out a -1, so it
/// has a value even if one of them is empty.
Shape with_copied_sizes(Shape wanted, const Shape& old) {
  Shape uncopied = old;
  Shape given;
  for (std::size_t axis = 0; axis < wanted.size(); ++axis) {
    if (wanted[axis] == 0) {
      if (axis >= old.size()) reject("a 0 copies the size of axis {}, which {} lacks", axis, old);
      wanted[axis] = std::exchange(uncopied[axis], 1);
    } else if (wanted[axis] != -1) {
      given.push_back(wanted[axis]);
    }
  }
  if (old.numel() == 0 && std::ranges::count(wanted, -1) == 1 &&
      uncopied.numel() % given.numel() == 0)
    *std::ranges::find(wanted, -1) = uncopied.numel() / given.numel();
  return wanted;
}

OpKernel plan_reshape(NodePlan& node) {
  if (!node.has_input(1) && (node.opset() >= 5 || !node.has_attribute("shape")))
    detail::malformed("its shape is missing");
  const ListArgument shape(node, "shape", 1);
  const bool zero_is_a_size = node.integer("allowzero", 0) != 0;
  gives_reshaped(node, [&] { return reshaped(node.type(0).shape, shape(node), zero_is_a_size); });
  return single([shape, zero_is_a_size](const Inputs& inputs) {
    const Shape wanted = shape(inputs);
    return inputs[0].reshape(zero_is_a_size ? wanted
                                            : with_copied_sizes(wanted, inputs[0].shape()));
  });
}

OpKernel plan_flatten(NodePlan& node) {
  const auto row_axes = [axis = node.integer("axis", 1)](std::size_t rank) {
    return static_cast<int64_t>(
        std::cmp_equal(axis, rank) ? rank : detail::resolve_axis("its input", axis, rank));
  };
  gives_reshaped(node, [&] {
    if (!node.type(0).shape) return Sizes(2);
    const Sizes& sizes = node.shape(0);
    const auto cut = sizes.begin() + row_axes(sizes.size());
    return Sizes{product(Sizes(sizes.begin(), cut)), product(Sizes(cut, sizes.end()))};
  });
  return single([row_axes](const Inputs& inputs) {
    const std::span sizes(inputs[0].shape());
    const int64_t cut = row_axes(sizes.size());
    return inputs[0].reshape({Shape(sizes.first(cut)).numel(), Shape(sizes.subspan(cut)).numel()});
  });
}

Sizes squeezed(Sizes shape, const Sizes& axes) {
  if (axes.empty()) {
    // An open size may turn out to be 1.
    if (!are_numbers(shape)) throw Undetermined();
    std::erase(shape, 1);
    return shape;
  }
  if (!are_numbers(axes) && axes.size() <= shape.size()) return Sizes(shape.size() - axes.size());
  const detail::AxisSet dropped =
      detail::axis_set(detail::resolve_axes("its input", numbers(axes), shape.size()));
  Sizes kept;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (dropped[axis]) {
      unify(shape[axis], 1);
    } else {
      kept.push_back(shape[axis]);
    }
  }
  return kept;
}

OpKernel plan_squeeze(NodePlan& node) {
  const ListArgument axes(node, "axes", 1);
  gives_reshaped(node, [&] { return squeezed(node.shape(0), axes(node)); });
  return single([axes](const Inputs& inputs) {
    const std::vector<int64_t> given = axes(inputs);
    return given.empty() ? inputs[0].squeeze() : inputs[0].squeeze(given);
  });
}

Sizes unsqueezed(Sizes shape, const Sizes& axes) {
  const std::size_t rank = shape.size() + axes.size();
  if (!are_numbers(axes)) return Sizes(rank);
  IntList added = detail::resolve_axes("its output", numbers(axes), rank);
  std::ranges::sort(added);
  for (const int64_t axis : added) shape.insert(shape.begin() + axis, 1);
  return shape;
}

OpKernel plan_unsqueeze(NodePlan& node) {
  if (!node.has_input(1)) node.required<std::vector<int64_t>>("axes");
  const ListArgument axes(node, "axes", 1);
  gives_reshaped(node, [&] { return unsqueezed(node.shape(0), axes(node)); });
  return single([axes](const Inputs& inputs) { return inputs[0].unsqueeze(axes(inputs)); });
}

OpKernel plan_transpose(NodePlan& node) {
  const std::optional<std::vector<int64_t>> order = node.integers("perm");
  node.gives(node.moves(Op::View, node.element(0)), [&] {
    if (!order) return Sizes(node.shape(0).rbegin(), node.shape(0).rend());
    const Sizes shape = node.type(0).shape.value_or(Sizes(order->size()));
    Sizes permuted;
    for (const int64_t axis : listed_axes(order, shape.size(), shape.size()))
      permuted.push_back(shape[axis]);
    return permuted;
  });
  const auto transposed = [order](const Tensor& x) {
    return order ? x.permute(*order) : x.transpose();
  };
  gives_moved_values(node, transposed);
  return rearranging([transposed](const Tensor& x, const Inputs&) { return transposed(x); });
}

Tensor expanded(const Tensor& x, const Shape& shape) {
  return x.broadcast_to(broadcast_shapes(x.shape(), shape));
}

OpKernel plan_expand(NodePlan& node) {
  node.expect_integers(1);
  node.gives(node.moves(Op::View, node.element(0)),
             [&] { return broadcast(node.shape(0), node.values(1)); });
  gives_moved_values(node, [&](const Tensor& x) { return expanded(x, numbers(node.values(1))); });
  return rearranging(
      [](const Tensor& x, const Inputs& inputs) { return expanded(x, inputs.integers(1)); });
}

}  // namespace

extern constexpr Family shape_operators{
    {"Expand", 8, {2}, takes::anything, plan_expand},
    {"Flatten", 1, {1}, takes::anything, plan_flatten},
    {"Identity", 1, {1}, takes::anything, plan_identity},
    // In one process, a wire only passes its value on.
    {"tenon.wire.Recv", 1, {1}, takes::any_dtype, plan_identity},
    {"tenon.wire.Send", 1, {1}, takes::any_dtype, plan_identity},
    {"Reshape", 1, {1, 2}, takes::anything, plan_reshape},
    {"Shape", 1, {1}, takes::anything, plan_shape},
    {"Size", 1, {1}, takes::anything, plan_size},
    {"Squeeze", 1, {1, 2}, takes::anything, plan_squeeze},
    {"Transpose", 1, {1}, takes::anything, plan_transpose},
    {"Unsqueeze", 1, {1, 2}, takes::anything, plan_unsqueeze},
};

}  // namespace tenon::onnx
