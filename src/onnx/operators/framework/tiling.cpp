#include "onnx/operators/framework/tiling.hpp"

#include "core/axes.hpp"
#include "core/tensor/context.hpp"
#include "ops/dispatch/promotion.hpp"
#include "tenon/ops/movement.hpp"

namespace tenon::onnx {
namespace {

bool is_one_tile(const Shape& shape, const Tiling& tiling) {
  return shape.numel() / 4 <= tiling.elements ||
         std::ranges::all_of(tiling.axes, [&](std::int64_t axis) { return shape[axis] == 1; });
}

/// Cuts what `outer` has left, which has `elements`, along the axes from `level` on.
void cut_from(std::size_t level, std::int64_t elements, const Shape& shape, const Tiling& tiling,
              TileCut outer, detail::FunctionRef<void(TileCut)> work) {
  if (level == tiling.axes.size() || elements <= tiling.elements) return work(outer);
  const std::int64_t axis = tiling.axes[level];
  const std::int64_t each = elements / shape[axis];
  const std::int64_t length = std::max<std::int64_t>(tiling.elements / each, 1);
  for (std::int64_t first = 0; first < shape[axis]; first += length) {
    const auto cut = [&](const Tensor& x) {
      return x.size(axis) == 1 ? outer(x) : outer(x).slice(axis, {first, first + length});
    };
    cut_from(level + 1, each * length, shape, tiling, cut, work);
  }
}

/// Copies a tile of a result to its place. The first makes the whole, in its own memory order.
void join(const Tensor& tile, Value& whole, const Shape& tiled, const Tiling& tiling, TileCut cut) {
  if (!whole.has_value()) {
    Shape shape = tile.shape();
    for (const std::int64_t axis : tiling.axes) shape[axis] = tiled[axis];
    detail::Context& context = detail::Context::current();
    IntList order = detail::inherited_order({&tile, 1}, tile.shape());
    if (order.empty() || !context.allows_any_layout(shape))
      order = detail::axis_range(0, shape.size());
    whole = context.allocate(detail::Layout::dense(tile.dtype(), shape, order), {});
  }
  copy(tile, into(cut(whole.tensor())));
}

}  // namespace

Tiling Tiling::leading(const Tensor& x, std::int64_t count) {
  return around(x, std::max<std::int64_t>(count, 0), x.rank());
}

Tiling Tiling::around(const Tensor& x, std::int64_t first, std::int64_t end) {
  Tiling tiling;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    if (axis < first || axis >= end) tiling.axes.push_back(axis);
  }
  return tiling;
}

void for_each_tile(const Shape& shape, const Tiling& tiling,
                   detail::FunctionRef<void(TileCut)> work) {
  const auto whole = [](const Tensor& x) { return x; };
  if (is_one_tile(shape, tiling)) return work(whole);
  cut_from(0, shape.numel(), shape, tiling, whole, work);
}

Tensor map_tiles(const Shape& shape, const Tiling& tiling,
                 detail::FunctionRef<Tensor(TileCut)> work) {
  if (is_one_tile(shape, tiling)) return work([](const Tensor& x) { return x; });
  Value whole;
  for_each_tile(shape, tiling, [&](TileCut cut) { join(work(cut), whole, shape, tiling, cut); });
  return whole.tensor();
}

OpKernel tiled(OpKernel kernel, std::function<Tiling(const Inputs&)> tiling,
               std::vector<std::size_t> cut) {
  return [kernel = std::move(kernel), tiling_of = std::move(tiling), cut = std::move(cut)](
             const Inputs& inputs, std::span<Value> outputs) {
    const Shape& shape = inputs[cut[0]].shape();
    const Tiling tiling = tiling_of(inputs);
    // The kernel sees the real shapes of inputs that do not fit, and so can say what is wrong.
    const auto fits = [&](std::size_t input) {
      return !inputs.has(input) || std::ranges::all_of(tiling.axes, [&](std::int64_t axis) {
        return axis < inputs[input].rank() && inputs[input].size(axis) == shape[axis];
      });
    };
    if (is_one_tile(shape, tiling) || !std::ranges::all_of(cut, fits))
      return kernel(inputs, outputs);
    for_each_tile(shape, tiling, [&](TileCut part_of) {
      std::vector<Value> parts(inputs.size());
      std::vector<const Value*> values(inputs.size());
      for (std::size_t input = 0; input < inputs.size(); ++input) {
        if (!inputs.has(input)) continue;
        const bool is_cut = std::ranges::count(cut, input) != 0;
        parts[input] = is_cut ? Value(part_of(inputs[input])) : inputs.value(input);
        values[input] = &parts[input];
      }
      std::vector<Value> results(outputs.size());
      kernel(inputs.with(values), results);
      for (std::size_t output = 0; output < outputs.size(); ++output) {
        if (results[output].has_value())
          join(results[output].tensor(), outputs[output], shape, tiling, part_of);
      }
    });
  };
}

}  // namespace tenon::onnx
