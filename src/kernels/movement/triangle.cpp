#include <array>
#include <cstring>

#include "core/axes.hpp"
#include "core/integer_math.hpp"
#include "kernels/movement/rearrange.hpp"
#include "kernels/movement/slices.hpp"

namespace tenon::kernels {
namespace {

/// The byte that a zero consists of. It is not 0 in f8e8m0, which has NaN in place of zero.
int zero_byte(DType dtype) {
  const float zero = 0;
  alignas(double) std::array<std::byte, sizeof(std::complex<double>)> element{};
  Transfer(DType::F32, dtype)({.data = reinterpret_cast<const std::byte*>(&zero)},
                              {.data = element.data()}, 1, 1);
  return std::to_integer<int>(element[0]);
}

/// The rows of all the matrices are walked as one list, so that small matrices share a tile.
class TriangleStep : public Step {
 public:
  TriangleStep(const Layout& x, const Range& diagonals, const Layout& output)
      : dtype_(x.dtype),
        zero_(zero_byte(dtype_)),
        diagonals_(diagonals),
        matrix_rows_(x.shape[x.rank() - 2]),
        x_(x, axis_range(0, x.rank() - 1), axis_range(x.rank() - 1, x.rank()), dtype_),
        output_(output, axis_range(0, x.rank() - 1), axis_range(x.rank() - 1, x.rank()), dtype_) {}

  void run(const Frame& frame) const override {
    const int64_t width = even_block(x_.columns().size(), most_moves);
    const Grid grid = x_.grid(width, most_moves, move_cost);
    parallel_tiles(frame.threads, grid, [&](int64_t, const Region& region) {
      output_.write(frame.outputs[0], region, [&](const Block& block) {
        load_kept(frame.inputs[0], region, block);
        zero_the_rest(region, block);
      });
    });
  }

 private:
  /// The part of `columns` that any of those rows of a matrix keeps, counted from its start.
  Range kept(const Range& rows, const Range& columns) const {
    const auto within = [&](int64_t column) {
      return std::clamp<int64_t>(column - columns.first, 0, columns.count);
    };
    const int64_t first = within(rows.first + diagonals_.first);
    return {.first = first, .count = within(rows.end() - 1 + diagonals_.end()) - first};
  }

  void load_kept(const std::byte* x, const Region& region, const Block& block) const {
    const Range rows{.first = region.rows.first % matrix_rows_, .count = region.rows.count};
    const Range part =
        kept(rows.end() <= matrix_rows_ ? rows : Range{.count = matrix_rows_}, region.columns);
    x_.load(x, {region.rows, {region.columns.first + part.first, part.count}},
            block.from(0, part.first));
  }

  void zero_the_rest(const Region& region, const Block& block) const {
    const auto zero = [&](int64_t row, int64_t first, int64_t end) {
      if (first == end) return;
      std::memset(block.from(row, first).data, zero_, (end - first) * block.column_pitch);
    };
    int64_t in_matrix = region.rows.first % matrix_rows_;
    for (int64_t row = 0; row < region.rows.count; ++row) {
      const Range part = kept({.first = in_matrix, .count = 1}, region.columns);
      zero(row, 0, part.first);
      zero(row, part.end(), region.columns.count);
      if (++in_matrix == matrix_rows_) in_matrix = 0;
    }
  }

  DType dtype_;
  int zero_;
  Range diagonals_;
  int64_t matrix_rows_;
  MatrixReader x_;
  MatrixWriter output_;
};

}  // namespace

StepPointer prepare_triangle(const Layout& x, const Range& diagonals, const Layout& output) {
  return std::make_unique<TriangleStep>(x, diagonals, output);
}

}  // namespace tenon::kernels
