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
/// Below this, gathering rows costs less than a kernel call for each.
constexpr int64_t short_row = 24;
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

class TiledStep : public ElementwiseStep {
 public:
  TiledStep(ElementwiseCode given, std::span<const Layout> operands, bool writes)
      : ElementwiseStep(std::move(given), operands) {
    const Walk walk = choose_walk(operands, operands.back());
    readers_.reserve(operands.size());
    for (const ElementwiseCode::Instruction& instruction : code().instructions()) {
      if (instruction.kernel != nullptr) continue;
      readers_.emplace_back(operands[instruction.sources[0]], walk.rows, walk.columns,
                            instruction.dtype);
    }
    if (writes) {
      writer_.emplace(operands.back(), walk.rows, walk.columns, code().instructions().back().dtype);
    }
    rows_ = readers_[0].rows().size();
    columns_ = readers_[0].columns().size();
    if (rows_ * columns_ != 0) cut_tiles(walk);
  }

  void run(const Frame& frame) const override {
    parallel_for(frame.threads, tile_count_, cost_of(tile_rows_ * tile_columns_),
                 [&](Range numbers) { run_tiles(frame, numbers); });
  }

 private:
  void cut_tiles(const Walk& walk) {
    const int64_t widest = widest_element();
    const bool needs_no_tile = code().instructions().size() <= readers_.size() + 1 && writer_ &&
                               writer_->is_direct() && columns_ >= short_row &&
                               std::ranges::all_of(readers_, [&](const Matrix& reader) {
                                 return reader.is_direct() && !repeats_short_row(reader);
                               });
    int64_t capacity = (needs_no_tile && !is_large() ? task_bytes : tile_bytes) / widest;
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
    row_period_ = writer_ ? writer_->rows().period() : rows_;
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

  void run_tiles(const Frame& frame, Range numbers) const {
    const auto& instructions = code().instructions();
    TileScope scope;
    const Tiles tiles = take_tiles(scope, tile_rows_ * tile_columns_);
    std::optional<Streamer> streamer;
    if (streams(frame) && writer_->is_direct()) streamer.emplace();
    std::array<ConstBlock, max_instructions> values;
    for (int64_t number = numbers.first; number < numbers.end(); ++number) {
      const Region region = region_of(number);
      const bool starts_period = region.rows.first % row_period_ == 0 && region.columns.first == 0;
      const MatrixReader* reader = readers_.data();
      for (std::size_t value = 0; value < instructions.size(); ++value) {
        const ElementwiseCode::Instruction& instruction = instructions[value];
        const Block tile = dense_block(tile_of(value, tiles), instruction.dtype, tile_columns_);
        const auto compute = [&](const Block& destination) {
          if (instruction.kernel == nullptr) {
            reader->load(operand(frame, instruction), region, destination);
          } else {
            call(instruction, values.data(), destination, region);
          }
          values[value] = destination;
        };
        if (streamer && value + 1 == instructions.size()) {
          if (instruction.kernel == nullptr) {
            values[value] = reader->read(operand(frame, instruction), region, tile);
          } else {
            compute(tile);
          }
          writer_->stream(*streamer, values[value], frame.outputs[0], region);
        } else if (writer_ && value + 1 == instructions.size()) {
          writer_->write(frame.outputs[0], region, tile, compute);
        } else if (instruction.kernel != nullptr) {
          compute(tile);
        } else {
          const bool is_stale =
              number == numbers.first || (starts_period && !reader->rows().is_linear());
          if (is_stale || !repeats_in_period(*reader))
            values[value] = read(*reader, operand(frame, instruction), region, tile);
          ++reader;
        }
      }
    }
  }

  ConstBlock read(const MatrixReader& reader, const std::byte* base, Region region,
                  const Block& tile) const {
    if (repeats_in_period(reader)) {
      region = {.rows = {region.rows.first / row_period_ * row_period_, tile_rows_},
                .columns = {.count = tile_columns_}};
    }
    const bool is_worth_calls = columns_ >= short_row && !repeats_short_row(reader);
    if (is_worth_calls || reader.rows().pitch() == tile.row_pitch)
      return reader.read(base, region, tile);
    reader.load(base, region, tile);
    return tile;
  }

  static void call(const ElementwiseCode::Instruction& instruction, const ConstBlock* values,
                   const Block& destination, const Region& region) {
    int64_t rows = region.rows.count;
    int64_t columns = region.columns.count;
    const auto has_no_gaps = [&](const ConstBlock& block) {
      return block.row_pitch == columns * block.column_pitch;
    };
    const std::span sources(instruction.sources.data(), instruction.arity);
    if (has_no_gaps(destination) &&
        std::ranges::all_of(sources, [&](auto source) { return has_no_gaps(values[source]); })) {
      columns *= std::exchange(rows, 1);
    }
    std::array<const void*, max_arity> inputs{};
    for (int64_t row = 0; row < rows; ++row) {
      for (std::size_t input = 0; input < sources.size(); ++input) {
        inputs[input] = values[sources[input]].row(row);
      }
      instruction.kernel(inputs.data(), destination.row(row), columns);
    }
  }

  /// One for each load, in order.
  std::vector<MatrixReader> readers_;
  std::optional<MatrixWriter> writer_;
  int64_t rows_ = 0;
  int64_t columns_ = 0;
  int64_t tile_rows_ = 1;
  int64_t tile_columns_ = 1;
  int64_t row_period_ = 1;
  int64_t tiles_across_ = 1;
  int64_t tiles_down_period_ = 1;
  int64_t tile_count_ = 0;
};

}  // namespace

StepPointer prepare_tiled(ElementwiseCode code, std::span<const Layout> operands, bool writes) {
  return std::make_unique<TiledStep>(std::move(code), operands, writes);
}

}  // namespace tenon::kernels
