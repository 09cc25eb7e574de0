// Tiles of the two operands are multiplied element by element and folded. Long sums are trees whose
// form follows from the shape, which keeps them accurate and the same on any number of threads.
#include "kernels/gemm/gemv.hpp"

#include <cstdlib>
#include <cstring>
#include <limits>
#include <utility>
#include <vector>

#include "core/execution/table.hpp"
#include "core/integer_math.hpp"
#include "core/memory/tile_scope.hpp"
#include "kernels/elementwise/formulas.hpp"
#include "kernels/gemm/dot.hpp"
#include "kernels/gemm/microkernel.hpp"
#include "kernels/gemm/scaling.hpp"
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
/// The least multiplications that are worth handing to another thread.
constexpr int64_t task_work = 1 << 16;

/// An operand with a row for each sum, and a column for each of its terms.
struct Terms {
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

/// The operand that is one vector for all the sums, if the other lies in rows across them.
std::optional<std::size_t> vector_beside_rows(std::span<const Terms> operands,
                                              const Product& product) {
  for (std::size_t vector = 0; operands.size() == 2 && vector < 2; ++vector) {
    const MatrixStack& other = operands[1 - vector].matrix;
    if (operands[vector].matrix.rows.is_uniform() && !operands[1 - vector].is_conjugated &&
        suits_column_dots(other.dtype, other.rows, other.columns, product))
      return vector;
  }
  return std::nullopt;
}

/// Calls an elementwise kernel on blocks of the size of a region. `out` has no gaps.
void map_blocks(RowKernel kernel, const std::array<ConstBlock, 2>& blocks, const Block& out,
                const Region& region) {
  const bool is_dense =
      blocks[0].row_pitch == out.row_pitch && blocks[1].row_pitch == out.row_pitch;
  const int64_t rows_at_once = is_dense ? region.rows.count : 1;
  for (int64_t row = 0; row < region.rows.count; row += rows_at_once) {
    const std::array<const void*, 2> operands{blocks[0].row(row), blocks[1].row(row)};
    kernel(operands.data(), out.row(row), rows_at_once * region.columns.count);
  }
}

class InnerProducts : public Step {
 public:
  /// The output and addend of `product` are single rows, with a column for each sum.
  InnerProducts(std::span<const Terms> operands, const Product& product)
      : product_(product),
        dtype_(accumulator_dtype(product.row)),
        vector_(vector_beside_rows(operands, product)),
        along_sums_(!vector_ && runs_along_sums(operands[0].matrix)),
        depth_(operands[0].matrix.columns.size()),
        output_(product.output.writer(dtype_)) {
    if (along_sums_ && operands.size() == 2) {
      const DType stored = operands[0].matrix.dtype;
      const bool is_narrow = itemsize(stored) < 4 && stored == product.row.dtype &&
                             stored == operands[1].matrix.dtype && dot_kernel(stored) != nullptr;
      if (is_narrow) operand_ = stored;
      dot_ = dot_kernel(operand_);
    }
    if (vector_) {
      operand_ = product.row.dtype;
      column_dot_ = column_dot_kernel(operand_);
    }
    for (auto [matrix, is_conjugated] : operands) {
      if (!along_sums_ && vector_ != factors_.size()) std::swap(matrix.rows, matrix.columns);
      factors_.push_back(
          {matrix.batch, matrix.reader(operand_), is_conjugated && is_complex(dtype_)});
    }
    if (product.addend) addend_ = product.addend->reader(dtype_);
    if (!is_one(product.alpha)) alpha_.emplace(product.alpha, dtype_);
    if (addend_ && !is_one(product.beta)) beta_.emplace(product.beta, dtype_);
    cut_tiles();
  }

  double operations() const override { return product_.operations(depth_); }

  void run(const Frame& frame) const override {
    const int64_t sums = output_.columns().size();
    const int64_t across = divide_up(sums, width_);
    const auto run_tasks = [&](int64_t first, int64_t end) {
      for (int64_t task = first; task < end; ++task) {
        compute({frame, task / across, piece(task % across * width_, width_, sums)});
      }
    };
    frame.threads.run_ranges(product_.output.batch.size() * across,
                             task_work / width_ / std::max<int64_t>(depth_, 1), run_tasks);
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

  Block take_tile(TileScope& scope, int64_t rows, int64_t columns) const {
    return dense_block(scope.take(rows * columns * itemsize(dtype_)), dtype_, columns);
  }

  void compute(const Task& task) const {
    TileScope scope;
    const Region region{.rows = {.count = 1}, .columns = task.sums};
    const Block totals = take_tile(scope, 1, task.sums.count);
    sum(task, {.count = depth_}, totals.data);
    if (alpha_) (*alpha_)(totals, 1, task.sums.count);
    if (addend_) {
      const Block held = take_tile(scope, 1, task.sums.count);
      const std::byte* base =
          product_.addend_is_output ? task.frame.outputs[0] : task.frame.inputs.back();
      addend_->load(base + product_.addend->batch.offset(task.batch), region, held);
      if (beta_) (*beta_)(held, 1, task.sums.count);
      map_blocks(add_, {totals, held}, totals, region);
    }
    output_.store(totals, task.frame.outputs[0] + product_.output.batch.offset(task.batch), region);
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
    const Block partial = take_tile(scope, branches, task.sums.count);
    const auto sum_branches = [&](int64_t first, int64_t end) {
      for (int64_t branch = first; branch < end; ++branch) {
        sum(task, piece(depth.first + (branch * length), length, depth.end()), partial.row(branch));
      }
    };
    task.frame.threads.run_ranges(branches, task_work / length / task.sums.count, sum_branches);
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
    const Block tile = take_tile(scope, region.rows.count, region.columns.count);
    ConstBlock terms = depth.count == 0 ? ConstBlock(tile) : read(task, 0, region, tile);
    if (depth.count != 0 && factors_.size() == 2) {
      const Block second = take_tile(scope, region.rows.count, region.columns.count);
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

  /// A row that stands for all is read once.
  ConstBlock read_rows(const Task& task, std::size_t input, Region region, TileScope& scope) const {
    const bool is_shared = factors_[input].reader.rows().is_uniform();
    if (is_shared) region.rows.count = 1;
    const int64_t bytes = region.rows.count * region.columns.count * pitch_of(operand_);
    ConstBlock block =
        read(task, input, region, dense_block(scope.take(bytes), operand_, region.columns.count));
    if (is_shared) block.row_pitch = 0;
    return block;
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

  Product product_;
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
  std::optional<MatrixReader> addend_;
  MatrixWriter output_;
  std::optional<Scaling> alpha_;
  std::optional<Scaling> beta_;
  /// The terms and the sums of one tile.
  int64_t chunk_ = 1;
  int64_t width_ = 1;
  FoldKernels fold_ = fold_kernels(Op::ReduceSum, dtype_);
  RowKernel add_ = row_kernels(Op::Add, dtype_).apply;
  RowKernel multiply_ = row_kernels(Op::Mul, dtype_).apply;
  RowKernel conjugate_ = row_kernels(Op::Conj, dtype_).apply;
};

StepPointer prepare_sums(std::span<Terms> operands, Product product) {
  // With one sum in each matrix, the batch takes the place of the rows.
  const bool is_batch_of_sums = product.output.rows.size() == 1;
  const auto as_row = [&](MatrixStack& column) {
    column.columns = std::exchange(is_batch_of_sums ? column.batch : column.rows, {});
  };
  as_row(product.output);
  if (product.addend) as_row(*product.addend);
  for (Terms& terms : operands) {
    if (is_batch_of_sums) terms.matrix.rows = std::exchange(terms.matrix.batch, {});
  }
  return std::make_unique<InnerProducts>(operands, product);
}

}  // namespace

bool suits_column_dots(DType dtype, const AxisGroup& sums, const AxisGroup& depth,
                       const Product& product) {
  constexpr int64_t least_sums = 64;
  constexpr int64_t least_depth = 8;
  return dtype == product.row.dtype && sums.size() >= least_sums && depth.size() >= least_depth &&
         sums.is_linear() && depth.is_linear() && sums.pitch() == pitch_of(dtype) &&
         column_dot_kernel(dtype) != nullptr;
}

Product with_room_to_count(Product product, int64_t depth) {
  if (is_bool(product.row.output) && depth >= std::numeric_limits<std::uint32_t>::max()) {
    product.row = table_row(product.row.op, DType::U64);
  }
  return product;
}

StepPointer prepare_inner_products(const MatrixStack& left, const Product& product) {
  const MatrixStack repeated{.dtype = product.right.dtype,
                             .batch = product.right.batch,
                             .rows = {left.rows.size(), 0},
                             .columns = product.right.rows};
  std::array operands{Terms{left, product.conjugate_left},
                      Terms{repeated, product.conjugate_right}};
  return prepare_sums(operands, product);
}

StepPointer prepare_inner_products_of_row(const MatrixStack& left, Product product) {
  const auto turn = [](MatrixStack& matrix) { std::swap(matrix.rows, matrix.columns); };
  turn(product.right);
  turn(product.output);
  if (product.addend) turn(*product.addend);
  MatrixStack repeated = left;
  repeated.rows = {product.right.rows.size(), 0};
  std::array operands{Terms{repeated, product.conjugate_left},
                      Terms{product.right, product.conjugate_right}};
  return prepare_sums(operands, product);
}

StepPointer prepare_row_sums(const MatrixStack& left, const Product& product) {
  std::array operands{Terms{left, product.conjugate_left}};
  return prepare_sums(operands, with_room_to_count(product, left.columns.size()));
}

}  // namespace tenon::kernels
