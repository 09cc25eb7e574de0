#include "kernels/elementwise/program.hpp"

#include <cstdlib>
#include <optional>

#include "core/fail.hpp"
#include "core/integer_math.hpp"
#include "core/tile_scope.hpp"
#include "kernels/access/conversion.hpp"
#include "kernels/access/matrix.hpp"
#include "kernels/elementwise/formulas.hpp"

namespace tenon::kernels {
namespace {

constexpr std::size_t max_instructions = 32;
/// A few tiles of this size stay in the L1 cache together.
constexpr int64_t tile_bytes = 8192;
/// The least work that is worth handing to another thread, in bytes of the widest value.
constexpr int64_t task_bytes = 32768;
/// Below this, gathering rows costs less than a kernel call for each.
constexpr int64_t short_row = 24;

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

class ElementwiseStep : public Step {
 public:
  /// `operands` are the inputs and then the output, all of one shape. Loading the number of the
  /// output reads what it holds. Without `writes`, the last operand is not an output.
  ElementwiseStep(Program program, std::span<const Layout> operands, bool writes)
      : program_(std::move(program)) {
    const Walk walk = choose_walk(operands, operands.back());
    int64_t widest = 1;
    readers_.reserve(operands.size());
    for (const Program::Instruction& instruction : program_.instructions()) {
      widest = std::max(widest, pitch_of(instruction.dtype));
      if (instruction.kernel != nullptr) continue;
      readers_.emplace_back(operands[instruction.sources[0]], walk.rows, walk.columns,
                            instruction.dtype);
    }
    if (writes) {
      writer_.emplace(operands.back(), walk.rows, walk.columns,
                      program_.instructions().back().dtype);
    }
    rows_ = readers_[0].rows().size();
    columns_ = readers_[0].columns().size();
    if (rows_ * columns_ != 0) cut_tiles(walk, widest);
  }

  void run(const Frame& frame) const override {
    frame.threads.run_ranges(tile_count_, tiles_per_task_,
                             [&](int64_t first, int64_t end) { run_tiles(frame, first, end); });
  }

 private:
  using Blocks = std::array<Block, max_instructions>;

  void cut_tiles(const Walk& walk, int64_t widest) {
    const bool needs_no_tile = program_.instructions().size() <= readers_.size() + 1 && writer_ &&
                               writer_->is_direct() && columns_ >= short_row &&
                               std::ranges::all_of(readers_, &Matrix::is_direct);
    const int64_t capacity = (needs_no_tile ? task_bytes : tile_bytes) / widest;
    const int64_t widest_tile = walk.is_crossed ? 64 : capacity;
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
    tiles_per_task_ = divide_up(task_bytes, tile_rows_ * tile_columns_ * widest);
  }

  Region region_of(int64_t tile) const {
    const int64_t down = tile / tiles_across_;
    Range rows = piece(down % tiles_down_period_ * tile_rows_, tile_rows_, row_period_);
    rows.first += down / tiles_down_period_ * row_period_;
    return {.rows = rows,
            .columns = piece(tile % tiles_across_ * tile_columns_, tile_columns_, columns_)};
  }

  /// Whether every tile of an operand is the same, so that a task loads it once.
  bool is_same_in_every_tile(const Matrix& reader) const {
    return reader.rows().is_uniform() && (reader.columns().is_uniform() || tiles_across_ == 1);
  }

  void run_tiles(const Frame& frame, int64_t first, int64_t end) const {
    const auto& instructions = program_.instructions();
    TileScope scope;
    Blocks tiles;
    for (std::size_t value = 0; value < instructions.size(); ++value) {
      const DType dtype = instructions[value].dtype;
      tiles[value] = dense_block(scope.take(tile_rows_ * tile_columns_ * itemsize(dtype)), dtype,
                                 tile_columns_);
    }
    std::array<ConstBlock, max_instructions> values;
    for (int64_t tile = first; tile < end; ++tile) {
      const Region region = region_of(tile);
      const MatrixReader* reader = readers_.data();
      for (std::size_t value = 0; value < instructions.size(); ++value) {
        const Program::Instruction& instruction = instructions[value];
        const bool is_result = writer_ && value + 1 == instructions.size();
        const auto compute = [&](const Block& destination) {
          if (instruction.kernel == nullptr) {
            reader->load(operand(frame, instruction), region, destination);
          } else {
            call(instruction, values.data(), destination, region);
          }
          values[value] = destination;
        };
        if (is_result) {
          writer_->write(frame.outputs[0], region, tiles[value], compute);
        } else if (instruction.kernel != nullptr) {
          compute(tiles[value]);
        } else {
          if (tile == first || !is_same_in_every_tile(*reader)) {
            values[value] = read(*reader, operand(frame, instruction), region, tiles[value]);
          }
          ++reader;
        }
      }
    }
  }

  static const std::byte* operand(const Frame& frame, const Program::Instruction& load) {
    return load.sources[0] < frame.inputs.size() ? frame.inputs[load.sources[0]] : frame.outputs[0];
  }

  ConstBlock read(const MatrixReader& reader, const std::byte* base, Region region,
                  const Block& tile) const {
    if (is_same_in_every_tile(reader)) {
      region = {.rows = {.count = tile_rows_}, .columns = {.count = tile_columns_}};
    }
    if (columns_ >= short_row || reader.rows().pitch() == tile.row_pitch) {
      return reader.read(base, region, tile);
    }
    reader.load(base, region, tile);
    return tile;
  }

  static void call(const Program::Instruction& instruction, const ConstBlock* values,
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

  Program program_;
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
  int64_t tiles_per_task_ = 1;
};

std::vector<Layout> broadcast_all(std::span<const Layout> inputs, const Shape& shape) {
  std::vector<Layout> operands;
  operands.reserve(inputs.size() + 1);
  for (const Layout& input : inputs) operands.push_back(input.broadcast_to(shape));
  return operands;
}

}  // namespace

Program::Value Program::load(std::size_t input, DType dtype) {
  const std::array sources{static_cast<Value>(input)};
  return apply(nullptr, sources, dtype);
}

Program::Value Program::apply(RowKernel kernel, std::span<const Value> sources, DType dtype) {
  if (instructions_.size() == max_instructions) {
    fail(ErrorCode::LimitExceeded, "an elementwise program has {} steps at most", max_instructions);
  }
  Instruction instruction{.kernel = kernel,
                          .sources = {},
                          .arity = static_cast<std::uint8_t>(sources.size()),
                          .dtype = dtype};
  std::ranges::copy(sources, instruction.sources.begin());
  instructions_.reserve(max_arity + 1);
  instructions_.push_back(instruction);
  return static_cast<Value>(instructions_.size() - 1);
}

Program Program::of(RowKernel kernel, std::span<const DType> operands, DType result) {
  Program program;
  std::array<Value, max_arity> sources{};
  for (std::size_t input = 0; input < operands.size(); ++input) {
    sources[input] = program.load(input, operands[input]);
  }
  program.apply(kernel, std::span(sources).first(operands.size()), result);
  return program;
}

StepPointer prepare_elementwise(Program program, std::span<const Layout> inputs,
                                const Layout& output, Write write) {
  std::vector<Layout> operands = broadcast_all(inputs, output.shape);
  operands.push_back(output);
  if (write == Write::Accumulate) {
    const DType given = program.instructions().back().dtype;
    const DType dtype = widened(given);
    auto result = static_cast<Program::Value>(program.instructions().size() - 1);
    if (dtype != given) {
      result = program.apply(direct_conversion(given, dtype), std::array{result}, dtype);
    }
    const std::array terms{program.load(inputs.size(), dtype), result};
    program.apply(row_kernels(Op::Add, dtype).apply, terms, dtype);
  }
  return std::make_unique<ElementwiseStep>(std::move(program), operands, true);
}

StepPointer prepare_check(Program program, std::span<const Layout> inputs, const Shape& shape) {
  return std::make_unique<ElementwiseStep>(std::move(program), broadcast_all(inputs, shape), false);
}

}  // namespace tenon::kernels
