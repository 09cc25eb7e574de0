#include <cmath>

#include "core/execution/function_step.hpp"
#include "core/memory/tile_scope.hpp"
#include "kernels/instantiate.hpp"
#include "kernels/movement/indexing.hpp"
#include "kernels/movement/slices.hpp"

namespace tenon::kernels {
namespace {

template <class T>
T product(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(std::uint64_t{a} * b);  // a narrow pair would overflow as ints
  } else {
    return a * b;
  }
}

/// The plain formula, as in `mul`.
template <class T>
std::complex<T> product(std::complex<T> a, std::complex<T> b) {
  return {(a.real() * b.real()) - (a.imag() * b.imag()),
          (a.real() * b.imag()) + (a.imag() * b.real())};
}

template <Op op, class T>
T combined(T held, T update) {
  if constexpr (op == Op::ScatterSum) {
    return static_cast<T>(held + update);
  } else if constexpr (op == Op::ScatterProd) {
    return product(held, update);
  } else {
    const T extreme = (op == Op::ScatterMax ? held > update : held < update) ? held : update;
    return std::is_floating_point_v<T> && std::isnan(held) ? held : extreme;
  }
}

/// On bytes, since any but 0 is true.
template <Op op>
std::uint8_t combined_bools(std::uint8_t held, std::uint8_t update) {
  constexpr bool is_or = op == Op::ScatterSum || op == Op::ScatterMax;
  return (is_or ? std::max(held, update) : std::min(held, update)) != 0 ? 1 : 0;
}

template <class T, T (*combine)(T, T)>
void combine_slices(ScatteredRows scattered, Block block, int64_t columns) {
  const auto element = [&](int64_t row, int64_t column) {
    return reinterpret_cast<T*>(scattered.base + scattered.offsets[row] +
                                (column * scattered.column_pitch));
  };
  const int64_t rows = std::ssize(scattered.offsets);
  if (columns > 1 && scattered.column_pitch == sizeof(T)) {
    for (int64_t row = 0; row < rows; ++row) {
      T* __restrict held = element(row, 0);
      const T* __restrict updates = block.row_as<T>(row);
      for (int64_t at = 0; at < columns; ++at) held[at] = combine(held[at], updates[at]);
    }
    return;
  }
  for (int64_t column = 0; column < columns; ++column) {
    for (int64_t row = 0; row < rows; ++row) {
      T* held = element(row, column);
      *held = combine(*held, block.row_as<T>(row)[column]);
    }
  }
}

struct CombineFactory {
  template <Op op, DType dtype>
  static constexpr SliceKernel make() {
    if constexpr (dtype == DType::Bool) {
      return combine_slices<std::uint8_t, combined_bools<op>>;
    } else {
      constexpr bool ignores_sign = op == Op::ScatterSum || op == Op::ScatterProd;
      using T = ElementOf<widened(ignores_sign ? unsigned_of(dtype) : dtype)>;
      return combine_slices<T, combined<op, T>>;
    }
  }
};

constexpr Family combining{.first = Op::ScatterSum, .last = Op::ScatterMin};
static_assert(combining.size() == 4);

/// Into how many equal runs the positions fall, no two of which can pick the same slice.
int64_t independent_runs(const Selection& selection, const Shape& x) {
  int64_t runs = 1;
  for (std::size_t place = 0; place < selection.positions.size(); ++place) {
    const int64_t axis = selection.followed[place];
    if (axis == Selection::no_axis || x[axis] < selection.positions[place]) break;
    runs *= selection.positions[place];
  }
  return runs;
}

}  // namespace

StepPointer prepare_scatter(Op op, const Selection& selection, const ScatterLayouts& layouts) {
  const DType dtype = layouts.output.dtype;
  const SliceKernel kernel = op == Op::Scatter
                                 ? overwriting_kernel(dtype)
                                 : kernel_for<SliceKernel, CombineFactory, combining>(op, dtype);
  const IndexLocator locator(selection, layouts.output, layouts.indices);
  const SliceScatterer scatterer(kernel, layouts.output, selection.slice_axis, layouts.updates);
  // Threads share the work only by independent runs and by columns, so no element has two writers.
  // With fewer columns each, they would spend their time on the cache lines between them.
  const int64_t run_length = scatterer.rows() / independent_runs(selection, layouts.output.shape);
  const Grid grid{
      .rows = {.size = scatterer.rows(), .granule = run_length, .overhead = locate_cost},
      .columns = {.size = scatterer.columns(), .granule = 256},
      .element = move_cost};
  return step_of([=](const Frame& frame) {
    parallel_tiles(frame.threads, grid, [&](int64_t, const Region& tile) {
      TileScope scope;
      auto* storage = scope.take_array<int64_t>(most_offsets);
      for (int64_t first = tile.rows.first; first < tile.rows.end(); first += most_offsets) {
        const Range rows = piece(first, most_offsets, tile.rows.end());
        const std::span offsets(storage, rows.count);
        locator(frame.inputs[0], first, offsets);
        scatterer(frame.outputs[0], offsets, frame.inputs[1], {rows, tile.columns});
      }
    });
  });
}

}  // namespace tenon::kernels
