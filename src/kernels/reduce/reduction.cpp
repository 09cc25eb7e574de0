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
constexpr int64_t tile_bytes = 65536;
constexpr int64_t column_tile_bytes = 262144;
/// Of each row of a task that folds down columns. Memory is read faster in long pieces.
constexpr int64_t band_bytes = 8192;

/// The kernels of a pass, and the dtypes that they take and give.
struct Folding {
  FoldKernels kernels;
  DType operand;
  DType total;
};

/// A tensor as the kept axes against the reduced ones.
struct Source {
  DType dtype;
  AxisGroup kept;
  AxisGroup reduced;
  /// Whether one element can settle the result, so that the rest need not be read.
  bool may_stop = false;

  bool folds_rows() const { return vectors_run_along(kept, reduced); }
  int64_t chunk() const {
    const bool lies_in_rows = kept.is_linear() && reduced.is_linear() && reduced.pitch() == 1;
    if (!folds_rows()) return column_chunk;
    return may_stop && lies_in_rows ? std::max<int64_t>(reduced.size(), 1) : row_chunk;
  }
  int64_t chunks() const { return std::max<int64_t>(divide_up(reduced.size(), chunk()), 1); }
};

class FoldPass : public Step {
 public:
  /// `writer` has a row for each chunk. With a `divisor`, the results are divided by it.
  FoldPass(const Folding& folding, const Source& source, MatrixWriter writer,
           std::optional<double> divisor)
      : kernels_(folding.kernels),
        operand_(folding.operand),
        dtype_(folding.total),
        folds_rows_(source.folds_rows()),
        reader_(source.dtype, folds_rows_ ? source.kept : source.reduced,
                folds_rows_ ? source.reduced : source.kept, operand_),
        writer_(std::move(writer)),
        kept_(source.kept.size()),
        reduced_(source.reduced.size()),
        chunk_(std::clamp<int64_t>(reduced_, 1, source.chunk())),
        divisor_(divisor) {
    const bool is_in_place =
        reader_.is_direct() && source.kept.is_linear() && source.reduced.is_linear();
    const int64_t band = is_in_place ? chunk_ * band_bytes : column_tile_bytes;
    const int64_t bytes = folds_rows_ ? tile_bytes : band;
    const int64_t widest = std::clamp<int64_t>(bytes / pitch_of(operand_) / chunk_, 1, 4096);
    // Rows that interleave are gathered together.
    const int64_t least = reader_.is_direct() ? 1 : 4;
    width_ = even_block(kept_, std::max(widest, least), folds_rows_ ? 1 : 16);
    if (divisor) divider_.emplace(real_dtype(dtype_));
  }

  void run(const Frame& frame) const override {
    const Grid grid{.batch = writer_.rows().size(),
                    .columns = Grid::Axis::fixed(kept_, width_),
                    .element = Cost::of_bytes(chunk_ * pitch_of(operand_))};
    parallel_tiles(frame.threads, grid,
                   [&](int64_t chunk, const Region& tile) { fold(frame, chunk, tile.columns); });
  }

 private:
  void fold(const Frame& frame, int64_t chunk, const Range& kept) const {
    const Range reduced = piece(chunk * chunk_, chunk_, reduced_);
    const Region region = folds_rows_ ? Region{kept, reduced} : Region{reduced, kept};
    TileScope scope;
    const ConstBlock block = reduced_ == 0 ? ConstBlock(take_block(scope, operand_, 0, 0))
                                           : reader_.read(frame.inputs[0], region, scope);
    const Block totals = take_block(scope, dtype_, 1, kept.count);
    const auto kernel = folds_rows_ ? kernels_.along_rows : kernels_.down_columns;
    kernel(block, region.rows.count, region.columns.count, totals.data);
    if (divider_) {
      const ConstBlock count{.data = reinterpret_cast<const std::byte*>(&*divisor_)};
      (*divider_)(totals.data, count, 1, kept.count*(is_complex(dtype_) ? 2 : 1));
    }
    writer_.store(totals, frame.outputs[0],
                  {.rows = {.first = chunk, .count = 1}, .columns = kept});
  }

  FoldKernels kernels_;
  DType operand_;
  DType dtype_;
  bool folds_rows_;
  MatrixReader reader_;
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
  const auto& [input, axes, output] = operands;
  const DType dtype = widened(row.output);
  const Folding plain{fold_kernels(row.op, totalled_dtype(row)), dtype, dtype};
  Folding folding = plain;
  if (const auto widening = widening_fold_kernels(row.op, row.dtype);
      widening && (input.dtype == row.dtype || row.dtype == DType::Bool) && dtype != row.dtype)
    folding = {*widening, row.dtype, dtype};
  const AxisSplit split = split_axes(input, axes);
  Source source{.dtype = input.dtype,
                .kept = {input, split.others},
                .reduced = {input, split.chosen},
                .may_stop = input.dtype == DType::Bool && dtype == DType::Bool};
  std::optional<double> divisor;
  if (row.op == Op::ReduceMean) divisor = static_cast<double>(source.reduced.size());

  auto passes = std::make_unique<Sequence>();
  Place from = Place::input(0);
  while (source.chunks() > 1) {
    const Layout partial = Layout::contiguous(dtype, {source.chunks(), source.kept.size()});
    const Place to = passes->temporary(partial);
    passes->add(std::make_unique<FoldPass>(folding, source, MatrixWriter(partial, {0}, {1}, dtype),
                                           std::nullopt),
                {from}, {to});
    source = {.dtype = dtype, .kept = {partial, {1}}, .reduced = {partial, {0}}};
    from = to;
    folding = plain;
  }
  passes->add(std::make_unique<FoldPass>(folding, source,
                                         MatrixWriter(output, {}, split.others, dtype), divisor),
              {from}, {Place::output()});
  return passes;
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
