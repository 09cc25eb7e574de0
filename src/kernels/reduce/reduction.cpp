// A fold goes in passes. Each cuts the reduced axes into chunks by shape alone and leaves one value
// for each chunk, which keeps sums accurate, and their bits the same on any number of threads.
#include "kernels/reduce/reduction.hpp"

#include <cstdlib>

#include "core/execution/sequence.hpp"
#include "core/integer_math.hpp"
#include "kernels/access/matrix.hpp"
#include "kernels/elementwise/formulas.hpp"
#include "kernels/reduce/fold.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t row_chunk = 4096;
constexpr int64_t column_chunk = 256;
/// Of what is folded at a time, unless a chunk needs more.
constexpr int64_t fold_tile_bytes = 65536;
constexpr int64_t column_tile_bytes = 262144;
/// Of each row of a task that folds down columns. Memory is read faster in long pieces.
constexpr int64_t fold_band_bytes = 8192;

/// The kernels of a pass, and the dtypes that they take and give.
struct Folding {
  FoldKernels kernels;
  DType operand;
  DType total;
  /// Those that take totals.
  FoldKernels of_totals = kernels;
};

/// Elements as the kept axes against the reduced ones.
struct Source {
  /// Whether the elements are many short rows without gaps, such as points, and their columns are
  /// kept.
  bool is_interleaved(DType operand) const {
    return elements.layout.dtype == operand && kept.size() > 1 && kept.size() < 8 &&
           reduced.size() > column_chunk && kept.is_linear() && reduced.is_linear() &&
           kept.pitch() == pitch_of(operand) && reduced.pitch() == kept.size() * kept.pitch();
  }
  bool folds_rows() const { return vectors_run_along(kept, reduced); }
  int64_t chunk() const {
    const bool lies_in_rows = kept.is_linear() && reduced.is_linear() && reduced.pitch() == 1;
    if (!folds_rows()) return column_chunk;
    return may_stop && lies_in_rows ? std::max<int64_t>(reduced.size(), 1) : row_chunk;
  }
  int64_t chunks() const { return std::max<int64_t>(divide_up(reduced.size(), chunk()), 1); }

  Elements elements;
  AxisSplit axes;
  /// Whether one element can settle the result, so that the rest need not be read.
  bool may_stop = false;
  AxisGroup kept{elements.layout, axes.others};
  AxisGroup reduced{elements.layout, axes.chosen};
};

class FoldPass : public Step {
 public:
  /// `writer` has a row for each chunk. With a `divisor`, the results are divided by it.
  FoldPass(const Folding& folding, const Source& source, MatrixWriter writer,
           std::optional<double> divisor)
      : kernels_(folding.kernels),
        of_totals_(folding.of_totals),
        operand_(folding.operand),
        dtype_(folding.total),
        is_interleaved_(source.is_interleaved(operand_)),
        folds_rows_(source.folds_rows() && !is_interleaved_),
        reader_(source.elements, folds_rows_ ? source.axes.others : source.axes.chosen,
                folds_rows_ ? source.axes.chosen : source.axes.others, operand_),
        writer_(std::move(writer)),
        kept_(source.kept.size()),
        reduced_(source.reduced.size()),
        chunk_(std::clamp<int64_t>(reduced_, 1, source.chunk())),
        divisor_(divisor) {
    const int64_t band = reader_.is_in_place() ? chunk_ * fold_band_bytes : column_tile_bytes;
    const int64_t bytes = folds_rows_ ? fold_tile_bytes : band;
    const int64_t widest = std::clamp<int64_t>(bytes / pitch_of(operand_) / chunk_, 1, 4096);
    // Rows that interleave are gathered together.
    const int64_t least = reader_.is_direct() ? 1 : 4;
    width_ = even_block(kept_, std::max(widest, least), folds_rows_ ? 1 : 16);
    if (divisor) divider_.emplace(real_dtype(dtype_));
  }

  void run(const Frame& frame) const override {
    const int64_t chunks = writer_.rows().size();
    const Cost each = (Cost::of_bytes(pitch_of(operand_)) + reader_.cost()) * chunk_;
    if (folds_rows_ && chunks > 1 && reader_.is_in_place()) {
      const Grid grid{.batch = kept_, .columns = {.size = chunks, .most = 1024}, .element = each};
      return parallel_tiles(frame.threads, grid, [&](int64_t row, const Region& tile) {
        fold_chunks(frame, row, tile.columns);
      });
    }
    const Grid grid{.batch = chunks, .columns = Grid::Axis::fixed(kept_, width_), .element = each};
    parallel_tiles(frame.threads, grid,
                   [&](int64_t chunk, const Region& tile) { fold(frame, chunk, tile.columns); });
  }

 private:
  /// Of one row, which is then read from start to end without a pause.
  void fold_chunks(const Frame& frame, int64_t row, const Range& chunks) const {
    const Range reduced = piece(chunks.first * chunk_, chunks.count * chunk_, reduced_);
    TileScope scope;
    ConstBlock block = reader_.read(frame, {{row, 1}, reduced}, scope);
    block.row_pitch = chunk_ * pitch_of(operand_);
    const Block totals = take_block(scope, dtype_, chunks.count, 1);
    const int64_t whole = reduced.count / chunk_;
    kernels_.along_rows(block, whole, chunk_, totals.data);
    if (whole < chunks.count)
      kernels_.along_rows(block.from(whole, 0), 1, reduced.count % chunk_, totals.row(whole));
    writer_.store(totals, frame.outputs[0], {chunks, {row, 1}});
  }

  /// Takes many short rows for one, which fills whole vectors.
  void fold_interleaved(const ConstBlock& block, int64_t rows, std::byte* totals) const {
    constexpr int64_t together = 32;
    TileScope scope;
    const Block partial = take_block(scope, dtype_, together + 1, kept_);
    kernels_.down_columns({block.data, together * block.row_pitch, block.column_pitch},
                          rows / together, together * kept_, partial.data);
    kernels_.down_columns(block.from(rows / together * together, 0), rows % together, kept_,
                          partial.row(together));
    of_totals_.down_columns(partial, together + 1, kept_, totals);
  }

  void fold(const Frame& frame, int64_t chunk, const Range& kept) const {
    const Range reduced = piece(chunk * chunk_, chunk_, reduced_);
    const Region region = folds_rows_ ? Region{kept, reduced} : Region{reduced, kept};
    TileScope scope;
    const ConstBlock block = reduced_ == 0 ? ConstBlock(take_block(scope, operand_, 0, 0))
                                           : reader_.read(frame, region, scope);
    const Block totals = take_block(scope, dtype_, 1, kept.count);
    const auto kernel = folds_rows_ ? kernels_.along_rows : kernels_.down_columns;
    is_interleaved_ ? fold_interleaved(block, reduced.count, totals.data)
                    : kernel(block, region.rows.count, region.columns.count, totals.data);
    if (divider_) {
      const ConstBlock count{.data = reinterpret_cast<const std::byte*>(&*divisor_)};
      (*divider_)(totals.data, count, 1, kept.count*(is_complex(dtype_) ? 2 : 1));
    }
    writer_.store(totals, frame.outputs[0],
                  {.rows = {.first = chunk, .count = 1}, .columns = kept});
  }

  FoldKernels kernels_;
  FoldKernels of_totals_;
  DType operand_;
  DType dtype_;
  bool is_interleaved_;
  bool folds_rows_;
  FusedReader reader_;
  MatrixWriter writer_;
  int64_t kept_;
  int64_t reduced_;
  int64_t chunk_;
  /// The kept elements of one task.
  int64_t width_ = 1;
  std::optional<double> divisor_;
  std::optional<Divider> divider_;
};

}  // namespace

AxisSplit split_axes(const Layout& layout, const AxisSet& chosen) {
  AxisSplit split;
  for (const int64_t axis : layout.memory_order()) {
    (chosen[axis] ? split.chosen : split.others).push_back(axis);
  }
  return split;
}

bool vectors_run_along(const AxisGroup& kept, const AxisGroup& reduced) {
  if (kept.size() < 8) return true;
  return reduced.size() >= 16 && std::abs(reduced.pitch()) <= std::abs(kept.pitch());
}

StepPointer prepare_fold(const Capability& row, const ReductionOperands& operands) {
  const auto& [elements, axes, output, skips_nan] = operands;
  const Layout& input = elements.layout;
  const DType dtype = widened(row.output);
  const Folding plain{fold_kernels(row.op, totalled_dtype(row)), dtype, dtype};
  Folding folding = plain;
  if (const auto widening = widening_fold_kernels(row.op, row.dtype);
      widening && (input.dtype == row.dtype || row.dtype == DType::Bool) && dtype != row.dtype)
    folding = {*widening, row.dtype, dtype, plain.kernels};
  if (skips_nan) folding = {skipping_fold_kernels(row.op, dtype), dtype, dtype, plain.kernels};
  const AxisSplit split = split_axes(input, axes);
  Source source{elements, split,
                input.dtype == DType::Bool && dtype == DType::Bool && elements.code == nullptr};
  std::optional<double> divisor;
  if (row.op == Op::ReduceMean) divisor = static_cast<double>(source.reduced.size());

  auto passes = std::make_unique<Sequence>();
  std::vector<Place> from{Place::input(0)};
  while (from.size() < elements.inputs.size()) from.push_back(Place::input(from.size()));
  while (source.chunks() > 1) {
    const Layout partial = Layout::contiguous(dtype, {source.chunks(), source.kept.size()});
    const Place to = passes->temporary(partial);
    passes->add(std::make_unique<FoldPass>(folding, source, MatrixWriter(partial, {0}, {1}, dtype),
                                           std::nullopt),
                from, {to});
    source = {{partial}, {.others = {1}, .chosen = {0}}};
    from = {to};
    folding = plain;
  }
  passes->add(std::make_unique<FoldPass>(folding, source,
                                         MatrixWriter(output, {}, split.others, dtype), divisor),
              from, {Place::output()});
  return passes;
}

void fold_few(const Capability& row, const std::byte* elements, const AxisGroup& kept,
              const AxisGroup& reduced, std::byte* totals) {
  const bool folds_rows = vectors_run_along(kept, reduced);
  const AxisGroup& rows = folds_rows ? kept : reduced;
  const AxisGroup& columns = folds_rows ? reduced : kept;
  ConstBlock block{elements, rows.pitch(),
                   columns.size() == 1 ? pitch_of(row.dtype) : columns.pitch()};
  TileScope scope;
  if (block.column_pitch != pitch_of(row.dtype)) {
    const Block tile = take_block(scope, row.dtype, rows.size(), columns.size());
    block_copy(itemsize(row.dtype))(std::exchange(block, tile), tile, rows.size(), columns.size());
  }
  const FoldKernels kernels = fold_kernels(row.op, row.dtype);
  (folds_rows ? kernels.along_rows : kernels.down_columns)(block, rows.size(), columns.size(),
                                                           totals);
  if (row.op != Op::ReduceMean) return;
  const auto count = static_cast<double>(reduced.size());
  Divider(real_dtype(row.dtype))(totals, {reinterpret_cast<const std::byte*>(&count)}, 1,
                                 kept.size() * (is_complex(row.dtype) ? 2 : 1));
}

Divider::Divider(DType dtype)
    : dtype_(dtype), spread_(DType::F64, dtype), divide_(row_kernels(Op::Div, dtype).apply) {}

void Divider::operator()(std::byte* sums, const ConstBlock& counts, int64_t rows,
                         int64_t columns) const {
  TileScope scope;
  std::byte* divisors = scope.take(rows * columns * itemsize(dtype_));
  spread_(counts, dense_block(divisors, dtype_, columns), rows, columns);
  const std::array<const void*, 2> operands{sums, divisors};
  divide_(operands.data(), sums, rows * columns);
}

}  // namespace tenon::kernels
