#include "reference/product.hpp"

#include <numeric>

#include "core/axes.hpp"
#include "core/range.hpp"

namespace tenon::reference {
namespace {

using namespace detail;

/// Reading an element costs far more than multiplying it, so each is read once for a tile.
constexpr int64_t tile_side = 128;

/// A value in the type that products are summed in.
template <class T>
T term_of(Number value) {
  if constexpr (std::is_same_v<T, Number>) {
    return value;
  } else if constexpr (std::is_same_v<T, Real>) {
    return value.real();
  } else {
    return static_cast<T>(static_cast<Integer>(value.real()));
  }
}

/// Lines that run along the depth, one after another.
template <class T>
std::vector<T> lines_of(const Source& matrix, const Range& lines, const Range& depth,
                        std::array<int64_t, 2> strides) {
  std::vector<T> tile;
  for (int64_t line = lines.first; line < lines.end(); ++line) {
    for (int64_t term = depth.first; term < depth.end(); ++term)
      tile.push_back(term_of<T>(matrix[(line * strides[0]) + (term * strides[1])]));
  }
  return tile;
}

template <class T>
void multiply_tile(const Source& left, const Source& right, const Range& rows, const Range& columns,
                   Sink out) {
  const int64_t width = right.shape[1];
  // A single term keeps the sign of its zero.
  std::vector<T> sums(rows.count * columns.count, left.shape[1] == 1 ? -T() : T());
  for (int64_t first = 0; first < left.shape[1]; first += tile_side) {
    const Range depth = piece(first, tile_side, left.shape[1]);
    const std::vector<T> ours = lines_of<T>(left, rows, depth, {left.shape[1], 1});
    const std::vector<T> theirs = lines_of<T>(right, columns, depth, {1, width});
    for (int64_t index = 0; index < std::ssize(sums); ++index) {
      const T* row = &ours[index / columns.count * depth.count];
      const T* column = &theirs[index % columns.count * depth.count];
      sums[index] = std::inner_product(row, row + depth.count, column, sums[index]);
    }
  }
  for (int64_t index = 0; index < std::ssize(sums); ++index) {
    const int64_t row = rows.first + (index / columns.count);
    out((row * width) + columns.first + (index % columns.count), Number(sums[index]));
  }
}

/// The vectors along an axis, as a stack of matrices of one conjugated row, or else of one column.
Source vectors_of(const Source& x, std::size_t axis, bool are_rows) {
  IntList order = axis_range(0, x.shape.size());
  order.erase(axis);
  order.push_back(static_cast<int64_t>(axis));
  Shape shape = sizes_at(x.shape, order);
  shape.insert(shape.size() - (are_rows ? 1 : 0), 1);
  return {x.dtype, shape, [&x, are_rows, walk = Walk::along(x.shape, order)](int64_t position) {
            return are_rows ? std::conj(x[walk(position)]) : x[walk(position)];
          }};
}

/// The axes of a factor that the result keeps after its batch.
Walk free_axes(const Factor& factor) {
  IntList paired = factor.batch;
  for (const int64_t axis : factor.contracted) paired.push_back(axis);
  return Walk::across(factor.source.shape, paired);
}

Source matrix_of(const Factor& factor, int64_t start, const Walk& rows, const Walk& columns) {
  return {factor.source.dtype, {rows.size(), columns.size()}, [&, start](int64_t position) {
            const Number value = factor.source[start + rows(position / columns.size()) +
                                               columns(position % columns.size())];
            return factor.is_conjugated ? std::conj(value) : value;
          }};
}

}  // namespace

void multiply(const Source& left, const Source& right, Sink out) {
  auto* tile = multiply_tile<std::uint64_t>;
  if (is_float(left.dtype) || is_float(right.dtype)) tile = multiply_tile<Real>;
  if (is_complex(left.dtype) || is_complex(right.dtype)) tile = multiply_tile<Number>;
  for (int64_t row = 0; row < left.shape[0]; row += tile_side) {
    for (int64_t column = 0; column < right.shape[1]; column += tile_side)
      tile(left, right, piece(row, tile_side, left.shape[0]),
           piece(column, tile_side, right.shape[1]), out);
  }
}

void contract(const Factor& left, const Factor& right, Sink out) {
  const Walk left_starts = Walk::along(left.source.shape, left.batch);
  const Walk right_starts = Walk::along(right.source.shape, right.batch);
  const Walk left_depth = Walk::along(left.source.shape, left.contracted);
  const Walk right_depth = Walk::along(right.source.shape, right.contracted);
  const Walk rows = free_axes(left);
  const Walk columns = free_axes(right);
  for (int64_t batch = 0; batch < left_starts.size(); ++batch) {
    multiply(matrix_of(left, left_starts(batch), rows, left_depth),
             matrix_of(right, right_starts(batch), right_depth, columns),
             [&](int64_t position, Number sum) {
               out((batch * rows.size() * columns.size()) + position, sum);
             });
  }
}

void matmul(const Source& left, const Source& right, Sink out) {
  const Source ours = left.shape.size() == 1 ? left.reshape({1, left.size()}) : left;
  const Source theirs = right.shape.size() == 1 ? right.reshape({right.size(), 1}) : right;
  const Shape batch = broadcast_shapes(batch_sizes(ours.shape), batch_sizes(theirs.shape));
  const auto factor = [&](const Source& matrices, int64_t depth_axis) {
    const Shape shape = concatenated(batch, std::span(matrices.shape).last(2));
    return Factor{matrices.broadcast_to(shape),
                  axis_range(0, batch.size()),
                  {std::ssize(batch) + depth_axis}};
  };
  contract(factor(ours, 1), factor(theirs, 0), out);
}

void vecdot(const Source& left, std::size_t left_axis, const Source& right, std::size_t right_axis,
            Sink out) {
  matmul(vectors_of(left, left_axis, true), vectors_of(right, right_axis, false), out);
}

Number combined(Number alpha, Number product, Number beta, Number addend, DType dtype) {
  const auto sum = [&]<class T>(T total) {
    if (alpha != 0.0L) total = term_of<T>(product);
    if (alpha != 0.0L && alpha != 1.0L) total *= term_of<T>(alpha);
    if (beta != 0.0L) total += term_of<T>(beta) * term_of<T>(addend);
    return Number(total);
  };
  if (is_complex(dtype)) return sum(Number(0));
  return is_float(dtype) ? sum(Real{0}) : sum(std::uint64_t{0});
}

}  // namespace tenon::reference
