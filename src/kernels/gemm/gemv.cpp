// Tiles of the two operands are multiplied element by element and folded. Long sums are trees whose
// form follows from the shape, which keeps them accurate and the same on any number of threads.
#include "kernels/gemm/gemv.hpp"

#include <cstdlib>

#include "core/execution/table.hpp"
#include "kernels/elementwise/formulas.hpp"
#include "kernels/reduce/fold.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t tile_bytes = 16384;
/// The least depth of a tile whose vectors run across the sums.
constexpr int64_t least_chunk = 16;
/// The depth that one call of a column dot kernel adds up.
constexpr int64_t column_dot_depth = 128;
/// The branches at each level of a long sum.
constexpr int64_t fan_out = 16;

/// An operand with a row for each sum, and a column for each of its terms.
struct Operand {
  MatrixStack matrix;
  bool is_conjugated;
};

/// Whether vectors should run along each sum, or else across the sums.
bool runs_along_sums(const MatrixStack& terms) {
  if (terms.columns.size() == 1) return false;
  if (terms.rows.size() < 8) return true;
  const bool are_terms_closer = std::abs(terms.columns.pitch()) <= std::abs(terms.rows.pitch());
  return terms.columns.size() >= 16 && (are_terms_closer || terms.rows.pitch() == 0);
}

/// Whether a matrix with those axes, times a vector, is best swept a few rows at a time.
bool suits_column_dots(DType dtype, const AxisGroup& sums, const AxisGroup& depth,
                       const Gemm& gemm) {
  constexpr int64_t least_sums = 64;
  constexpr int64_t least_depth = 8;
  return dtype == gemm.row.dtype && sums.size() >= least_sums && depth.size() >= least_depth &&
         sums.is_linear() && depth.is_linear() && sums.pitch() == pitch_of(dtype) &&
         column_dot_kernel(dtype) != nullptr;
}

/// The operand that is one vector for all the sums, if the other lies in rows across them.
std::optional<std::size_t> vector_beside_rows(std::span<const Operand> operands, const Gemm& gemm) {
  for (std::size_t vector = 0; operands.size() == 2 && vector < 2; ++vector) {
    const MatrixStack& other = operands[1 - vector].matrix;
    if (operands[vector].matrix.rows.is_uniform() && !operands[1 - vector].is_conjugated &&
        suits_column_dots(other.dtype, other.rows, other.columns, gemm))
      return vector;
  }
  return std::nullopt;
}

class GemvStep : public Step {
 public:
  /// The output and the terms are single rows, with a column for each sum.
  GemvStep(std::span<const Operand> operands, const Gemm& gemm)
      : dtype_(accumulator_dtype(gemm.row)),
        vector_(vector_beside_rows(operands, gemm)),
        along_sums_(!vector_ && runs_along_sums(operands[0].matrix)),
        depth_(operands[0].matrix.columns.size()),
        operations_(gemm.operations(depth_)),
        batch_(gemm.terms.output.batch),
        output_(gemm.terms.output.writer(dtype_)),
        tail_(gemm.epilogue, gemm.terms, dtype_) {
    if (along_sums_ && operands.size() == 2) {
      const DType stored = operands[0].matrix.dtype;
      const bool is_narrow = itemsize(stored) < 4 && stored == gemm.row.dtype &&
                             stored == operands[1].matrix.dtype && dot_kernel(stored) != nullptr;
      if (is_narrow) operand_ = stored;
      dot_ = dot_kernel(operand_);
    }
    if (vector_) {
      operand_ = gemm.row.dtype;
      column_dot_ = column_dot_kernel(operand_);
    }
    for (auto [matrix, is_conjugated] : operands) {
      if (!along_sums_ && vector_ != factors_.size()) std::swap(matrix.rows, matrix.columns);
      factors_.push_back(
          {matrix.batch, matrix.reader(operand_), is_conjugated && is_complex(dtype_)});
    }
    cut_tiles();
  }

  double operations() const override { return operations_; }
  KernelChoice kernel() const override { return {"gemv", Engine::Simd}; }

  void run(const Frame& frame) const override {
    // Dots of one chunk are the same in any cut.
    const int64_t sums = output_.columns().size();
    const Grid grid{.batch = batch_.size(),
                    .columns = {sums, width_, dot_ != nullptr && depth_ <= chunk_ ? 1 : width_},
                    .element = cost_of(depth_)};
    parallel_tiles(frame.threads, grid, [&](int64_t batch, const Region& region) {
      compute({frame, batch, region.columns});
    });
  }

 private:
  struct Factor {
    AxisGroup batch;
    MatrixReader reader;
    bool is_conjugated;
  };

  struct Task {
    const Frame& frame;
    int64_t batch;
    Range sums;
  };

  Cost cost_of(int64_t terms) const { return Cost::of_bytes((terms + 1) * pitch_of(operand_)); }

  void cut_tiles() {
    const int64_t sums = std::max<int64_t>(output_.columns().size(), 1);
    if (vector_) {
      chunk_ = std::clamp<int64_t>(depth_, 1, column_dot_depth);
      width_ = even_block(sums, tile_bytes / pitch_of(dtype_), 16);
      return;
    }
    const int64_t elements = tile_bytes / pitch_of(operand_);
    const int64_t deepest = along_sums_ ? elements : std::max(least_chunk, elements / sums);
    chunk_ = std::clamp<int64_t>(depth_, 1, deepest);
    // Dots write no tile of products, and convert a repeated operand once for all their rows.
    const int64_t area = dot_ != nullptr ? 8 * elements : elements;
    width_ = even_block(sums, std::min<int64_t>(area / chunk_, 4096), along_sums_ ? 1 : 16);
  }

  void compute(const Task& task) const {
    TileScope scope;
    const Region region{.rows = {.count = 1}, .columns = task.sums};
    const Block totals = take_block(scope, dtype_, 1, task.sums.count);
    sum(task, {.count = depth_}, totals.data);
    tail_({task.frame, task.batch, region}, totals);
    output_.store(totals, task.frame.outputs[0] + batch_.offset(task.batch), region);
  }

  void sum(const Task& task, const Range& depth, std::byte* totals) const {
    if (depth.count <= chunk_) {
      sum_chunk(task, depth, totals);
      return;
    }
    int64_t length = chunk_;
    while (length < divide_up(depth.count, fan_out)) length *= fan_out;
    const int64_t branches = divide_up(depth.count, length);
    TileScope scope;
    const Block partial = take_block(scope, dtype_, branches, task.sums.count);
    parallel_for_each(task.frame.threads, branches, cost_of(length) * task.sums.count,
                      [&](int64_t branch) {
                        sum(task, piece(depth.first + (branch * length), length, depth.end()),
                            partial.row(branch));
                      });
    fold_.down_columns(partial, branches, task.sums.count, totals);
  }

  void sum_chunk(const Task& task, const Range& depth, std::byte* totals) const {
    const Region region = along_sums_ ? Region{task.sums, depth} : Region{depth, task.sums};
    TileScope scope;
    if (dot_ != nullptr && depth.count != 0) {
      dot_(read_rows(task, 0, region, scope), read_rows(task, 1, region, scope), region.rows.count,
           region.columns.count, totals);
      return;
    }
    if (vector_ && depth.count != 0) {
      // The rows are read where they lie, so they need no tile.
      column_dot_(read_rows(task, *vector_, {task.sums, depth}, scope).data,
                  read(task, 1 - *vector_, region, {}), depth.count, task.sums.count, totals);
      return;
    }
    const Block tile = take_block(scope, dtype_, region.rows.count, region.columns.count);
    ConstBlock terms = depth.count == 0 ? ConstBlock(tile) : read(task, 0, region, tile);
    if (depth.count != 0 && factors_.size() == 2) {
      const Block second = take_block(scope, dtype_, region.rows.count, region.columns.count);
      map_blocks(multiply_, {terms, read(task, 1, region, second)}, tile, region);
      terms = tile;
    }
    if (depth.count == 1 && !along_sums_) {
      // Adding a single term to 0 would lose the sign of its zero.
      std::memcpy(totals, terms.data, task.sums.count * itemsize(dtype_));
      return;
    }
    const auto fold = along_sums_ ? fold_.along_rows : fold_.down_columns;
    fold(terms, region.rows.count, region.columns.count, totals);
  }

  ConstBlock read_rows(const Task& task, std::size_t input, const Region& region,
                       TileScope& scope) const {
    return factors_[input].reader.read_distinct(region, [&](const Region& own) {
      return read(task, input, own, take_block(scope, operand_, own.rows.count, own.columns.count));
    });
  }

  ConstBlock read(const Task& task, std::size_t input, const Region& region,
                  const Block& tile) const {
    const Factor& factor = factors_[input];
    const std::byte* base = task.frame.inputs[input] + factor.batch.offset(task.batch);
    const ConstBlock block = factor.reader.read(base, region, tile);
    if (!factor.is_conjugated) return block;
    map_blocks(conjugate_, {block, block}, tile, region);
    return tile;
  }

  DType dtype_;
  /// What the operands are read as. It is narrower only for the dot kernels.
  DType operand_ = dtype_;
  /// Null unless there are two operands, and vectors run along their sums.
  DotKernel dot_ = nullptr;
  /// Both are set if one operand is a vector, and the other is swept row by row.
  std::optional<std::size_t> vector_;
  ColumnDotKernel column_dot_ = nullptr;
  bool along_sums_;
  int64_t depth_;
  std::vector<Factor> factors_;
  double operations_;
  AxisGroup batch_;
  MatrixWriter output_;
  EpilogueTail tail_;
  /// The terms and the sums of one tile.
  int64_t chunk_ = 1;
  int64_t width_ = 1;
  FoldKernels fold_ = fold_kernels(Op::ReduceSum, dtype_);
  RowKernel multiply_ = row_kernels(Op::Mul, dtype_).apply;
  RowKernel conjugate_ = row_kernels(Op::Conj, dtype_).apply;
};

/// For an output of one column.
StepPointer prepare_sums(std::span<Operand> operands, Gemm gemm) {
  // With one sum in each matrix, the batch takes the place of the rows.
  const bool is_batch_of_sums = gemm.terms.output.rows.size() == 1;
  const auto as_row = [&](MatrixStack& column) {
    column.columns = std::exchange(is_batch_of_sums ? column.batch : column.rows, {});
  };
  as_row(gemm.terms.output);
  std::ranges::for_each(gemm.terms.inputs, as_row);
  for (Operand& operand : operands) {
    if (is_batch_of_sums) operand.matrix.rows = std::exchange(operand.matrix.batch, {});
  }
  return std::make_unique<GemvStep>(operands, gemm);
}

}  // namespace

Capability row_with_room_to_count(const Capability& row, int64_t depth) {
  const bool could_wrap = is_bool(row.output) && depth >= std::numeric_limits<std::uint32_t>::max();
  return could_wrap ? table_row(row.op, DType::I64) : row;
}

StepPointer prepare_gemv(const MatrixStack& left, const MatrixStack& right, const Gemm& gemm) {
  constexpr int64_t least_depth = 32;
  const bool has_one_column = right.columns.size() == 1;
  const auto lies_well = [&] {
    return (right.rows.size() >= least_depth && right.rows.pitch() == pitch_of(right.dtype)) ||
           (!gemm.conjugation.right &&
            suits_column_dots(right.dtype, right.columns, right.rows, gemm));
  };
  if (!has_one_column && !(left.rows.size() == 1 && lies_well())) return nullptr;
  const auto turn = [](MatrixStack& matrix) { std::swap(matrix.rows, matrix.columns); };
  std::array operands{Operand{left, gemm.conjugation.left}, Operand{right, gemm.conjugation.right}};
  turn(operands[1].matrix);
  // The vector stands in every row.
  const std::size_t vector = has_one_column ? 1 : 0;
  operands[vector].matrix.rows = {operands[1 - vector].matrix.rows.size(), 0};
  if (has_one_column) return prepare_sums(operands, gemm);
  Gemm turned = gemm;
  turn(turned.terms.output);
  std::ranges::for_each(turned.terms.inputs, turn);
  return prepare_sums(operands, std::move(turned));
}

StepPointer prepare_row_sums(const MatrixStack& left, Gemm gemm) {
  std::array operands{Operand{left, gemm.conjugation.left}};
  gemm.row = row_with_room_to_count(gemm.row, left.columns.size());
  return prepare_sums(operands, std::move(gemm));
}

}  // namespace tenon::kernels
