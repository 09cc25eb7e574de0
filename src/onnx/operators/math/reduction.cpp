// Reductions, and running sums and products.
#include "ops/reduce/reduction.hpp"

#include <numeric>

#include "core/axes.hpp"
#include "onnx/operators/framework/list_argument.hpp"
#include "onnx/operators/framework/operator.hpp"
#include "onnx/operators/framework/tiling.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/contraction.hpp"
#include "tenon/ops/math.hpp"
#include "tenon/ops/scan.hpp"

namespace tenon::onnx {
namespace {

using detail::axis_set;
using detail::AxisSet;
using detail::resolve_axes;

// Each of these may give a wider dtype than that of `x`.
using Reducer = Tensor (*)(const Tensor& x, const Axes& axes, bool keepdims);

template <Op op>
Tensor fold(const Tensor& x, const Axes& axes, bool keepdims) {
  return detail::fold(op, x, axes, {.keepdims = keepdims, .dtype = x.dtype()});
}

/// The mean of integers is their sum divided by their count, truncated.
Tensor average(const Tensor& x, const Axes& axes, bool keepdims) {
  if (!is_integer(x.dtype())) return fold<Op::ReduceMean>(x, axes, keepdims);
  const Tensor total = sum(x, axes, {.keepdims = keepdims});
  const std::int64_t count = x.numel() == 0 ? 1 : x.numel() / total.numel();
  return tenon::div(total, count);
}

Tensor sum_of_magnitudes(const Tensor& x, const Axes& axes, bool keepdims) {
  if (is_integer(x.dtype())) return fold<Op::ReduceSum>(tenon::abs(x), axes, keepdims);
  return vector_norm(x, axes, {.order = 1, .keepdims = keepdims});
}

Tensor euclidean_norm(const Tensor& x, const Axes& axes, bool keepdims) {
  return vector_norm(x, axes, {.keepdims = keepdims});
}

Tensor sum_of_squares(const Tensor& x, const Axes& axes, bool keepdims) {
  // A product stores no squares, and keeps those of halves in f32.
  const IntList summed = resolve_axes("its input", axes, x.shape().size());
  const IntList kept = detail::axes_in(~axis_set(summed), x.shape().size());
  const Tensor total = dot_general(x, x, {summed, summed, kept, kept});
  return keepdims ? total.unsqueeze(summed) : total;
}

Tensor log_of_sum(const Tensor& x, const Axes& axes, bool keepdims) {
  const DType wide = is_float(x.dtype()) && x.dtype() != DType::F64 ? DType::F32 : DType::F64;
  const IntList summed = resolve_axes("its input", axes, x.shape().size());
  Shape shape = x.shape();
  for (const std::int64_t axis : summed) shape[axis] = 1;
  const Tiling kept{detail::axes_in(~axis_set(summed), shape.size())};
  const Tensor logs = map_tiles(shape, kept, [&](TileCut cut) {
    return tenon::log(sum(cut(x), axes, {.keepdims = true, .dtype = wide})).to(x.dtype());
  });
  return keepdims ? logs : logs.squeeze(summed);
}

Tensor log_sum_exp(const Tensor& x, const Axes& axes, bool keepdims) {
  return logsumexp(x, axes, {.keepdims = keepdims});
}

Sizes reduced_shape(const Sizes& shape, const Axes& axes, bool keepdims) {
  const AxisSet reduced = axis_set(resolve_axes("its input", axes, shape.size()));
  Sizes result;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (!reduced[axis] || keepdims) result.push_back(reduced[axis] ? Size(1) : shape[axis]);
  }
  return result;
}

/// The axes of a Reduce node, and what becomes of them.
struct ReducedAxes {
  ListArgument list;
  bool keepdims;
  bool none_means_all;

  Axes chosen(const std::vector<std::int64_t>& listed) const {
    return listed.empty() && none_means_all ? Axes() : Axes(listed);
  }

  Sizes result_shape(const NodePlan& node) const {
    try {
      const Axes axes = chosen(numbers(list(node)));
      return axes.is_all() && !keepdims ? Sizes() : reduced_shape(node.shape(0), axes, keepdims);
    } catch (const Undetermined&) {
      const std::int64_t rank = node.rank(0) - (keepdims ? 0 : std::ssize(list(node)));
      if (rank < 0) detail::reject("it names more axes than its input has");
      return Sizes(rank);
    }
  }
};

template <Op op, Reducer reduce = fold<op>>
OpKernel plan_reduce(NodePlan& node) {
  const DType dtype = node.dtype(0);
  node.expect_integers(1);
  node.uses(op, dtype);
  const ReducedAxes axes{.list = ListArgument(node, "axes", 1),
                         .keepdims = node.flag("keepdims", true),
                         .none_means_all = !node.flag("noop_with_empty_axes")};
  node.gives(dtype, [&] { return axes.result_shape(node); });
  return single([dtype, axes](const Inputs& inputs) {
    return reduce(inputs[0], axes.chosen(axes.list(inputs)), axes.keepdims).to(dtype);
  });
}

OpKernel plan_log_of_sum(NodePlan& node) {
  node.needs(is_float(node.dtype(0)) ? also::math : also::math | also::f64);
  return plan_reduce<Op::ReduceSum, log_of_sum>(node);
}

// Models count elements with these two. Their rules for values apply where the output has one
// element, and only to i64: sizes do not wrap as narrower integers would.

OpKernel plan_sum(NodePlan& node) {
  OpKernel kernel = plan_reduce<Op::ReduceSum>(node);
  if (node.dtype(0) != DType::I64) return kernel;
  node.gives_values([&] {
    const Sizes terms = node.values(0);
    return Sizes{std::accumulate(terms.begin(), terms.end(), Size(0))};
  });
  return kernel;
}

OpKernel plan_product(NodePlan& node) {
  OpKernel kernel = plan_reduce<Op::ReduceProd>(node);
  if (node.dtype(0) == DType::I64)
    node.gives_values([&] { return Sizes{product(node.values(0))}; });
  return kernel;
}

/// An empty axis has no extreme, but none is asked for if another axis is empty too.
Tensor searchable(const Tensor& x, std::int64_t axis) {
  Shape shape = x.shape();
  shape[detail::resolve_axis("its input", axis, shape.size())] = 1;
  return shape.numel() == 0 ? x.reshape(shape) : x;
}

template <Op op>
OpKernel plan_search(NodePlan& node) {
  const std::int64_t axis = node.integer("axis", 0);
  const ReduceOptions options{.keepdims = node.flag("keepdims", true)};
  node.gives(node.uses(op, node.dtype(0)),
             [&] { return reduced_shape(node.shape(0), axis, options.keepdims); });
  return single([=, takes_last = node.flag("select_last_index")](const Inputs& inputs) {
    Tensor x = takes_last ? inputs[0].flip(axis) : inputs[0];
    if (x.size(axis) == 0) x = searchable(x, axis);
    const Tensor found = op == Op::Argmax ? argmax(x, axis, options) : argmin(x, axis, options);
    return takes_last ? sub(x.size(axis) - 1, found) : found;
  });
}

Axes spatial_axes(std::size_t rank) {
  if (rank < 2) detail::reject("its input must be [batch, channels, spatial...]");
  return detail::axis_range(2, rank);
}

void gives_pooled(NodePlan& node, Op op) {
  node.gives(node.uses(op, node.dtype(0)),
             [&] { return reduced_shape(node.shape(0), spatial_axes(node.rank(0)), true); });
}

template <Op op>
OpKernel plan_global_pool(NodePlan& node) {
  gives_pooled(node, op);
  return single([](const Inputs& inputs) {
    return fold<op>(inputs[0], spatial_axes(inputs[0].rank()), true);
  });
}

OpKernel plan_global_lp_pool(NodePlan& node) {
  const double order =
      node.opset() < 2 ? node.real("p", 2) : static_cast<double>(node.integer("p", 2));
  if (!(order > 0)) detail::malformed("p must be positive, not {}", order);
  gives_pooled(node, Op::ReduceNorm);
  return single([order](const Inputs& inputs) {
    return vector_norm(inputs[0], spatial_axes(inputs[0].rank()),
                       {.order = order, .keepdims = true});
  });
}

template <Op op>
OpKernel plan_cumulative(NodePlan& node) {
  node.expect_integers(1);
  node.uses(op, node.dtype(0));
  node.gives_like(node.dtype(0), 0);
  const ScanOptions options{
      .dtype = node.dtype(0), .exclusive = node.flag("exclusive"), .reverse = node.flag("reverse")};
  return single([options](const Inputs& inputs) {
    const auto axis = inputs[1].item<std::int64_t>();
    return op == Op::CumulativeSum ? cumsum(inputs[0], axis, options)
                                   : cumprod(inputs[0], axis, options);
  });
}

OpKernel plan_log_cumulative(NodePlan& node) {
  const std::int64_t axis = node.integer("axis", 0);
  node.gives(node.uses(Op::CumulativeLogsumexp, node.dtype(0)), [&] {
    node.axis(0, axis);
    return node.shape(0);
  });
  return single([axis](const Inputs& inputs) { return logcumsumexp(inputs[0], axis); });
}

}  // namespace

extern constexpr Family reduction_operators{
    {"ArgMax", 1, {1}, takes::ordered, plan_search<Op::Argmax>},
    {"ArgMin", 1, {1}, takes::ordered, plan_search<Op::Argmin>},
    {"CumProd", 26, {2}, takes::numbers, plan_cumulative<Op::CumulativeProd>},
    {"CumSum", 11, {2}, takes::numbers, plan_cumulative<Op::CumulativeSum>},
    {"GlobalAveragePool", 1, {1}, takes::floats, plan_global_pool<Op::ReduceMean>},
    {"GlobalLpPool", 1, {1}, takes::floats, plan_global_lp_pool, also::statistics},
    {"GlobalMaxPool", 1, {1}, takes::ordered, plan_global_pool<Op::ReduceMax>},
    {"LogCumSumExp", 29, {1}, takes::floats, plan_log_cumulative},
    {"ReduceL1",
     1,
     {1, 2},
     takes::reals,
     plan_reduce<Op::ReduceNorm, sum_of_magnitudes>,
     also::statistics},
    {"ReduceL2",
     1,
     {1, 2},
     takes::reals,
     plan_reduce<Op::ReduceNorm, euclidean_norm>,
     also::statistics},
    {"ReduceLogSum", 1, {1, 2}, takes::reals, plan_log_of_sum},
    {"ReduceLogSumExp", 1, {1, 2}, takes::reals, plan_reduce<Op::ReduceLogsumexp, log_sum_exp>},
    {"ReduceMax", 1, {1, 2}, takes::ordered, plan_reduce<Op::ReduceMax>},
    {"ReduceMean", 1, {1, 2}, takes::numbers, plan_reduce<Op::ReduceMean, average>},
    {"ReduceMin", 1, {1, 2}, takes::ordered, plan_reduce<Op::ReduceMin>},
    {"ReduceProd", 1, {1, 2}, takes::numbers, plan_product},
    {"ReduceSum", 1, {1, 2}, takes::numbers, plan_sum},
    {"ReduceSumSquare",
     1,
     {1, 2},
     takes::numbers,
     plan_reduce<Op::ReduceSum, sum_of_squares>,
     also::products},
};

}  // namespace tenon::onnx
