#include "kernels/movement/selection.hpp"

#include "core/axes.hpp"
#include "core/execution/function_step.hpp"
#include "core/fail.hpp"
#include "kernels/access/flat.hpp"
#include "kernels/movement/slices.hpp"

namespace tenon::kernels {
namespace {

Layout first_coordinates(const Selection& selection, Layout indices) {
  if (selection.has_coordinate_axis) {
    indices.shape.erase(indices.rank() - 1);
    indices.strides.erase(indices.rank());
  }
  return indices;
}

std::ptrdiff_t coordinate_pitch(const Selection& selection, const Layout& indices) {
  return selection.has_coordinate_axis ? indices.byte_stride(indices.rank() - 1) : 0;
}

std::vector<AxisGroup> indexed_groups(const Selection& selection, const Layout& x) {
  std::vector<AxisGroup> groups;
  groups.reserve(selection.indexed.size());
  for (const IntList& axes : selection.indexed) groups.emplace_back(x, axes);
  return groups;
}

/// The elements of `x` that the positions would pick if every index were 0.
Layout followed_layout(const Selection& selection, const Layout& x) {
  Layout layout{.dtype = x.dtype, .shape = selection.positions, .strides = {}};
  for (const int64_t axis : selection.followed) {
    const bool moves = axis != Selection::no_axis && x.shape[axis] != 1;
    layout.strides.push_back(moves ? x.strides[axis] : 0);
  }
  return layout;
}

/// The first of the last axes of the positions that `followed` has in one run.
std::size_t first_column_axis(const Layout& followed) {
  std::size_t axis = 0;
  while (!AxisGroup(followed, axis_range(axis, followed.rank())).is_linear()) ++axis;
  return axis;
}

MatrixReader position_reader(const Selection& selection, const Layout& x, const Layout& indices) {
  const Layout spread = first_coordinates(selection, indices).broadcast_to(selection.positions);
  const std::size_t split =
      std::max(first_column_axis(followed_layout(selection, x)), first_column_axis(spread));
  return {spread, axis_range(0, split), axis_range(split, spread.rank()), DType::I64};
}

/// The indices of a region, without gaps.
std::span<const int64_t> read_indices(const MatrixReader& reader, const std::byte* base,
                                      const Region& region, TileScope& scope) {
  const std::size_t count = region.rows.count * region.columns.count;
  const Block tile = take_block(scope, DType::I64, region.rows.count, region.columns.count);
  if (region.rows.count == 1) {
    return {reader.read(base, region, tile).row_as<const int64_t>(0), count};
  }
  reader.load(base, region, tile);
  return {tile.row_as<const int64_t>(0), count};
}

}  // namespace

Shape Selection::picked_shape(const Shape& tensor) const {
  Shape shape = positions;
  for (std::size_t axis = slice_axis; axis < tensor.size(); ++axis) shape.push_back(tensor[axis]);
  return shape;
}

StepPointer prepare_index_check(const Selection& selection, const Layout& x,
                                const Layout& indices) {
  const std::vector<AxisGroup> indexed = indexed_groups(selection, x);
  const FlatReader reader(first_coordinates(selection, indices), DType::I64);
  const std::ptrdiff_t pitch = coordinate_pitch(selection, indices);
  const bool is_unsigned = is_unsigned_integer(indices.dtype);
  return step_of([=, kernels = index_rows()](const Frame& frame) {
    parallel_chunks(frame.threads, reader.size(), most_offsets, Cost::of_bytes(1),
                    [&](Range range) {
                      for (int64_t axis = 0; axis < std::ssize(indexed); ++axis) {
                        TileScope scope;
                        const std::span found =
                            reader.read<int64_t>(frame.inputs[0] + (axis * pitch), range, scope);
                        const int64_t size = indexed[axis].size();
                        // A u64 past the greatest i64 reads as negative.
                        const int64_t low = is_unsigned ? 0 : -size;
                        if (kernels.all_within(found, low, size)) continue;
                        const int64_t index = *std::ranges::find_if(
                            found, [&](int64_t entry) { return entry < low || entry >= size; });
                        reject("index {} is out of range for an axis of size {}",
                               is_unsigned ? std::to_string(static_cast<std::uint64_t>(index))
                                           : std::to_string(index),
                               size);
                      }
                    });
  });
}

IndexLocator::IndexLocator(const Selection& selection, const Layout& x, const Layout& indices)
    : indexed_(indexed_groups(selection, x)),
      coordinate_pitch_(coordinate_pitch(selection, indices)),
      indices_(position_reader(selection, x, indices)) {
  const Layout followed = followed_layout(selection, x);
  for (std::size_t axis = 0; axis < followed.rank(); ++axis) {
    const bool is_row = followed_rows_.size() < indices_.rows().size();
    (is_row ? followed_rows_ : followed_columns_)
        .append(followed.shape[axis], followed.byte_stride(axis));
  }
}

void IndexLocator::operator()(const std::byte* indices, int64_t first,
                              std::span<int64_t> offsets) const {
  const int64_t width = followed_columns_.size();
  for (int64_t done = 0; done < std::ssize(offsets);) {
    const int64_t left = std::ssize(offsets) - done;
    const Range columns = piece((first + done) % width, left, width);
    const Range rows{.first = (first + done) / width,
                     .count = columns.count == width ? left / width : 1};
    locate(indices, {rows, columns}, &offsets[done]);
    done += rows.count * columns.count;
  }
}

int64_t IndexLocator::line_length() const {
  const bool has_lines = indexed_.size() == 1 && indexed_[0].is_linear() && indices_.is_direct();
  return has_lines ? followed_columns_.size() : 0;
}

IndexLocator::Line IndexLocator::line(const std::byte* indices, const Range& range) const {
  const int64_t width = followed_columns_.size();
  const int64_t row = range.first / width;
  const Range columns = piece(range.first % width, range.count, width);
  const auto* all = reinterpret_cast<const int64_t*>(indices + indices_.rows().offset(row));
  return {.indices = std::span(all + columns.first, columns.count),
          .offset = followed_rows_.offset(row) + followed_columns_.offset(columns.first),
          .step = followed_columns_.pitch(),
          .axis = indexed_[0]};
}

void IndexLocator::locate(const std::byte* indices, const Region& region, int64_t* offsets) const {
  follow(region, offsets);
  for (const AxisGroup& axis : indexed_) {
    TileScope scope;
    const std::span<const int64_t> coordinates = read_indices(indices_, indices, region, scope);
    indices += coordinate_pitch_;
    if (axis.is_linear()) {
      kernels_.add_offsets(coordinates, axis.size(), axis.pitch(), offsets);
      continue;
    }
    for (std::size_t at = 0; at < coordinates.size(); ++at) {
      offsets[at] += axis.offset(coordinates[at] + (coordinates[at] < 0 ? axis.size() : 0));
    }
  }
}

void IndexLocator::follow(const Region& region, int64_t* offsets) const {
  const int64_t width = region.columns.count;
  const std::ptrdiff_t pitch = followed_columns_.pitch();
  for (int64_t row = region.rows.first; row < region.rows.end(); ++row) {
    const std::ptrdiff_t start = followed_rows_.offset(row) + (region.columns.first * pitch);
    for (int64_t column = 0; column < width; ++column) offsets[column] = start + (column * pitch);
    offsets += width;
  }
}

}  // namespace tenon::kernels
