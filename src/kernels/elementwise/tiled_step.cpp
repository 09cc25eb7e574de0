// The elementwise step for operands of any layout and dtype.
#include <cstdlib>
#include <optional>

#include "core/integer_math.hpp"
#include "kernels/access/matrix.hpp"
#include "kernels/elementwise/elementwise_step.hpp"

namespace tenon::kernels {
namespace {

/// A few tiles of this size stay in the L1 cache together.
constexpr int64_t tile_bytes = 8192;
/// Operands that cross, and are larger than this, are fetched from memory in pieces that are long
/// both ways. Their tiles stay in the L2 cache.
constexpr int64_t near_bytes = 1 << 20;
constexpr int64_t far_tile_bytes = 128 << 10;
constexpr int64_t far_row_bytes = 512;
/// Below this, a row that repeats is copied down a tile, which one kernel call can then take.
constexpr int64_t long_row = 256;

/// The operands as matrices: their innermost common run against all their other axes.
struct Walk {
  IntList rows;
  IntList columns;
  /// Whether an operand is contiguous along the innermost row axis instead of the columns.
  bool is_crossed = false;
};

/// `leader` orders the axes. All operands have its shape.
Walk choose_walk(std::span<const Layout> operands, const Layout& leader) {
  Walk walk;
  for (const int64_t axis : leader.memory_order()) {
    if (leader.shape[axis] != 1) walk.rows.push_back(axis);
  }
  while (!walk.rows.empty()) {
    const int64_t axis = walk.rows.back();
    const auto continues = [&](const Layout& operand) {
      const int64_t inner = walk.columns[0];
      return operand.strides[axis] == operand.strides[inner] * operand.shape[inner];
    };
    if (!walk.columns.empty() && !std::ranges::all_of(operands, continues)) break;
    walk.columns.insert(0, axis);
    walk.rows.erase(walk.rows.size() - 1);
  }
  for (const Layout& operand : operands) {
    if (walk.rows.empty() || std::abs(operand.strides[walk.columns.back()]) <= 1) continue;
    const auto* across = std::ranges::find_if(
        walk.rows, [&](int64_t axis) { return std::abs(operand.strides[axis]) == 1; });
    if (across == walk.rows.end()) continue;
    const int64_t axis = *across;
    walk.rows.erase(across - walk.rows.begin());
    walk.rows.push_back(axis);
    walk.is_crossed = true;
    break;
  }
  return walk;
}

/// One for each load, in order.
std::vector<MatrixReader> readers_of(const ElementwiseCode& code, std::span<const Layout> operands,
                                     const Walk& walk) {
  std::vector<MatrixReader> readers;
  readers.reserve(operands.size());
  for (const ElementwiseCode::Instruction& instruction : code.instructions()) {
    if (instruction.kernel == nullptr)
      readers.emplace_back(operands[instruction.sources[0]], walk.rows, walk.columns,
                           instruction.dtype);
  }
  return readers;
}

struct Loads {
  Loads(const ElementwiseCode& code, std::span<const Layout> operands)
      : walk(choose_walk(operands, operands.back())),
        readers(readers_of(code, operands, walk)),
        repeating(repeating_loads(code, readers, readers[0].columns().size())) {}

  Walk walk;
  std::vector<MatrixReader> readers;
  ValueSet repeating;
};

class TiledStep : public ElementwiseStep {
 public:
  /// `outputs` are the last operands, or none.
  TiledStep(ElementwiseCode given, std::span<const Layout> operands,
            std::span<const Layout> outputs, Loads loads)
      : ElementwiseStep(std::move(given), operands, loads.repeating),
        readers_(std::move(loads.readers)),
        rows_(readers_[0].rows().size()),
        columns_(readers_[0].columns().size()) {
    for (const Layout& output : outputs) {
      writers_.emplace_back(output, loads.walk.rows, loads.walk.columns,
                            code().instructions()[code().result(writers_.size())].dtype);
    }
    if (interpreter().gains_by_lookahead(rows_ * columns_) && !loads.walk.is_crossed) {
      streams_ = streamed_loads(code(), readers_);
      for (std::size_t output = 0; output < writers_.size() && !is_large(); ++output)
        streams_.push_back(code().result(output));
    }
    if (rows_ * columns_ != 0) cut_tiles(loads.walk);
  }

  void run(const Frame& frame) const override {
    parallel_for(frame.threads, tile_count_, interpreter().cost_of(tile_rows_ * tile_columns_),
                 [&](Range numbers) { run_tiles(frame, numbers); });
  }

 private:
  void cut_tiles(const Walk& walk) {
    const int64_t widest = interpreter().widest_element();
    const auto is_in_place = [&](const Matrix& matrix) {
      return matrix.is_direct() && !repeats_short_row(matrix);
    };
    bool needs_no_tile = !interpreter().spills() && streams_.empty() && !writers_.empty() &&
                         columns_ >= short_row && std::ranges::all_of(writers_, is_in_place);
    const MatrixReader* next = readers_.data();
    for (std::size_t value = 0; value < code().instructions().size(); ++value) {
      if (code().instructions()[value].kernel == nullptr)
        needs_no_tile &= is_in_place(*next++) || interpreter().takes_number(value);
    }
    int64_t capacity = (needs_no_tile && !is_large() ? task_bytes : tile_bytes) / widest;
    if (!streams_.empty()) capacity /= 2;
    int64_t widest_tile = capacity;
    if (walk.is_crossed) {
      const bool is_far =
          rows_ * columns_ * widest > near_bytes && code().instructions().size() <= 4;
      if (is_far) capacity = far_tile_bytes / widest;
      widest_tile = std::max(is_far ? far_row_bytes / widest : 64, capacity / rows_);
      if (widest == 1) widest_tile = std::max<int64_t>(widest_tile, 128);
    }
    tile_columns_ = columns_ <= widest_tile ? columns_ : even_block(columns_, widest_tile, 64);
    tile_rows_ = std::clamp<int64_t>(capacity / tile_columns_, 1, rows_);
    // Tiles stay within the runs of the operands' rows, unless those runs are too short to fill
    // one.
    row_period_ = rows_;
    for (const Matrix& writer : writers_)
      row_period_ = std::min(row_period_, writer.rows().period());
    for (const Matrix& reader : readers_)
      row_period_ = std::min(row_period_, reader.rows().period());
    if (row_period_ * 4 < tile_rows_) row_period_ = rows_;
    tile_rows_ = std::min(tile_rows_, row_period_);
    tiles_across_ = divide_up(columns_, tile_columns_);
    tiles_down_period_ = divide_up(row_period_, tile_rows_);
    tile_count_ = rows_ / row_period_ * tiles_down_period_ * tiles_across_;
  }

  Region region_of(int64_t tile) const {
    const int64_t down = tile / tiles_across_;
    Range rows = piece(down % tiles_down_period_ * tile_rows_, tile_rows_, row_period_);
    rows.first += down / tiles_down_period_ * row_period_;
    return {.rows = rows,
            .columns = piece(tile % tiles_across_ * tile_columns_, tile_columns_, columns_)};
  }

  bool repeats_short_row(const Matrix& reader) const {
    return reader.rows().pitch() == 0 && rows_ > 1 && columns_ < long_row;
  }

  /// Whether all tiles of an operand within one period of rows are the same.
  bool repeats_in_period(const Matrix& reader) const {
    return reader.rows().pitch() == 0 && reader.rows().period() >= row_period_ &&
           (reader.columns().is_uniform() || tiles_across_ == 1);
  }

  /// Where the values of a task lie.
  struct Task {
    const Frame& frame;
    const Block* tiles;
    Block* values;
    std::optional<Streamer> streamer = {};
  };

  void run_tiles(const Frame& frame, Range numbers) const {
    const int64_t count = std::ssize(code().instructions());
    TileScope scope;
    Task task{frame, interpreter().take_tiles(scope, tile_rows_, tile_columns_),
              scope.take_array<Block>(count)};
    std::copy_n(task.tiles, count, task.values);
    if (streams(frame) && writers_[0].is_direct()) task.streamer.emplace();
    for (int64_t number = numbers.first; number < numbers.end(); ++number) {
      const Region region = region_of(number);
      if (count == 1) {
        copy(task, region);
        continue;
      }
      load(task, region, number == numbers.first);
      compute(task, region);
    }
  }

  void copy(const Task& task, const Region& region) const {
    const std::byte* source = operand(task.frame, code().instructions()[0]);
    if (task.streamer) {
      writers_[0].stream(*task.streamer, readers_[0].read(source, region, task.tiles[0]),
                         task.frame.outputs[0], region);
    } else {
      writers_[0].write(
          task.frame.outputs[0], region, task.tiles[0],
          [&](const Block& destination) { readers_[0].load(source, region, destination); });
    }
  }

  void load(const Task& task, const Region& region, bool is_first) const {
    const std::span instructions(code().instructions());
    const bool starts_period = region.rows.first % row_period_ == 0 && region.columns.first == 0;
    const MatrixReader* reader = readers_.data();
    for (std::size_t value = 0; value < instructions.size(); ++value) {
      if (instructions[value].kernel != nullptr) continue;
      const MatrixReader& own = *reader++;
      Region wanted = region;
      if (repeats_in_period(own)) {
        if (!is_first && (!starts_period || own.rows().is_linear())) continue;
        wanted = {{region.rows.first / row_period_ * row_period_, tile_rows_}, {0, tile_columns_}};
      }
      const std::byte* base = operand(task.frame, instructions[value]);
      task.values[value] = interpreter().takes_number(value)
                               ? read_numbers(own, base, wanted, task.tiles[value])
                               : read_rows(own, base, wanted, task.tiles[value],
                                           columns_ >= short_row && !repeats_short_row(own));
    }
  }

  void compute(const Task& task, const Region& region) const {
    for (std::size_t output = 0; output < writers_.size(); ++output) {
      const Block& tile = task.tiles[code().result(output)];
      task.values[code().result(output)] =
          task.streamer ? tile : writers_[output].target(task.frame.outputs[output], region, tile);
    }
    interpreter().run(task.values, region.rows.count, region.columns.count, streams_);
    for (std::size_t output = 0; output < writers_.size(); ++output) {
      const Block& result = task.values[code().result(output)];
      if (task.streamer) {
        writers_[output].stream(*task.streamer, result, task.frame.outputs[output], region);
      } else if (result.data == task.tiles[code().result(output)].data) {
        writers_[output].store(result, task.frame.outputs[output], region);
      }
    }
  }

  std::vector<MatrixReader> readers_;
  std::vector<MatrixWriter> writers_;
  /// The values that are fetched ahead.
  std::vector<std::uint8_t> streams_;
  int64_t rows_;
  int64_t columns_;
  int64_t tile_rows_ = 1;
  int64_t tile_columns_ = 1;
  int64_t row_period_ = 1;
  int64_t tiles_across_ = 1;
  int64_t tiles_down_period_ = 1;
  int64_t tile_count_ = 0;
};

}  // namespace

StepPointer prepare_tiled(ElementwiseCode code, std::span<const Layout> operands, bool writes) {
  Loads loads(code, operands);
  const std::span outputs = operands.last(writes ? code.output_count() : 0);
  return std::make_unique<TiledStep>(std::move(code), operands, outputs, std::move(loads));
}

}  // namespace tenon::kernels
