// As in the other reductions, the effect of a panel of reflectors on the columns after it is put
// off, and is then a few matrix products.
#include "kernels/linalg/hessenberg.hpp"

#include "kernels/linalg/banded_products.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t panel_width = 32;

}  // namespace

template <class T>
HessenbergReduction<T>::HessenbergReduction(ScratchPlan& plan, int64_t side)
    : scales_(plan.array<T>(side)),
      vectors_(plan.matrix<T>(side, std::min(side, panel_width))),
      triangle_(plan.matrix<T>(vectors_.columns, vectors_.columns)),
      images_(plan.matrix<T>(side, vectors_.columns)),
      overlaps_(plan.matrix<T>(side, vectors_.columns)),
      partial_sums_(plan.matrix<T>(side, bands_for(side * side) - 1)) {}

template <class T>
void HessenbergReduction<T>::operator()(const Blas<T>& blas, const View& a, const View& vectors,
                                        std::byte* scratch) const {
  const int64_t steps = a.rows - 1;
  for (int64_t first = 0; first < steps; first += panel_width)
    reduce_panel(blas, a, piece(first, panel_width, steps), scratch);
  const View below = a.part({1, steps}, {0, steps});
  if (!vectors.is_empty()) {
    fill_with_identity(vectors.top_left(vectors.rows, 1));
    fill_with_zeros(vectors.part({0, 1}, {1, steps}));
    Householder(blas).expand({below, scales_.in(scratch)}, vectors.from(1, 1));
  }
  keep_upper_triangle(below);
}

template <class T>
void HessenbergReduction<T>::reduce_panel(const Blas<T>& blas, const View& a, Range steps,
                                          std::byte* scratch) const {
  check_stop();
  const VectorKernels<T>& kernels = blas.vectors();
  const BandedProducts<T> products(blas, partial_sums_.in(scratch));
  // The reflectors act on these rows, and on the columns of the same numbers.
  const Range active{steps.first + 1, a.rows - steps.first - 1};
  const View rows = a.row_range(active);
  const View v = vectors_.in(scratch).top_left(active.count, steps.count);
  const View t = triangle_.in(scratch).top_left(steps.count, steps.count);
  const View y = images_.in(scratch).top_left(active.count, steps.count);
  T* const scales = scales_.in(scratch) + steps.first;
  fill_with_zeros(v);
  fill_with_zeros(t);
  std::array<T, panel_width> first;
  std::array<T, panel_width> second;
  for (int64_t done = 0; done < steps.count; ++done) {
    const Range earlier{0, done};
    T* const column = rows.column(steps.first + done);
    for (int64_t step = 0; step < done; ++step) first[step] = conjugated(v(done - 1, step));
    kernels.gemv(y.column_range(earlier), first.data(), -1, column);
    kernels.adjoint_gemv(v.column_range(earlier), column, first.data());
    kernels.adjoint_gemv(t.top_left(done, done), first.data(), second.data());
    kernels.gemv(v.column_range(earlier), second.data(), -1, column);

    const int64_t length = active.count - done;
    const T scale = scales[done] = Householder(blas).make_reflector(column + done, length);
    T* const vector = v.address(done, done);
    std::copy_n(column + done, length, vector);
    vector[0] = 1;
    kernels.adjoint_gemv(v.column_range(earlier).from(done, 0), vector, first.data());
    products.multiply(rows.from(0, active.first + done), vector, y.column(done));
    kernels.gemv(y.column_range(earlier), first.data(), -1, y.column(done));
    kernels.scal(y.column(done), active.count, scale);
    kernels.gemv(t.top_left(done, done), first.data(), -1, t.column(done));
    kernels.scal(t.column(done), done, scale);
    t(done, done) = scale;
  }
  const View later = rows.from(0, steps.end());
  blas.subtract_product(y, v.from(steps.count - 1, 0).adjoint(), later);
  Householder(blas).apply_adjoint({rows.column_range(steps), scales}, later);

  const View above = a.part({0, active.first}, active);
  const View overlaps = overlaps_.in(scratch).top_left(above.rows, steps.count);
  const View amounts = images_.in(scratch).top_left(above.rows, steps.count);
  blas.multiply(above, v, overlaps);
  blas.multiply(overlaps, t, amounts);
  blas.subtract_product(amounts, v.adjoint(), above);
}

}  // namespace tenon::kernels
