#include "kernels/quantize/weight_only_step.hpp"

#include "core/axes.hpp"
#include "core/integer_math.hpp"
#include "core/memory/tile_scope.hpp"
#include "kernels/elementwise/formulas.hpp"
#include "kernels/quantize/code_kernels.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t most_rows = 192;
/// Whole tiles of four rows, and of six.
constexpr int64_t row_granule = 12;
constexpr int64_t most_sums = most_rows * 256;
constexpr int64_t most_columns = 4096;
/// The widest group of packed codes.
constexpr int64_t column_granule = 16;
/// The least multiplications that are worth handing to another thread.
constexpr int64_t task_work = 1 << 15;

template <class Access>
Access matrix_of(const Layout& layout) {
  const std::size_t last = layout.rank() - 1;
  return {layout, axis_range(0, last), axis_range(last, last + 1), DType::F32};
}

}  // namespace

WeightOnlyStep::WeightOnlyStep(const WeightOnlyProduct& product)
    : left_(matrix_of<MatrixReader>(product.left)),
      output_(matrix_of<MatrixWriter>(product.output)),
      activator_(product.activation),
      add_(row_kernels(Op::Add, DType::F32).apply) {
  for (const Layout& term : product.terms) terms_.push_back(matrix_of<MatrixReader>(term));
  if (product.accumulates) held_ = matrix_of<MatrixReader>(product.output);
}

double WeightOnlyStep::operations() const {
  return 2 * static_cast<double>(rows() * output_.columns().size()) * static_cast<double>(depth());
}

int64_t WeightOnlyStep::task_width(int64_t height, int threads) const {
  const int64_t columns = output_.columns().size();
  // One row is bound by memory, which favours long runs of columns, one for each thread.
  const int64_t tasks = height == 1 || threads == 1 ? threads : 4 * int64_t{threads};
  const int64_t across = divide_up(tasks, divide_up(rows(), height));
  const int64_t least = divide_up(task_work, height * std::max<int64_t>(depth(), 1));
  const int64_t most = std::min(most_columns, most_sums / height);
  return even_block(columns, std::min(std::max(divide_up(columns, across), least), most),
                    height == 1 ? column_granule : padding);
}

void WeightOnlyStep::run(const Frame& frame) const {
  prepare_left(frame);
  const int64_t columns = output_.columns().size();
  const int64_t height = std::min(rows(), even_block(rows(), most_rows, row_granule));
  const int64_t width = task_width(height, frame.threads.size());
  const int64_t down = divide_up(rows(), height);
  frame.threads.run(down * divide_up(columns, width), [&](int64_t task) {
    compute(frame, {piece(task % down * height, height, rows()),
                    piece(task / down * width, width, columns)});
  });
}

void WeightOnlyStep::compute(const Frame& frame, const Region& region) const {
  TileScope scope;
  const int64_t pitch = round_up(region.columns.count, padding);
  const Block sums =
      dense_block(scope.take(region.rows.count * pitch * sizeof(float)), DType::F32, pitch);
  sum(frame, region, sums);
  for (std::size_t term = 0; term < terms_.size(); ++term)
    add(terms_[term], frame.inputs[1 + term], region, sums);
  if (const ClampBounds* rectifier = activator_.rectifier())
    rectify_padded(*rectifier, sums.row_as<float>(0), region.rows.count * pitch);
  activator_.finish(sums, region.rows.count, region.columns.count);
  if (held_) add(*held_, frame.outputs[0], region, sums);
  output_.store(sums, frame.outputs[0], region);
}

void WeightOnlyStep::add(const MatrixReader& term, const std::byte* base, const Region& region,
                         const Block& sums) const {
  TileScope scope;
  // A row that stands for all is read once.
  const bool is_shared = term.rows().is_uniform();
  const Range rows{region.rows.first, is_shared ? 1 : region.rows.count};
  const Block tile{scope.take(rows.count * sums.row_pitch), sums.row_pitch, sums.column_pitch};
  const ConstBlock values = term.read(base, {rows, region.columns}, tile);
  for (int64_t row = 0; row < region.rows.count; ++row) {
    const std::array<const void*, 2> operands{sums.row(row), values.row(is_shared ? 0 : row)};
    add_(operands.data(), sums.row(row), region.columns.count);
  }
}

void WeightOnlyStep::load_padded(const Frame& frame, int64_t row, const Range& columns,
                                 float* values) const {
  const Range present = piece(columns.first, columns.count, depth());
  left_.load(frame.inputs[0], {{row, 1}, present},
             dense_block(reinterpret_cast<std::byte*>(values), DType::F32, present.count));
  std::fill(values + present.count, values + columns.count, 0.0F);
}

}  // namespace tenon::kernels
