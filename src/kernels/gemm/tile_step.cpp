// For each block of depth, a task passes all its left rows by each of its panels. The zero points
// never meet the tile, since with sums over the depth K of rows and of columns
//   sum (a - za)(b - zb) = sum ab - za * sum b - zb * (sum a - K * za).
#include "kernels/gemm/tile_step.hpp"

#include "core/parallel/stop.hpp"
#include "kernels/gemm/byte_step.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t most_rows = 198;
constexpr int64_t most_columns = 256;

/// `terms -= factor * list`, wrapping.
void subtract_multiple(std::span<std::int32_t> terms, int64_t factor, const std::int32_t* list) {
  const auto bits = [](auto number) { return static_cast<std::uint32_t>(number); };
  for (std::int32_t& term : terms)
    term = static_cast<std::int32_t>(bits(term) - (bits(factor) * bits(*list++)));
}

class TileStep : public ByteStep {
 public:
  TileStep(std::unique_ptr<LeftBytes> left, const ByteProduct& product)
      : ByteStep(product, {left->depth().size(), most_rows, most_columns, left->tile().columns}),
        tile_(left->tile()),
        depth_(left->depth()),
        left_(std::move(left)),
        packed_(product.packed),
        right_input_(product.right.input) {
    if (!packed_) packer_.emplace(tile_, product.right.matrices, depth_);
  }

 private:
  /// What a task keeps from one block of depth to the next.
  struct Progress {
    const ByteTask& task;
    const ByteFinish& finish;
    Block sums;
    std::byte* panel;
    std::int32_t* column_sums;
    std::int32_t* offsets;
    /// The left zero point if all rows have the same, and otherwise 0.
    std::int32_t shared_zero;
  };

  void compute(const ByteTask& task, ByteFinish& finish, std::int32_t* offsets) const override {
    TileScope scope;
    const int64_t rows = task.rows.count;
    const std::span left_zero(left_zeros(task, left_->dtype(), scope), rows);
    const std::span right_zero(right_zeros(task, scope), task.columns.count);
    const bool shares_zero = std::ranges::count(left_zero, left_zero[0]) == rows;
    const int64_t width = round_up(task.columns.count, tile_.columns);
    const Progress progress{
        .task = task,
        .finish = finish,
        .sums = dense_block(scope.take(rows * width * sizeof(std::int32_t)), DType::I32, width),
        .panel = scope.take(Depth::most * tile_.columns),
        .column_sums =
            packed_ ? packed_->sums(task.batch, task.columns.first) : zeros(width, scope),
        .offsets = offsets,
        .shared_zero = shares_zero ? left_zero[0] : 0};
    if (!shares_zero) finish.terms[0] = {left_zero.data(), progress.column_sums};
    std::int32_t* row_sums = nullptr;
    if (std::ranges::count(right_zero, 0) != task.columns.count) {
      row_sums = zeros(rows, scope);
      subtract_multiple(std::span(row_sums, rows), depth_.size(), left_zero.data());
      finish.terms[1] = {row_sums, right_zero.data()};
    }
    const LeftScratch scratch{
        scope.take_array<const std::byte*>(rows * depth_.block(0).segments.count),
        scope.take((rows + 1) * Depth::most * itemsize(tile_.operand))};
    for (int64_t index = 0; index < depth_.blocks(); ++index) {
      detail::check_stop();
      const DepthBlock block = depth_.block(index);
      if (depth_.size() != 0)
        left_->gather({task.frame.inputs[0], task.batch, task.rows, block, left_zero[0], scratch});
      const LeftRows left{scratch.pointers, rows, block.segments.count, block.within.count};
      if (row_sums != nullptr) tile_.sum_rows(left, row_sums);
      for (int64_t column = 0; column < task.columns.count; column += tile_.columns)
        multiply(progress, left, index, piece(column, tile_.columns, task.columns.count));
    }
  }

  static std::int32_t* zeros(int64_t count, TileScope& scope) {
    auto* list = scope.take_array<std::int32_t>(count);
    std::fill_n(list, count, 0);
    return list;
  }

  /// `columns` counts from the first of the task.
  void multiply(const Progress& progress, const LeftRows& left, int64_t block,
                const Range& columns) const {
    const ByteTask& task = progress.task;
    const Range place{task.columns.first + columns.first, columns.count};
    std::int32_t* column_sums = progress.column_sums + columns.first;
    ByteStrip strip{.left = left, .panel = {}, .columns = columns.count};
    if (packed_) {
      strip.panel = packed_->panel(task.batch, place.first, depth_.start(depth_.block(block)));
      strip.upcoming = upcoming(task, block, place.first + tile_.columns);
    } else {
      strip.panel =
          packer_->pack({task.frame.inputs[right_input_], task.batch, depth_.block(block), place},
                        progress.panel, column_sums);
    }
    // The sums of a panel lie together, so that they do not compete for a few sets of the cache.
    strip.out = dense_block(progress.sums.from(0, columns.first * left.rows).data, DType::I32,
                            tile_.columns);
    if (block != 0) strip.earlier = strip.out;
    const ByteFinish finish = progress.finish.from(columns.first);
    if (block + 1 == depth_.blocks()) {
      subtract_multiple(std::span(progress.offsets + columns.first, columns.count),
                        progress.shared_zero, column_sums);
      strip.finish = &finish;
    }
    tile_.multiply(strip);
  }

  /// The weights that are likely to be read next, where the next panel would be at `column`.
  PrefetchRange upcoming(const ByteTask& task, int64_t block, int64_t column) const {
    if (column < task.columns.end())
      return packed_->upcoming(task.batch, column, depth_.block(block));
    if (block + 1 < depth_.blocks())
      return packed_->upcoming(task.batch, task.columns.first, depth_.block(block + 1));
    return packed_->upcoming(task.batch, column, depth_.block(0));
  }

  ByteTileKernel tile_;
  Depth depth_;
  std::unique_ptr<LeftBytes> left_;
  std::shared_ptr<const PackedBytes> packed_;
  std::optional<BytePacker> packer_;
  std::size_t right_input_;
};

}  // namespace

StepPointer prepare_byte_tiles(std::unique_ptr<LeftBytes> left, const ByteProduct& product) {
  return std::make_unique<TileStep>(std::move(left), product);
}

}  // namespace tenon::kernels
