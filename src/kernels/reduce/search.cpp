// Argmax and argmin. A long row leaves a candidate for each chunk, and those are searched in turn.
#include <cstring>

#include "core/allocator.hpp"
#include "core/integer_math.hpp"
#include "core/tile_scope.hpp"
#include "kernels/access/matrix.hpp"
#include "kernels/reduce/fold.hpp"
#include "kernels/reduce/reduction.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t longest_chunk = 2048;
constexpr int64_t task_elements = 32768;

class SearchStep : public Step {
 public:
  SearchStep(SearchKernel search, DType dtype, MatrixReader reader, MatrixWriter writer)
      : search_(search),
        dtype_(dtype),
        reader_(std::move(reader)),
        writer_(std::move(writer)),
        rows_(reader_.rows().size()),
        chunk_(std::min(reader_.columns().size(), longest_chunk)),
        chunks_(divide_up(reader_.columns().size(), chunk_)),
        height_(even_block(rows_, task_elements / chunk_)) {}

  std::size_t workspace_bytes() const override {
    return chunks_ == 1 ? 0 : positions_bytes() + (rows_ * chunks_ * itemsize(dtype_));
  }

  void run(const Frame& frame) const override {
    const int64_t bands = divide_up(rows_, height_);
    frame.threads.run_ranges(bands * chunks_, task_elements / (height_ * chunk_),
                             [&](int64_t first, int64_t end) {
                               for (int64_t task = first; task < end; ++task) {
                                 search_chunk(frame, band(task / chunks_), task % chunks_);
                               }
                             });
    if (chunks_ > 1) frame.threads.run(bands, [&](int64_t index) { choose(frame, band(index)); });
  }

 private:
  Range band(int64_t index) const { return piece(index * height_, height_, rows_); }
  std::size_t positions_bytes() const { return aligned_size(rows_ * chunks_ * sizeof(int64_t)); }

  // The position and the value of each chunk's candidate: a row of each for a row of the input.
  Block positions(const Frame& frame) const {
    return dense_block(frame.workspace, DType::I64, chunks_);
  }
  Block candidates(const Frame& frame) const {
    return dense_block(frame.workspace + positions_bytes(), dtype_, chunks_);
  }

  void search_chunk(const Frame& frame, const Range& rows, int64_t chunk) const {
    const Range columns = piece(chunk * chunk_, chunk_, reader_.columns().size());
    TileScope scope;
    const Block tile = dense_block(scope.take(height_ * chunk_ * itemsize(dtype_)), dtype_, chunk_);
    const ConstBlock block = reader_.read(frame.inputs[0], {rows, columns}, tile);
    auto* found = scope.take_array<int64_t>(rows.count);
    for (int64_t row = 0; row < rows.count; ++row) {
      found[row] = search_(block.row(row), columns.count);
      if (chunks_ == 1) continue;
      positions(frame).row_as<int64_t>(rows.first + row)[chunk] = columns.first + found[row];
      std::memcpy(candidates(frame).from(rows.first + row, chunk).data,
                  block.from(row, found[row]).data, itemsize(dtype_));
    }
    if (chunks_ == 1) store(frame, rows, found);
  }

  void choose(const Frame& frame, const Range& rows) const {
    TileScope scope;
    auto* found = scope.take_array<int64_t>(rows.count);
    for (int64_t row = rows.first; row < rows.end(); ++row) {
      const int64_t chunk = search_(candidates(frame).row(row), chunks_);
      found[row - rows.first] = positions(frame).row_as<int64_t>(row)[chunk];
    }
    store(frame, rows, found);
  }

  void store(const Frame& frame, const Range& rows, int64_t* found) const {
    writer_.store(dense_block(reinterpret_cast<std::byte*>(found), DType::I64, rows.count),
                  frame.outputs[0], {.rows = {.count = 1}, .columns = rows});
  }

  SearchKernel search_;
  DType dtype_;
  MatrixReader reader_;
  MatrixWriter writer_;
  int64_t rows_;
  int64_t chunk_;
  int64_t chunks_;
  int64_t height_;
};

}  // namespace

StepPointer prepare_search(const Capability& row, const ReductionOperands& operands) {
  const auto& [input, axes, output] = operands;
  const DType dtype = widened(row.dtype);
  const IntList kept = split_axes(input, axes).others;
  return std::make_unique<SearchStep>(search_kernel(row.op, row.dtype), dtype,
                                      MatrixReader(input, kept, axes_in(axes, input.rank()), dtype),
                                      MatrixWriter(output, {}, kept, DType::I64));
}

}  // namespace tenon::kernels
