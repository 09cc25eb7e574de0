// A fold goes in passes. Each cuts the reduced axes into chunks by shape alone and leaves one value
// for each chunk, which keeps sums accurate, and their bits the same on any number of threads.
#include "kernels/reduce/reduction.hpp"

#include <cstdlib>
#include <optional>

#include "core/integer_math.hpp"
#include "core/sequence.hpp"
#include "core/tile_scope.hpp"
#include "kernels/access/matrix.hpp"
#include "kernels/reduce/fold.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t row_chunk = 4096;
constexpr int64_t column_chunk = 256;
constexpr int64_t task_elements = 16384;

/// A tensor as the kept axes against the reduced ones.
struct Source {
  DType dtype;
  AxisGroup kept;
  AxisGroup reduced;

  bool folds_rows() const { return vectors_run_along(kept, reduced); }
  int64_t chunk() const { return folds_rows() ? row_chunk : column_chunk; }
  int64_t chunks() const { return std::max<int64_t>(divide_up(reduced.size(), chunk()), 1); }
};

class FoldPass : public Step {
 public:
  /// `writer` has a row for each chunk. With a `divisor`, the results are divided by it.
  FoldPass(const FoldKernels& kernels, DType dtype, const Source& source, MatrixWriter writer,
           std::optional<double> divisor)
      : kernels_(kernels),
        dtype_(dtype),
        folds_rows_(source.folds_rows()),
        reader_(source.dtype, folds_rows_ ? source.kept : source.reduced,
                folds_rows_ ? source.reduced : source.kept, dtype),
        writer_(std::move(writer)),
        kept_(source.kept.size()),
        reduced_(source.reduced.size()),
        chunk_(std::clamp<int64_t>(reduced_, 1, source.chunk())),
        divisor_(divisor) {
    const int64_t elements =
        !folds_rows_ && reader_.is_direct() ? 8 * task_elements : task_elements;
    width_ = even_block(kept_, std::min<int64_t>(elements / chunk_, 4096), folds_rows_ ? 1 : 16);
    if (divisor) divider_.emplace(real_dtype(dtype));
  }

  void run(const Frame& frame) const override {
    const int64_t across = divide_up(kept_, width_);
    frame.threads.run(writer_.rows().size() * across, [&](int64_t task) {
      fold(frame, task / across, piece(task % across * width_, width_, kept_));
    });
  }

 private:
  void fold(const Frame& frame, int64_t chunk, const Range& kept) const {
    const Range reduced = piece(chunk * chunk_, chunk_, reduced_);
    const Region region = folds_rows_ ? Region{kept, reduced} : Region{reduced, kept};
    TileScope scope;
    const Block tile =
        dense_block(scope.take(width_ * chunk_ * itemsize(dtype_)), dtype_, region.columns.count);
    const ConstBlock block =
        reduced_ == 0 ? ConstBlock(tile) : reader_.read(frame.inputs[0], region, tile);
    const Block totals = dense_block(scope.take(width_ * itemsize(dtype_)), dtype_, kept.count);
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
  const FoldKernels kernels = fold_kernels(row.op, row.dtype);
  const DType dtype = widened(row.output);
  const AxisSplit split = split_axes(input, axes);
  Source source{
      .dtype = input.dtype, .kept = {input, split.others}, .reduced = {input, split.chosen}};
  std::optional<double> divisor;
  if (row.op == Op::ReduceMean) divisor = static_cast<double>(source.reduced.size());

  auto passes = std::make_unique<Sequence>();
  Place from = Place::input(0);
  while (source.chunks() > 1) {
    const Layout partial = Layout::contiguous(dtype, {source.chunks(), source.kept.size()});
    const Place to = passes->temporary(partial);
    passes->add(std::make_unique<FoldPass>(kernels, dtype, source,
                                           MatrixWriter(partial, {0}, {1}, dtype), std::nullopt),
                {from}, {to});
    source = {.dtype = dtype, .kept = {partial, {1}}, .reduced = {partial, {0}}};
    from = to;
  }
  passes->add(std::make_unique<FoldPass>(kernels, dtype, source,
                                         MatrixWriter(output, {}, split.others, dtype), divisor),
              {from}, {Place::output()});
  return passes;
}

}  // namespace tenon::kernels
