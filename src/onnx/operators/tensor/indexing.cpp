// Operators that read or write elements at positions that another tensor gives.
#include "tenon/ops/indexing.hpp"

#include <algorithm>

#include "core/axes.hpp"
#include "io/file.hpp"
#include "onnx/graph/string_pool.hpp"
#include "onnx/operators/tensor/rearranging.hpp"
#include "ops/movement/indexing.hpp"
#include "ops/nn/kv_cache.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/ranges.hpp"
#include "tenon/ops/rearrange.hpp"
#include "tenon/ops/reduction.hpp"
#include "tenon/ops/views.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;
using detail::reject;
using std::int64_t;

OpKernel plan_gather(NodePlan& node) {
  node.expect_integers(1);
  const int64_t axis = node.integer("axis", 0);
  node.gives(node.moves(Op::Take, node.element(0)), [&] {
    Sizes shape = node.shape(0);
    const auto place = shape.erase(shape.begin() + static_cast<int64_t>(node.axis(0, axis)));
    shape.insert(place, node.shape(1).begin(), node.shape(1).end());
    return shape;
  });
  gives_moved_values(node, [&](const Tensor& x) { return take(x, node.constant(1), axis); });
  node.only_moves(0);
  const std::optional<Tensor>& indices = node.type(1).constant;
  const bool picks_one = indices && indices->rank() == 0 && is_signed_integer(indices->dtype());
  return single([=, index = picks_one ? indices->item<int64_t>() : 0](const Inputs& inputs) {
    const Tensor& x = inputs[0];
    // One slice of the first axis, such as a layer's part of a stacked KV cache, needs no copy.
    if (picks_one && axis == 0 && x.rank() > 1 && !is_packed(x.dtype()) && x.is_contiguous() &&
        index >= -x.size(0) && index < x.size(0))
      return detail::aligned(x[index]);
    return take(x, inputs[1], axis);
  });
}

OpKernel plan_gather_elements(NodePlan& node) {
  node.expect_integers(1);
  const int64_t axis = node.integer("axis", 0);
  gives_same_rank(node, node.moves(Op::Gather, node.element(0)), [&] { return node.shape(1); });
  gives_moved_values(node, [&](const Tensor& x) { return gather(x, node.constant(1), axis); });
  return single([axis](const Inputs& inputs) { return gather(inputs[0], inputs[1], axis); });
}

OpKernel plan_gather_nd(NodePlan& node) {
  node.expect_integers(1);
  const GatherNdOptions options{.batch_dims = node.integer("batch_dims", 0)};
  if (options.batch_dims < 0) malformed("batch_dims must not be negative");
  node.gives(node.moves(Op::Gather, node.element(0)), [&] {
    const int64_t indexed = (node.size(1, -1) + options.batch_dims).number();
    if (indexed < 0 || indexed > node.rank(0))
      reject("its indices have too many coordinates for {}", to_string(node.shape(0)));
    Sizes shape(node.shape(1).begin(), node.shape(1).end() - 1);
    shape.insert(shape.end(), node.shape(0).begin() + indexed, node.shape(0).end());
    return shape;
  });
  gives_moved_values(node,
                     [&](const Tensor& x) { return gather_nd(x, node.constant(1), options); });
  return single(
      [options](const Inputs& inputs) { return gather_nd(inputs[0], inputs[1], options); });
}

void expect_updates_like_data(const NodePlan& node, std::size_t updates) {
  if (node.element(updates) == node.element(0)) return;
  malformed("its updates must be {}, not {}", to_string(node.element(0)),
            to_string(node.element(updates)));
}

/// The tensor functions would broadcast them, which ONNX does not.
void check_updates(const Tensor& updates, const Shape& shape) {
  if (updates.shape() != shape)
    reject("its updates must have the shape {}, not {}", shape, updates.shape());
}

struct Scattering {
  ScatterOptions options;
  /// Whether strings meet in a reduction, which their numbers cannot serve.
  bool needs_texts;
  bool takes_mean = false;
};

/// The dtype in which the terms of a mean are added.
DType mean_dtype(DType dtype) {
  if (is_float(dtype)) return DType::F64;
  return dtype == DType::U64 ? dtype : DType::I64;
}

/// How a node's indices reach a tensor that is shaped like its data.
struct Places {
  detail::FunctionRef<Tensor(const Tensor& x, const Operand& updates)> write;
  detail::FunctionRef<Tensor(const Tensor& x)> read;
};

/// The mean of each element and its updates. That of integers is floored, and is exact because
/// their quotients and remainders are added apart, which cannot overflow.
Tensor scattered_mean(const Inputs& inputs, const Places& places) {
  const DType dtype = inputs[0].dtype();
  const DType wide = mean_dtype(dtype);
  const Tensor x = widen(inputs[0], wide);
  const Tensor updates = widen(inputs[2], wide);
  const Tensor counts = places.write(ones(x.shape(), wide), 1);
  if (is_float(dtype)) return div(places.write(x, updates), counts).to(dtype);
  const Tensor divisors = places.read(counts);
  const Tensor quotients = places.write(floor_divide(x, counts), floor_divide(updates, divisors));
  const Tensor remainders = places.write(mod(x, counts), mod(updates, divisors));
  return add(quotients, floor_divide(remainders, counts)).to(dtype);
}

void plan_scattered_mean(NodePlan& node) {
  const ElementType element = node.element(0);
  if (element.is_string || !dtypes::reals.contains(element.dtype))
    malformed("the reduction mean takes integers and floats, not {}", to_string(element));
  const DType wide = mean_dtype(element.dtype);
  if (wide != element.dtype) node.widens(element.dtype, wide);
}

/// For a node whose inputs are the data, the indices and the updates.
Scattering plan_scattering(NodePlan& node) {
  using enum ScatterReduction;
  constexpr std::array reductions{None, Sum, Prod, Max, Min, Sum};
  constexpr std::array ops{Op::Scatter,    Op::ScatterSum, Op::ScatterProd,
                           Op::ScatterMax, Op::ScatterMin, Op::ScatterSum};
  const std::size_t chosen = node.choice("reduction", {"none", "add", "mul", "max", "min", "mean"});
  const bool takes_mean = chosen + 1 == reductions.size();
  if (!dtypes::integers.contains(node.dtype(1)))
    malformed("its input 1 must hold integers, not {}", node.dtype(1));
  expect_updates_like_data(node, 2);
  if (node.element(0).is_string && reductions[chosen] == Prod) malformed("strings have no product");
  if (takes_mean) plan_scattered_mean(node);
  node.gives_like(node.moves(ops[chosen], node.element(0)), 0);
  return {
      {reductions[chosen]}, node.element(0).is_string && reductions[chosen] != None, takes_mean};
}

/// The row-major position of each element.
Tensor positions_in(const Tensor& x) {
  return arange(x.numel()).reshape(x.shape());
}

/// `targets` has the position in the data of each update. Adding strings joins them.
Tensor scatter_texts(const Inputs& inputs, const Tensor& targets, ScatterReduction reduction) {
  Strings result = inputs.strings().read(inputs[0]);
  const std::vector<std::string> updates = inputs.strings().read(inputs[2]).values;
  const std::vector<int64_t> positions = targets.to_vector<int64_t>();
  for (std::size_t index = 0; index < positions.size(); ++index) {
    std::string& text = result.values[positions[index]];
    const std::string& update = updates[index];
    if (reduction == ScatterReduction::Sum) {
      text += update;
    } else if (reduction == ScatterReduction::Max ? update > text : update < text) {
      text = update;
    }
  }
  return inputs.strings().intern(result);
}

Tensor scattered(const Inputs& inputs, const Scattering& how, const Places& places) {
  if (how.takes_mean) return scattered_mean(inputs, places);
  if (!how.needs_texts) return places.write(inputs[0], inputs[2]);
  return scatter_texts(inputs, places.read(positions_in(inputs[0])), how.options.reduction);
}

OpKernel plan_scatter_elements(NodePlan& node) {
  return single(
      [how = plan_scattering(node), axis = node.integer("axis", 0)](const Inputs& inputs) {
        check_updates(inputs[2], inputs[1].shape());
        const auto write = [&](const Tensor& data, const Operand& updates) {
          return scatter(data, inputs[1], updates, axis, how.options);
        };
        const auto read = [&](const Tensor& data) { return gather(data, inputs[1], axis); };
        return scattered(inputs, how, {write, read});
      });
}

/// The shape of the slices of `x` at coordinates of this shape.
Shape picked_shape(const Shape& x, const Shape& indices) {
  if (indices.empty() || indices.back() > std::ssize(x))
    reject("indices of shape {} are no coordinates in {}", indices, x);
  Shape picked = indices;
  picked.erase(indices.size() - 1);
  for (const int64_t size : std::span(x).subspan(indices.back())) picked.push_back(size);
  return picked;
}

OpKernel plan_scatter_nd(NodePlan& node) {
  return single([how = plan_scattering(node)](const Inputs& inputs) {
    check_updates(inputs[2], picked_shape(inputs[0].shape(), inputs[1].shape()));
    const auto write = [&](const Tensor& data, const Operand& updates) {
      return scatter_nd(data, inputs[1], updates, how.options);
    };
    const auto read = [&](const Tensor& data) { return gather_nd(data, inputs[1]); };
    return scattered(inputs, how, {write, read});
  });
}

/// A vector with a value for each sample, as an i64 column.
Tensor batch_column(const Tensor& values, int64_t batch) {
  if (values.shape() != Shape{batch})
    reject("a batch of {} needs as many positions, not {}", batch, values.shape());
  return values.to(DType::I64).unsqueeze(1);
}

/// Only the verdict is read, so a session replays the node whatever the positions are.
void check_positions(const Tensor& positions, int64_t highest) {
  if (all(equal(clamp(positions, 0, highest), positions)).item<bool>()) return;
  reject("its positions must be from 0 to {}", highest);
}

OpKernel plan_tensor_scatter(NodePlan& node) {
  expect_updates_like_data(node, 1);
  node.expect_integers(2);
  const bool is_circular = node.choice("mode", {"linear", "circular"}) == 1;
  const auto mode = is_circular ? kernels::CacheMode::Circular : kernels::CacheMode::Linear;
  const int64_t axis = node.integer("axis", -2);
  node.gives_like(node.moves(Op::Scatter, node.element(0)), 0);
  return rearranging([axis, mode](const Tensor& cache, const Inputs& inputs) {
    const std::size_t along = detail::resolve_axis("its cache", axis, cache.shape().size());
    if (along == 0) reject("its axis cannot be that of the batch");
    const Tensor update = unpacked(inputs[1]);
    Shape expected = cache.shape();
    if (update.rank() == cache.rank())
      expected[along] = std::min(expected[along], update.size(axis));
    check_updates(update, expected);
    if (update.numel() == 0) return cache;
    const int64_t batch = cache.size(0);
    const Tensor starts = inputs.has(2) ? inputs[2] : zeros({batch}, DType::I64);
    return detail::write_tokens(cache, update, {along, batch_column(starts, batch), mode});
  });
}

OpKernel plan_reverse_sequence(NodePlan& node) {
  node.expect_integers(1);
  const int64_t batch_axis = node.integer("batch_axis", 1);
  if ((batch_axis != 0 && batch_axis != 1) || node.integer("time_axis", 0) != 1 - batch_axis)
    malformed("of batch_axis and time_axis, one must be 0 and the other 1");
  node.gives_like(node.moves(Op::Gather, node.element(0)), 0);
  return rearranging([batch_axis](const Tensor& x, const Inputs& inputs) {
    if (x.rank() < 2) reject("its input {} lacks an axis for the batch or for time", x.shape());
    const Tensor samples = x.transpose(0, batch_axis);
    const Tensor lengths = batch_column(inputs[1], samples.size(0));
    check_positions(lengths, samples.size(1));
    if (x.numel() == 0) return x;
    const Tensor times = arange(samples.size(1));
    const Tensor sources = where(less(times, lengths), sub(sub(lengths, 1), times), times);
    Tensor result = empty(x.shape(), x.dtype());
    gather_nd(samples, sources.unsqueeze(-1), {.batch_dims = 1},
              into(result.transpose(0, batch_axis)));
    return result;
  });
}

/// How many elements of an input are not zero, if it is a small constant.
Size true_count(const NodePlan& node, std::size_t input) {
  if (!node.type(input).constant) return {};
  return std::ranges::count(node.constant(input).to_vector<bool>(), true);
}

OpKernel plan_compress(NodePlan& node) {
  if (node.dtype(1) != DType::Bool) malformed("its condition must be bool, not {}", node.dtype(1));
  const std::optional<int64_t> axis = node.attribute<int64_t>("axis");
  node.gives(node.moves(Op::MaskedSelect, node.element(0)), [&] {
    Sizes shape = axis ? node.shape(0) : Sizes(1);
    shape[axis ? node.axis(0, *axis) : 0] = true_count(node, 1);
    return shape;
  });
  gives_moved_values(node, [&](const Tensor& x) { return compress(node.constant(1), x, axis); });
  return single([axis](const Inputs& inputs) { return compress(inputs[1], inputs[0], axis); });
}

/// The empty string, whose number is 0, counts as zero.
OpKernel plan_non_zero(NodePlan& node) {
  node.moves(Op::Nonzero, node.element(0));
  node.gives(DType::I64, [&] {
    return Sizes{node.type(0).shape ? node.rank(0) : Size(), true_count(node, 0)};
  });
  return single(
      [](const Inputs& inputs) { return detail::true_coordinates("NonZero", inputs[0], 0); });
}

}  // namespace

extern constexpr Family indexing_operators{
    {"Compress", 9, {2}, takes::anything, plan_compress},
    {"Gather", 1, {2}, takes::anything, plan_gather},
    {"GatherElements", 11, {2}, takes::anything, plan_gather_elements},
    {"GatherND", 11, {2}, takes::anything, plan_gather_nd},
    {"NonZero", 9, {1}, takes::anything, plan_non_zero},
    {"ReverseSequence", 10, {2}, takes::anything, plan_reverse_sequence},
    {"Scatter", 9, {3}, takes::anything, plan_scatter_elements},
    {"ScatterElements", 11, {3}, takes::anything, plan_scatter_elements},
    {"ScatterND", 11, {3}, takes::anything, plan_scatter_nd},
    {"TensorScatter", 24, {2, 3}, takes::anything, plan_tensor_scatter},
};

}  // namespace tenon::onnx
