// An operator that is composed of several tensor functions takes a large input a tile at a time,
// so that what passes between them is a bounded workspace.
#pragma once

#include "onnx/operators/framework/node_plan.hpp"

namespace tenon::onnx {

struct Tiling {
  /// Those along which the work is independent. The first is cut first.
  IntList axes = {};
  /// About how many a tile has, if the axes allow it.
  std::int64_t elements = 32768;

  /// Along the first `count` axes, if there are so many.
  static Tiling leading(const Tensor& x, std::int64_t count);
  /// Along every axis but those from `first` to before `end`.
  static Tiling around(const Tensor& x, std::int64_t first, std::int64_t end);
};

/// Gives the part of a tensor that belongs to a tile. An axis of size 1 stays whole.
using TileCut = detail::FunctionRef<Tensor(const Tensor&)>;

/// A shape of up to four tiles is left as one.
void for_each_tile(const Shape& shape, const Tiling& tiling,
                   detail::FunctionRef<void(TileCut)> work);

/// Joins the results of `work`, which must have the tiled axes in the same places.
Tensor map_tiles(const Shape& shape, const Tiling& tiling,
                 detail::FunctionRef<Tensor(TileCut)> work);

/// The same for a kernel, on tiles of the inputs `cut`. The first has the shape that is tiled.
OpKernel tiled(OpKernel kernel, std::function<Tiling(const Inputs&)> tiling,
               std::vector<std::size_t> cut = {0});

/// The operator, for an input with a row for each example. A tile has enough rows for a product.
template <OpKernel (*plan)(NodePlan&)>
OpKernel by_examples(NodePlan& node) {
  return tiled(plan(node), [](const Inputs& inputs) {
    const Tensor& x = inputs[0];
    if (x.rank() < 2 || x.size(0) < 1024) return Tiling{};
    return Tiling{{0}, std::max(Tiling{}.elements / 2, x.numel() / x.size(0) * 1024)};
  });
}

}  // namespace tenon::onnx
