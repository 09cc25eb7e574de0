#include "kernels/movement/slices.hpp"

#include <cstring>

#include "core/axes.hpp"

namespace tenon::kernels {
namespace {

enum class Way : std::uint8_t { Gather, Scatter };

template <Way way>
void move_bytes(std::byte* scattered, std::byte* in_block, std::size_t bytes) {
  if constexpr (way == Way::Gather) {
    std::memcpy(in_block, scattered, bytes);
  } else {
    std::memcpy(scattered, in_block, bytes);
  }
}

/// `Size` is a constant where one instruction can move a row.
template <Way way, class Size>
void move_rows(ScatteredRows scattered, Block block, Size bytes) {
  std::byte* row = block.data;
#pragma GCC unroll 4
  for (const int64_t offset : scattered.offsets) {
    move_bytes<way>(scattered.base + offset, row, bytes);
    row += block.row_pitch;
  }
}

template <std::size_t size>
constexpr std::integral_constant<std::size_t, size> fixed;

template <Way way>
void move_contiguous(const ScatteredRows& scattered, const Block& block, std::size_t bytes) {
  switch (bytes) {
    case 1: return move_rows<way>(scattered, block, fixed<1>);
    case 2: return move_rows<way>(scattered, block, fixed<2>);
    case 4: return move_rows<way>(scattered, block, fixed<4>);
    case 8: return move_rows<way>(scattered, block, fixed<8>);
    case 16: return move_rows<way>(scattered, block, fixed<16>);
    default: return move_rows<way>(scattered, block, bytes);
  }
}

template <Way way, int64_t size>
void move_slices(ScatteredRows scattered, Block block, int64_t columns) {
  if (columns == 1 || scattered.column_pitch == size) {
    move_contiguous<way>(scattered, block, columns * size);
    return;
  }
  for (int64_t row = 0; row < std::ssize(scattered.offsets); ++row) {
    std::byte* slice = scattered.base + scattered.offsets[row];
    for (int64_t column = 0; column < columns; ++column) {
      move_bytes<way>(slice + (column * scattered.column_pitch), block.row(row) + (column * size),
                      size);
    }
  }
}

template <Way way>
SliceKernel moving_kernel(DType dtype) {
  switch (itemsize(dtype)) {
    case 1: return move_slices<way, 1>;
    case 2: return move_slices<way, 2>;
    case 4: return move_slices<way, 4>;
    case 8: return move_slices<way, 8>;
    default: return move_slices<way, 16>;
  }
}

/// `dense` as a matrix with a slice of `x` in each row.
template <class Access>
Access matrix_of_slices(const Layout& dense, const Layout& x, std::size_t slice_axis) {
  const std::size_t first = dense.rank() - (x.rank() - slice_axis);
  return {dense, axis_range(0, first), axis_range(first, dense.rank()), x.dtype};
}

}  // namespace

SliceKernel overwriting_kernel(DType dtype) {
  return moving_kernel<Way::Scatter>(dtype);
}

SliceMover::SliceMover(SliceKernel kernel, const Layout& scattered, std::size_t slice_axis)
    : kernel_(kernel), columns_(scattered, axis_range(slice_axis, scattered.rank())) {}

template <class Action>
void SliceMover::for_each_tile(const ScatteredRows& rows, const Region& region,
                               Action action) const {
  const int64_t width = std::min(region.columns.count, most_moves);
  const int64_t height = std::min(region.rows.count, most_moves / width);
  for (int64_t top = region.rows.first; top < region.rows.end(); top += height) {
    const Range down = piece(top, height, region.rows.end());
    const ScatteredRows part{rows.base, rows.offsets.subspan(top - region.rows.first, down.count)};
    for (int64_t left = region.columns.first; left < region.columns.end(); left += width) {
      action(part, Region{down, piece(left, width, region.columns.end())});
    }
  }
}

void SliceMover::apply(const ScatteredRows& rows, const Range& columns, const Block& block) const {
  for (int64_t done = 0; done < columns.count;) {
    const Run run = columns_.run({.first = columns.first + done, .count = columns.count - done});
    kernel_({rows.base + run.offset, rows.offsets, columns_.pitch()}, block.from(0, done),
            run.count);
    done += run.count;
  }
}

SliceGatherer::SliceGatherer(const Layout& x, std::size_t slice_axis, const Layout& output)
    : SliceMover(moving_kernel<Way::Gather>(x.dtype), x, slice_axis),
      output_(matrix_of_slices<MatrixWriter>(output, x, slice_axis)) {}

void SliceGatherer::operator()(const std::byte* x, std::span<const int64_t> offsets,
                               std::byte* output, const Region& region) const {
  const auto gather = [&](const ScatteredRows& rows, const Region& tile) {
    output_.write(output, tile, [&](const Block& block) { apply(rows, tile.columns, block); });
  };
  for_each_tile({const_cast<std::byte*>(x), offsets}, region, gather);
}

SliceScatterer::SliceScatterer(SliceKernel kernel, const Layout& x, std::size_t slice_axis,
                               const Layout& updates)
    : SliceMover(kernel, x, slice_axis),
      updates_(matrix_of_slices<MatrixReader>(updates, x, slice_axis)) {}

void SliceScatterer::operator()(std::byte* x, std::span<const int64_t> offsets,
                                const std::byte* updates, const Region& region) const {
  const auto scatter = [&](const ScatteredRows& rows, const Region& tile) {
    TileScope scope;
    const ConstBlock block = updates_.read(updates, tile, scope);
    apply(rows, tile.columns,
          {const_cast<std::byte*>(block.data), block.row_pitch, block.column_pitch});
  };
  for_each_tile({x, offsets}, region, scatter);
}

}  // namespace tenon::kernels
