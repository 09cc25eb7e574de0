// Argmax and argmin, with vectors along the searched axes or across the kept ones.

#include <cstring>

#include "core/integer_math.hpp"
#include "kernels/access/matrix.hpp"
#include "kernels/reduce/reduction.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t chunk_bytes = 16384;
/// Of what is gathered at a time.
constexpr int64_t search_tile_bytes = 65536;
constexpr int64_t many_rows = 64;

struct Searching {
  SearchKernels kernels;
  /// What they take.
  DType dtype;
  FusedReader reader;
  /// One row.
  MatrixWriter writer;

  void write(const Frame& frame, const Range& kept, int64_t* positions) const {
    writer.store(dense_block(reinterpret_cast<std::byte*>(positions), DType::I64, kept.count),
                 frame.outputs[0], {.rows = {.count = 1}, .columns = kept});
  }
};

/// A long row leaves the extreme of each chunk, and only the chunk that wins is searched.
class RowSearchStep : public Step {
 public:
  explicit RowSearchStep(Searching searching)
      : searching_(std::move(searching)),
        rows_(searching_.reader.rows().size()),
        length_(searching_.reader.columns().size()),
        // The search of bools stops by itself.
        chunk_(searching_.dtype == DType::Bool && searching_.reader.is_in_place()
                   ? length_
                   : std::min(length_, chunk_bytes / pitch_of(searching_.dtype))),
        chunks_(divide_up(length_, chunk_)) {}

  std::size_t workspace_bytes() const override {
    return chunks_ == 1 ? 0 : rows_ * bytes_of(chunks_);
  }

  void run(const Frame& frame) const override {
    const Grid::Axis rows{.size = rows_, .most = divide_up(search_tile_bytes, bytes_of(chunk_))};
    const Cost element = Cost::of_bytes(bytes_of(1)) + searching_.reader.cost();
    // Threads share the chunks of a few rows. Otherwise a row is searched while it is in the cache.
    const bool shares_rows = chunks_ > 1 && rows_ < many_rows;
    if (shares_rows) {
      const Grid grid{.rows = rows, .columns = {.size = chunks_}, .element = element * chunk_};
      parallel_tiles(frame.threads, grid, [&](int64_t, const Region& tile) {
        note_extremes(frame, tile.rows, tile.columns);
      });
    }
    parallel_tiles(frame.threads,
                   {.rows = rows, .element = element * (shares_rows ? chunk_ : length_)},
                   [&](int64_t, const Region& band) {
                     if (chunks_ > 1 && !shares_rows) note_extremes(frame, band.rows, {0, chunks_});
                     search(frame, band.rows);
                   });
  }

 private:
  int64_t bytes_of(int64_t elements) const { return elements * pitch_of(searching_.dtype); }
  Range chunk(int64_t index) const { return piece(index * chunk_, chunk_, length_); }
  Block extremes(const Frame& frame) const {
    return dense_block(frame.workspace, searching_.dtype, chunks_);
  }

  void note_extremes(const Frame& frame, const Range& rows, const Range& chunks) const {
    for (int64_t index = chunks.first; index < chunks.end(); ++index) {
      TileScope scope;
      const ConstBlock block = searching_.reader.read(frame, {rows, chunk(index)}, scope);
      const Block found = extremes(frame).from(rows.first, index);
      for (int64_t row = 0; row < rows.count; ++row)
        searching_.kernels.extreme(block.row(row), chunk(index).count, found.row(row));
    }
  }

  void search_region(const Frame& frame, const Region& region, int64_t* positions) const {
    TileScope scope;
    searching_.kernels.along_rows(searching_.reader.read(frame, region, scope), region.rows.count,
                                  region.columns.count, positions);
  }

  void search(const Frame& frame, const Range& rows) const {
    TileScope scope;
    auto* positions = scope.take_array<int64_t>(rows.count);
    if (chunks_ == 1) {
      search_region(frame, {rows, chunk(0)}, positions);
    } else {
      searching_.kernels.along_rows(extremes(frame).from(rows.first, 0), rows.count, chunks_,
                                    positions);
      for (int64_t row = 0; row < rows.count; ++row) {
        const Range winner = chunk(positions[row]);
        search_region(frame, {{rows.first + row, 1}, winner}, positions + row);
        positions[row] += winner.first;
      }
    }
    searching_.write(frame, rows, positions);
  }

  Searching searching_;
  int64_t rows_;
  int64_t length_;
  int64_t chunk_;
  int64_t chunks_;
};

/// A task takes a band of columns from top to bottom.
class ColumnSearchStep : public Step {
 public:
  explicit ColumnSearchStep(Searching searching) : searching_(std::move(searching)) {}

  void run(const Frame& frame) const override {
    constexpr int64_t band_bytes = 8192;
    constexpr int64_t most_columns = 2048;
    const int64_t size = pitch_of(searching_.dtype);
    // Memory is read faster in long pieces, so each row of a band has a price.
    const Grid grid{.rows = {.overhead = Cost::of_bytes(256) * searching_.reader.rows().size()},
                    .columns = {.size = searching_.reader.columns().size(),
                                .most = std::min(band_bytes / size, most_columns),
                                .granule = 64},
                    .element = (Cost::of_bytes(size) + searching_.reader.cost()) *
                               searching_.reader.rows().size()};
    parallel_tiles(frame.threads, grid,
                   [&](int64_t, const Region& band) { search(frame, band.columns); });
  }

 protected:
  virtual void finish(const Frame& frame, const Range& columns, const ColumnSearch& search) const {
    searching_.write(frame, columns, search.positions);
  }

  const Searching& searching() const { return searching_; }

 private:
  void search(const Frame& frame, const Range& columns) const {
    const int64_t length = searching_.reader.rows().size();
    const int64_t bytes = columns.count * pitch_of(searching_.dtype);
    const int64_t staged_rows =
        std::clamp<int64_t>(search_tile_bytes / bytes, 16, ColumnSearch::most_rows);
    const int64_t height = searching_.reader.is_in_place() ? ColumnSearch::most_rows : staged_rows;
    TileScope scope;
    ColumnSearch search{.block = {},
                        .rows = {},
                        .columns = columns.count,
                        .winners = scope.take(bytes),
                        .positions = scope.take_array<int64_t>(columns.count),
                        .scratch = scope.take(bytes)};
    for (int64_t top = 0; top < length; top += height) {
      TileScope tile;
      search.rows = piece(top, height, length);
      search.block = searching_.reader.read(frame, {search.rows, columns}, tile);
      searching_.kernels.down_columns(search);
    }
    finish(frame, columns, search);
  }

  Searching searching_;
};

/// The search of a whole tensor whose first axis is the closest in memory. That axis makes the
/// columns, and the first column with the best winner has the result.
class CrossedSearchStep : public ColumnSearchStep {
 public:
  using ColumnSearchStep::ColumnSearchStep;

  std::size_t workspace_bytes() const override {
    return columns() * (sizeof(int64_t) + itemsize(searching().dtype));
  }

  void run(const Frame& frame) const override {
    ColumnSearchStep::run(frame);
    int64_t column = 0;
    searching().kernels.along_rows(winners(frame), 1, columns(), &column);
    int64_t position = (column * searching().reader.rows().size()) + positions(frame)[column];
    searching().write(frame, {.count = 1}, &position);
  }

 protected:
  void finish(const Frame& frame, const Range& band, const ColumnSearch& search) const override {
    std::copy_n(search.positions, band.count, positions(frame) + band.first);
    std::memcpy(winners(frame).from(0, band.first).data, search.winners,
                band.count * itemsize(searching().dtype));
  }

 private:
  int64_t columns() const { return searching().reader.columns().size(); }
  static int64_t* positions(const Frame& frame) {
    return reinterpret_cast<int64_t*>(frame.workspace);
  }
  Block winners(const Frame& frame) const {
    return dense_block(frame.workspace + (columns() * sizeof(int64_t)), searching().dtype,
                       columns());
  }
};

bool is_crossed(const Layout& input, const IntList& searched) {
  constexpr int64_t least_side = 64;
  const int64_t first = searched.empty() ? 0 : input.shape[searched[0]];
  return first >= least_side && std::abs(input.strides[searched[0]]) == 1 &&
         input.shape.numel() >= first * least_side;
}

}  // namespace

StepPointer prepare_search(const Capability& row, const ReductionOperands& operands) {
  const Layout& input = operands.input.layout;
  const DType dtype = widened(row.dtype);
  const IntList others = split_axes(input, operands.axes).others;
  const auto searching = [&](const IntList& rows, const IntList& columns) {
    return Searching{.kernels = search_kernels(row.op, row.dtype),
                     .dtype = dtype,
                     .reader = {operands.input, rows, columns, dtype},
                     .writer = {operands.output, {}, others, DType::I64}};
  };
  const AxisGroup kept(input, others);
  IntList inner = axes_in(operands.axes, input.rank());
  if (kept.size() == 1 && is_crossed(input, inner)) {
    const IntList first{inner[0]};
    inner.erase(0);
    return std::make_unique<CrossedSearchStep>(searching(inner, first));
  }
  if (vectors_run_along(kept, {input, inner}))
    return std::make_unique<RowSearchStep>(searching(others, inner));
  return std::make_unique<ColumnSearchStep>(searching(inner, others));
}

}  // namespace tenon::kernels
