// Scatter reductions of f16 and bf16, in bounded scratch.
#include <algorithm>
#include <bit>

#include "core/axes.hpp"
#include "core/integer_math.hpp"
#include "kernels/instantiate.hpp"
#include "kernels/movement/indexing.hpp"

namespace tenon::kernels {
namespace {

/// The axes of the output before this one are followed or indexed; the others are its columns.
std::size_t first_column_axis(const Selection& selection) {
  return selection.indexed.empty() ? 0 : selection.indexed.back().back() + 1;
}

/// The part of the output that indices can reach.
Layout reached(const Selection& selection, Layout output) {
  for (std::size_t place = 0; place < selection.positions.size(); ++place) {
    const int64_t axis = selection.followed[place];
    if (axis != Selection::no_axis) output.shape[axis] = selection.positions[place];
  }
  return output;
}

/// A layout in which the offset of an element is the number of its row.
Layout row_numbers(const Shape& shape, std::size_t split) {
  Layout numbers = Layout::contiguous(DType::U8, Shape(std::span(shape).first(split)));
  numbers.shape = shape;
  while (numbers.strides.size() < shape.size()) numbers.strides.push_back(0);
  return numbers;
}

/// Halves are combined in f32 and rounded once. A task holds the totals of a tile of the output,
/// and goes through all the updates that may reach it. It widens a group of rows only when one of
/// them is picked, so a few updates of a large tensor stay cheap.
class HalfScatterStep : public Step {
 public:
  /// `output` is the part that is reached, and `split` its first column axis.
  HalfScatterStep(SliceKernel kernel, const Selection& selection, const ScatterLayouts& layouts,
                  const Layout& output, std::size_t split)
      : combine_(kernel),
        locator_(selection, row_numbers(output.shape, split), layouts.indices),
        updates_(matrix_of_updates(layouts.updates, output.rank() - split)),
        held_(output, axis_range(0, split), axis_range(split, output.rank()), output.dtype),
        output_(output, axis_range(0, split), axis_range(split, output.rank()), output.dtype),
        widen_(output.dtype, DType::F32),
        narrow_(DType::F32, output.dtype),
        infinity_(infinity_bits(output.dtype)),
        has_index_columns_(locator_.positions() > updates_.rows().size()) {
    for (const IntList& axes : selection.indexed) targets_ *= AxisGroup(output, axes).size();
    sources_ = updates_.rows().size() / (held_.rows().size() / targets_);
  }

  void run(const Frame& frame) const override {
    const int64_t columns = held_.columns().size();
    // Narrow tiles hold more rows, so that fewer of them go through the same updates.
    const int64_t widest = has_long_slices()
                               ? most_offsets
                               : std::clamp(most_totals / targets_, least_width, most_offsets);
    const int64_t width = std::min(columns, widest / least_width * least_width);
    const int64_t height = most_totals / width;
    const int64_t granule = std::min(targets_, height);
    const Grid grid{.rows = {.size = held_.rows().size(),
                             .most = height / granule * granule,
                             .granule = granule},
                    .columns = {.size = columns,
                                .most = width,
                                .granule = has_long_slices() ? width : least_width},
                    .element = Cost::of_scalar_steps(static_cast<double>(sources_) /
                                                     static_cast<double>(targets_))};
    parallel_tiles(frame.threads, grid, [&](int64_t, const Region& tile) { scatter(frame, tile); });
  }

 private:
  static constexpr int64_t most_totals = tile_arena_bytes * 3 / 4 / sizeof(float);
  static constexpr int64_t least_width = 16;

  struct Totals {
    Region tile;
    /// A further row takes the updates of other tiles.
    Block block;
    /// A group is `1 << group_bits` rows.
    int group_bits;
    std::span<bool> is_widened;

    Region group(int64_t index) const {
      return {
          piece(tile.rows.first + (index << group_bits), int64_t{1} << group_bits, tile.rows.end()),
          tile.columns};
    }
  };

  static MatrixReader matrix_of_updates(const Layout& updates, std::size_t column_axes) {
    const std::size_t split = updates.rank() - column_axes;
    return {updates, axis_range(0, split), axis_range(split, updates.rank()), DType::F32};
  }

  /// Such updates are read one by one, and only by the tile that they reach.
  bool has_long_slices() const { return !has_index_columns_ && held_.columns().size() >= 64; }

  void scatter(const Frame& frame, const Region& tile) const {
    const int64_t width = tile.columns.count;
    const auto group_bits =
        static_cast<int>(std::bit_width(static_cast<std::uint64_t>(128 / width)));
    const int64_t groups = ((tile.rows.count - 1) >> group_bits) + 1;
    TileScope scope;
    const Totals totals{tile, take_block(scope, DType::F32, tile.rows.count + 1, width), group_bits,
                        std::span(scope.take_array<bool>(groups), groups)};
    std::ranges::fill(totals.is_widened, false);
    std::fill_n(totals.block.row_as<float>(tile.rows.count), width, 0.0F);

    const int64_t height = has_long_slices() ? most_offsets : divide_up(4 * most_offsets, width);
    const int64_t end = divide_up(tile.rows.end(), targets_) * sources_;
    for (int64_t first = tile.rows.first / targets_ * sources_; first < end; first += height) {
      apply(frame, piece(first, height, end), totals);
    }
    for (int64_t group = 0; group < groups; ++group) {
      if (totals.is_widened[group]) narrow(frame, totals, group);
    }
  }

  void apply(const Frame& frame, const Range& rows, const Totals& totals) const {
    const Range& columns = totals.tile.columns;
    const int64_t spread = has_index_columns_ ? columns.count : 1;
    TileScope scope;
    const std::span offsets(scope.take_array<int64_t>(rows.count * spread), rows.count * spread);
    locate(frame.inputs[0], {rows, columns}, offsets);
    if (!place(frame, totals, offsets, spread)) return;
    if (!has_long_slices()) return combine(frame, {rows, columns}, offsets, totals);
    const int64_t elsewhere = totals.tile.rows.count * totals.block.row_pitch;
    for (int64_t row = 0; row < rows.count; ++row) {
      if (offsets[row] != elsewhere)
        combine(frame, {{rows.first + row, 1}, columns}, offsets.subspan(row, 1), totals);
    }
  }

  void combine(const Frame& frame, const Region& region, std::span<const int64_t> offsets,
               const Totals& totals) const {
    TileScope scope;
    const Block updates = take_block(scope, DType::F32, region.rows.count, region.columns.count);
    updates_.load(frame.inputs[1], region, updates);
    const int64_t length = has_index_columns_ ? 1 : region.columns.count;
    combine_({totals.block.data, offsets, sizeof(float)},
             dense_block(updates.data, DType::F32, length), length);
  }

  /// The row of the output that each index of the region picks.
  void locate(const std::byte* indices, const Region& region, std::span<int64_t> picked) const {
    const int64_t across = has_index_columns_ ? held_.columns().size() : 1;
    const int64_t width = region.columns.count;
    if (width >= across) return locator_(indices, region.rows.first * across, picked);
    for (int64_t row = 0; row < region.rows.count; ++row) {
      locator_(indices, ((region.rows.first + row) * across) + region.columns.first,
               picked.subspan(row * width, width));
    }
  }

  /// Turns rows of the output, `spread` for each row of updates, into offsets in the totals.
  /// Returns whether any is in the tile.
  bool place(const Frame& frame, const Totals& totals, std::span<int64_t> picked,
             int64_t spread) const {
    const auto height = static_cast<std::uint64_t>(totals.tile.rows.count);
    bool is_reached = false;
    int64_t column = 0;
    for (int64_t& entry : picked) {
      const std::uint64_t row = std::min<std::uint64_t>(entry - totals.tile.rows.first, height);
      if (row != height) {
        is_reached = true;
        if (!totals.is_widened[row >> totals.group_bits])
          widen(frame, totals, row >> totals.group_bits);
      }
      entry = totals.block.from(row, column).data - totals.block.data;
      if (++column == spread) column = 0;
    }
    return is_reached;
  }

  void widen(const Frame& frame, const Totals& totals, int64_t group) const {
    const Region region = totals.group(group);
    TileScope scope;
    widen_(held_.read(frame.outputs[0], region, scope),
           totals.block.from(group << totals.group_bits, 0), region.rows.count,
           region.columns.count);
    totals.is_widened[group] = true;
  }

  /// A NaN stays one, and keeps its bits, which the way through f32 might change.
  void narrow(const Frame& frame, const Totals& totals, int64_t group) const {
    const Region region = totals.group(group);
    TileScope scope;
    const Block held = take_block(scope, DType::U16, region.rows.count, region.columns.count);
    const Block results = take_block(scope, DType::U16, region.rows.count, region.columns.count);
    held_.load(frame.outputs[0], region, held);
    narrow_(totals.block.from(group << totals.group_bits, 0), results, region.rows.count,
            region.columns.count);
    const auto* before = held.row_as<std::uint16_t>(0);
    auto* after = results.row_as<std::uint16_t>(0);
    for (int64_t at = 0; at < region.rows.count * region.columns.count; ++at) {
      after[at] = (before[at] & 0x7fff) > infinity_ ? before[at] : after[at];
    }
    output_.store(results, frame.outputs[0], region);
  }

  SliceKernel combine_;
  IndexLocator locator_;
  MatrixReader updates_;
  MatrixReader held_;
  MatrixWriter output_;
  Transfer widen_;
  Transfer narrow_;
  std::uint16_t infinity_;
  /// Whether each column has an index of its own.
  bool has_index_columns_;
  /// Each run of `sources_` rows of updates picks among a run of `targets_` rows of the output.
  int64_t targets_ = 1;
  int64_t sources_ = 1;
};

}  // namespace

StepPointer prepare_half_scatter(SliceKernel kernel, const Selection& selection,
                                 const ScatterLayouts& layouts) {
  return std::make_unique<HalfScatterStep>(
      kernel, selection, layouts, reached(selection, layouts.output), first_column_axis(selection));
}

}  // namespace tenon::kernels
