// A tensor of any layout and dtype, seen as a matrix of the dtype that a kernel computes in. This
// is how kernels are native on views, halves and mixed dtypes: they only ever meet unit-stride
// blocks.
#pragma once

#include "core/integer_math.hpp"
#include "core/memory/tile_scope.hpp"
#include "core/parallel/partitioner.hpp"
#include "kernels/access/axis_group.hpp"
#include "kernels/access/stream.hpp"
#include "kernels/access/transfer.hpp"

namespace tenon::kernels {

/// Scratch for that many rows without gaps.
inline Block take_block(TileScope& scope, DType dtype, int64_t rows, int64_t columns) {
  return dense_block(scope.take(rows * columns * itemsize(dtype)), dtype, columns);
}

class Matrix {
 public:
  const AxisGroup& rows() const { return rows_; }
  const AxisGroup& columns() const { return columns_; }
  /// Whether its memory can serve as a block, wherever a region is within one run of each group.
  bool is_direct() const { return is_direct_; }
  bool converts() const { return !transfer_.is_copy(); }
  /// For tiles of about `capacity` elements at most. Threads share the rows, and `width` is fixed.
  Grid grid(int64_t width, int64_t capacity, Cost element) const {
    return {.rows = {.size = rows_.size(), .most = divide_up(capacity, width)},
            .columns = Grid::Axis::fixed(columns_.size(), width),
            .element = element};
  }

 protected:
  Matrix(DType stored, AxisGroup rows, AxisGroup columns, DType computed, Transfer transfer);

  /// The region in place, if it can serve as a block; otherwise its `data` is null.
  Block in_place(const std::byte* base, const Region& region) const {
    if (!is_direct_) return {};
    const Run row_run = rows_.run(region.rows);
    const Run column_run = columns_.run(region.columns);
    if (row_run.count < region.rows.count || column_run.count < region.columns.count) return {};
    return {.data = const_cast<std::byte*>(base) + row_run.offset + column_run.offset,
            .row_pitch = rows_.pitch(),
            .column_pitch = element_pitch_};
  }

  Block tile_for(const Region& region, TileScope& scope) const {
    const std::ptrdiff_t row_pitch = region.columns.count * element_pitch_;
    return {scope.take(region.rows.count * row_pitch), row_pitch, element_pitch_};
  }

  enum class Direction : std::uint8_t { Load, Store };
  void move(Direction direction, std::byte* base, const Region& region, const Block& tile) const;

 private:
  AxisGroup rows_;
  AxisGroup columns_;
  Transfer transfer_;
  std::ptrdiff_t element_pitch_;
  bool is_direct_;
};

class MatrixReader : public Matrix {
 public:
  MatrixReader(DType stored, AxisGroup rows, AxisGroup columns, DType computed)
      : Matrix(stored, std::move(rows), std::move(columns), computed, {stored, computed}) {}
  MatrixReader(const Layout& layout, const IntList& rows, const IntList& columns, DType computed)
      : MatrixReader(layout.dtype, {layout, rows}, {layout, columns}, computed) {}

  /// Copies the region into `tile`.
  void load(const std::byte* base, const Region& region, const Block& tile) const {
    move(Direction::Load, const_cast<std::byte*>(base), region, tile);
  }

  /// The region in place if it can be, or else loaded into `tile`.
  ConstBlock read(const std::byte* base, const Region& region, const Block& tile) const {
    const Block direct = in_place(base, region);
    if (direct.data != nullptr) return direct;
    load(base, region, tile);
    return tile;
  }
  /// The same, with a tile from `scope` if one is needed.
  ConstBlock read(const std::byte* base, const Region& region, TileScope& scope) const {
    const Block direct = in_place(base, region);
    return direct.data != nullptr ? ConstBlock(direct)
                                  : read(base, region, tile_for(region, scope));
  }
  /// Has `read(region)` give the block, but for only one row where that stands for all.
  template <class Read>
  ConstBlock read_distinct(Region region, Read read) const {
    if (rows().is_uniform()) region.rows.count = 1;
    ConstBlock block = read(region);
    if (rows().is_uniform()) block.row_pitch = 0;
    return block;
  }
  ConstBlock read_distinct(const std::byte* base, const Region& region, TileScope& scope) const {
    return read_distinct(region, [&](const Region& own) { return read(base, own, scope); });
  }
};

class MatrixWriter : public Matrix {
 public:
  MatrixWriter(DType stored, AxisGroup rows, AxisGroup columns, DType computed)
      : Matrix(stored, std::move(rows), std::move(columns), computed, {computed, stored}) {}
  MatrixWriter(const Layout& layout, const IntList& rows, const IntList& columns, DType computed)
      : MatrixWriter(layout.dtype, {layout, rows}, {layout, columns}, computed) {}

  /// Copies `tile` into the region.
  void store(const ConstBlock& tile, std::byte* base, const Region& region) const {
    move(Direction::Store, base, region,
         {const_cast<std::byte*>(tile.data), tile.row_pitch, tile.column_pitch});
  }

  /// The region in place if it can be, or else `tile`, which must then be stored.
  Block target(std::byte* base, const Region& region, const Block& tile) const {
    const Block direct = in_place(base, region);
    return direct.data != nullptr ? direct : tile;
  }
  /// Has `compute(block)` fill that.
  template <class Compute>
  void write(std::byte* base, const Region& region, const Block& tile, Compute compute) const {
    const Block chosen = target(base, region, tile);
    compute(chosen);
    if (chosen.data == tile.data) store(tile, base, region);
  }
  /// The same, with a tile of its own.
  template <class Compute>
  void write(std::byte* base, const Region& region, Compute compute) const {
    TileScope scope;
    write(base, region, tile_for(region, scope), compute);
  }

  /// As `store`, but past the caches where the region lies in long enough rows.
  void stream(const Streamer& streamer, const ConstBlock& tile, std::byte* base,
              const Region& region) const;
};

}  // namespace tenon::kernels
