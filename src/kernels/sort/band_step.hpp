// What the steps that order whole rows share.
#pragma once

#include "core/axes.hpp"
#include "core/integer_math.hpp"
#include "core/memory/allocator.hpp"
#include "core/parallel/stop.hpp"
#include "kernels/access/matrix.hpp"
#include "kernels/sort/sort.hpp"

namespace tenon::kernels {

/// Takes whole rows, a band of them at a time, and gives their memory to a sorter.
class BandStep : public Step {
 public:
  BandStep(const Capability& row, const Sorting& sorting, const Layout& output,
           std::size_t scratch_bytes)
      : BandStep(row, sorting, output, axes_in(~axis_set(sorting.axis), output.rank())) {
    band_bytes_ = scratch_offset_ + aligned_size(scratch_bytes);
  }

  std::size_t workspace_bytes() const override {
    return band_bytes_ <= most_arena_bytes ? 0 : std::min(bands_, most_slots) * band_bytes_;
  }

  void run(const Frame& frame) const override {
    const Cost band_cost = sort_cost * height_ * length();
    const int team = useful_threads(frame.threads, band_cost * bands_);
    const bool shares_rows = count_ >= shortest_shared_row && bands_ < team;
    const bool is_in_arena = workspace_bytes() == 0;
    int64_t slots = is_in_arena ? bands_ : std::min({bands_, most_slots, int64_t{team}});
    if (shares_rows) slots = 1;
    parallel_for_each(
        frame.threads, slots, band_cost * divide_up(bands_, slots), [&](int64_t slot) {
          TileScope scope;
          std::byte* memory =
              is_in_arena ? scope.take(band_bytes_) : frame.workspace + (slot * band_bytes_);
          for (int64_t band = slot; band < bands_; band += slots) {
            check_stop();
            run_band(frame, piece(band * height_, height_, x_.rows().size()), memory,
                     shares_rows ? &frame.threads : nullptr);
          }
        });
  }

 protected:
  struct Band {
    int64_t rows;
    ConstBlock x;
    Block result;
    /// Only for top-k.
    Block positions;
    std::byte* scratch;
    ThreadPool* threads;
  };

  int64_t length() const { return x_.columns().size(); }
  /// The length of a row of the result.
  int64_t count() const { return count_; }

 private:
  static constexpr int64_t band_elements = 8192;
  /// Gathering several rows at once lets a transposing copy use whole cache lines.
  static constexpr int64_t gathered_rows = 16;
  static constexpr int64_t most_gathered_elements = 1 << 20;
  /// A band that needs more memory than this has it in a slot of the workspace.
  static constexpr std::size_t most_arena_bytes = tile_arena_bytes / 2;
  static constexpr int64_t most_slots = 16;

  BandStep(const Capability& row, const Sorting& sorting, const Layout& output,
           const IntList& others)
      : row_(row),
        x_(sorting.x, others, sorting.axis, row.dtype),
        result_(output, others, sorting.axis, row.output),
        positions_(Layout::contiguous(DType::I64, output.shape), others, sorting.axis, DType::I64),
        count_(result_.columns().size()),
        height_(band_height()),
        bands_(divide_up(x_.rows().size(), height_)),
        result_offset_(tile_bytes(x_, row.dtype)),
        positions_offset_(result_offset_ + tile_bytes(result_, row.output)),
        scratch_offset_(positions_offset_ +
                        (row.op == Op::Topk ? tile_bytes(positions_, DType::I64) : 0)) {}

  virtual void order(const Band& band) const = 0;

  int64_t band_height() const {
    const bool is_direct = x_.is_direct() && result_.is_direct();
    const int64_t gathered = std::min(gathered_rows, most_gathered_elements / length());
    const int64_t wanted = std::max(band_elements / length(), is_direct ? 1 : gathered);
    return std::clamp<int64_t>(wanted, 1, x_.rows().size());
  }

  std::size_t tile_bytes(const Matrix& matrix, DType dtype) const {
    const bool is_linear =
        matrix.columns().is_linear() && (height_ == 1 || matrix.rows().is_linear());
    if (matrix.is_direct() && is_linear) return 0;
    return aligned_size(dense_bytes(dtype, {height_, matrix.columns().size()}));
  }

  void run_band(const Frame& frame, const Range& rows, std::byte* memory,
                ThreadPool* threads) const {
    const ConstBlock x = x_.read(frame.inputs[0], {rows, {.count = length()}},
                                 dense_block(memory, row_.dtype, length()));
    const Region region{rows, {.count = count_}};
    const Block result_tile = dense_block(memory + result_offset_, row_.output, count_);
    const Block positions_tile = dense_block(memory + positions_offset_, DType::I64, count_);
    result_.write(frame.outputs[0], region, result_tile, [&](const Block& result) {
      const auto compute = [&](const Block& positions) {
        order({rows.count, x, result, positions, memory + scratch_offset_, threads});
      };
      if (row_.op == Op::Topk) {
        positions_.write(frame.outputs[1], region, positions_tile, compute);
      } else {
        compute({});
      }
    });
  }

  Capability row_;
  MatrixReader x_;
  MatrixWriter result_;
  MatrixWriter positions_;
  int64_t count_;
  int64_t height_;
  int64_t bands_;
  // The memory of a band holds the tile of `x_`, and then these.
  std::size_t result_offset_;
  std::size_t positions_offset_;
  std::size_t scratch_offset_;
  std::size_t band_bytes_ = 0;
};

}  // namespace tenon::kernels
