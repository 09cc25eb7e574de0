// A tensor of any layout and dtype, seen as one row of its elements in row-major order.
#pragma once

#include "core/axes.hpp"
#include "kernels/access/matrix.hpp"

namespace tenon::kernels {

class FlatReader {
 public:
  FlatReader(const Layout& layout, DType computed)
      : matrix_(layout, {}, axis_range(0, layout.rank()), computed), computed_(computed) {}

  int64_t size() const { return matrix_.columns().size(); }

  /// The range in place if it can be, or else loaded into `tile`. `T` is the computed element.
  template <class T>
  const T* read(const std::byte* base, const Range& range, T* tile) const {
    const Block block = dense_block(reinterpret_cast<std::byte*>(tile), computed_, range.count);
    return matrix_.read(base, {{.count = 1}, range}, block).template row_as<const T>(0);
  }

 private:
  MatrixReader matrix_;
  DType computed_;
};

class FlatWriter {
 public:
  FlatWriter(const Layout& layout, DType computed)
      : matrix_(layout, {}, axis_range(0, layout.rank()), computed), computed_(computed) {}

  int64_t size() const { return matrix_.columns().size(); }

  /// The size of the tile that ranges of `count` elements need.
  std::size_t tile_bytes(int64_t count) const {
    return matrix_.is_direct() && matrix_.columns().is_linear() ? 0 : count * itemsize(computed_);
  }

  /// Has `compute(elements)` fill the range: in place if it can, or else through `tile`.
  template <class Compute>
  void write(std::byte* base, const Range& range, std::byte* tile, Compute compute) const {
    matrix_.write(base, {{.count = 1}, range}, dense_block(tile, computed_, range.count),
                  [&](const Block& block) { compute(block.data); });
  }

 private:
  MatrixWriter matrix_;
  DType computed_;
};

}  // namespace tenon::kernels
