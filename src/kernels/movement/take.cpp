#include "kernels/movement/take.hpp"

#include <cstring>

#include "core/axes.hpp"
#include "core/fail.hpp"
#include "core/integer_math.hpp"
#include "core/tile_scope.hpp"
#include "kernels/access/matrix.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t most_indices = 2048;
constexpr int64_t task_elements = 16384;

template <std::size_t size>
void gather_elements(ConstBlock source, std::span<const int64_t> indices, Block destination) {
  for (int64_t row = 0; row < std::ssize(indices); ++row) {
    std::memcpy(destination.row(row), source.row(indices[row]), size);
  }
}

auto element_gatherer(DType dtype) {
  switch (itemsize(dtype)) {
    case 1: return gather_elements<1>;
    case 2: return gather_elements<2>;
    case 4: return gather_elements<4>;
    case 8: return gather_elements<8>;
    default: return gather_elements<16>;
  }
}

/// `x` is a batch of matrices whose rows are picked.
class TakeStep : public Step {
 public:
  TakeStep(const Layout& x, const Layout& indices, std::size_t axis, const Layout& output)
      : dtype_(x.dtype),
        is_unsigned_(is_unsigned_integer(indices.dtype)),
        x_batch_(x, axis_range(0, axis)),
        output_batch_(output, axis_range(0, axis)),
        x_(x, axis_range(axis, axis + 1), axis_range(axis + 1, x.rank()), dtype_),
        indices_(indices, {}, axis_range(0, indices.rank()), DType::I64),
        output_(output, axis_range(axis, axis + indices.rank()),
                axis_range(axis + indices.rank(), output.rank()), dtype_),
        width_(even_block(x_.columns().size(), task_elements)),
        height_(even_block(output_.rows().size(), std::min(task_elements / width_, most_indices))) {
  }

  void run(const Frame& frame) const override {
    const int64_t count = output_.rows().size();
    frame.threads.run_ranges(count, task_elements, [&](int64_t first, int64_t end) {
      TileScope scope;
      read_indices(frame, {.first = first, .count = end - first}, scope);
    });
    const int64_t down = divide_up(count, height_);
    const int64_t across = divide_up(x_.columns().size(), width_);
    const auto run_tasks = [&](int64_t first, int64_t end) {
      for (int64_t task = first; task < end; ++task) {
        take(frame, task / (down * across),
             {piece(task / across % down * height_, height_, count),
              piece(task % across * width_, width_, x_.columns().size())});
      }
    };
    frame.threads.run_ranges(x_batch_.size() * down * across, task_elements / (height_ * width_),
                             run_tasks);
  }

 private:
  /// Checked, and counted from the start.
  std::span<const int64_t> read_indices(const Frame& frame, const Range& range,
                                        TileScope& scope) const {
    const std::span indices(scope.take_array<int64_t>(range.count), range.count);
    indices_.load(
        frame.inputs[1], {.rows = {.count = 1}, .columns = range},
        dense_block(reinterpret_cast<std::byte*>(indices.data()), DType::I64, range.count));
    const int64_t size = x_.rows().size();
    for (int64_t& index : indices) {
      if (index >= size || index < (is_unsigned_ ? 0 : -size)) {
        reject("index {} is out of range for an axis of size {}",
               is_unsigned_ ? std::to_string(static_cast<std::uint64_t>(index))
                            : std::to_string(index),
               size);
      }
      index += index < 0 ? size : 0;
    }
    return indices;
  }

  void take(const Frame& frame, int64_t batch, const Region& region) const {
    TileScope scope;
    const std::span<const int64_t> indices = read_indices(frame, region.rows, scope);
    const std::byte* x = frame.inputs[0] + x_batch_.offset(batch);
    const Block tile =
        dense_block(scope.take(height_ * width_ * itemsize(dtype_)), dtype_, region.columns.count);
    output_.write(
        frame.outputs[0] + output_batch_.offset(batch), region, tile, [&](const Block& out) {
          if (x_.columns().size() == 1) {
            element_gatherer(dtype_)({.data = x, .row_pitch = x_.rows().pitch()}, indices, out);
            return;
          }
          for (int64_t row = 0; row < region.rows.count; ++row) {
            x_.load(x, {{.first = indices[row], .count = 1}, region.columns}, out.from(row, 0));
          }
        });
  }

  DType dtype_;
  bool is_unsigned_;
  AxisGroup x_batch_;
  AxisGroup output_batch_;
  MatrixReader x_;
  MatrixReader indices_;
  MatrixWriter output_;
  int64_t width_;
  int64_t height_;
};

}  // namespace

StepPointer prepare_take(const Layout& x, const Layout& indices, std::size_t axis,
                         const Layout& output) {
  return std::make_unique<TakeStep>(x, indices, axis, output);
}

}  // namespace tenon::kernels
