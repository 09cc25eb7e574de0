// A complex column is taken as it lies, with real and imaginary parts in alternate lanes.
#include <array>

#include "kernels/linalg/vector_kernels.hpp"

#include "kernels/instantiate.hpp"
#include "kernels/linalg/column_lanes_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

/// Columns that share one pass over a vector.
constexpr int64_t group_width = 4;

/// Calls `action<width>(first)` on whole groups of columns, and then on single ones.
template <class Action>
HWY_INLINE void for_each_group(int64_t columns, const Action& action) {
  int64_t first = 0;
  for (; first + group_width <= columns; first += group_width)
    action.template operator()<group_width>(first);
  for (; first < columns; ++first) action.template operator()<1>(first);
}

template <class T>
RealOf<T> largest(const MatrixView<T>& a) {
  using L = ColumnLanes<T>;
  auto greatest = L::zero();
  auto marks = L::zero();
  for (int64_t column = 0; column < a.columns; ++column) {
    const T* x = a.column(column);
    L::sweep(0, a.rows, [&](int64_t at, auto... rest) HWY_ATTR {
      const auto values = L::load(x + at, rest...);
      greatest = hn::Max(greatest, hn::Abs(values));
      // Zero times a finite number is zero, and NaN otherwise.
      marks = hn::Or(marks, values * L::zero());
    });
  }
  if (!hn::AllFalse(L::d, hn::IsNaN(marks))) return std::numeric_limits<RealOf<T>>::quiet_NaN();
  return hn::ReduceMax(L::d, greatest);
}

template <class T>
int64_t iamax(const T* x, int64_t count) {
  using L = ColumnLanes<T>;
  auto greatest = L::zero();
  L::sweep(0, count, [&](int64_t at, auto... rest) HWY_ATTR {
    greatest = hn::Max(greatest, L::magnitudes(L::load(x + at, rest...)));
  });
  greatest = hn::MaxOfLanes(L::d, greatest);
  for (int64_t at = 0; at < count; at += L::width) {
    const auto magnitudes = L::magnitudes(L::load(x + at, std::min(count - at, L::width)));
    const int64_t lane = hn::FindFirstTrue(L::d, magnitudes == greatest);
    // Only a NaN lets the padding win.
    if (lane >= 0) return std::min(at + (lane / parts_of<T>), count - 1);
  }
  return 0;
}

template <class T>
void scal(T* x, int64_t count, T factor) {
  using L = ColumnLanes<T>;
  const auto broadcast = L::broadcast(factor);
  L::sweep(0, count, [&](int64_t at, auto... rest) HWY_ATTR {
    L::store(L::multiply(L::load(x + at, rest...), broadcast), x + at, rest...);
  });
}

template <class T>
void divide(T* x, int64_t count, T divisor) {
  using L = ColumnLanes<T>;
  const auto broadcast = L::broadcast_divisor(divisor);
  L::sweep(0, count, [&](int64_t at, auto... rest) HWY_ATTR {
    L::store(L::divide(L::load(x + at, rest...), broadcast), x + at, rest...);
  });
}

template <class T>
void gemv(const MatrixView<T>& given, const T* x, RealOf<T> factor, T* y) {
  using L = ColumnLanes<T>;
  // A copy cannot be aliased by the stores.
  const MatrixView<T> a = given;
  for_each_group(a.columns, [&]<int64_t width>(int64_t first) HWY_ATTR {
    std::array<typename L::Broadcast, width> factors;
    for (int64_t k = 0; k < width; ++k) factors[k] = L::broadcast(factor * x[first + k]);
    L::sweep(0, a.rows, [&](int64_t at, auto... rest) HWY_ATTR {
      auto sum = L::load(y + at, rest...);
      for (int64_t k = 0; k < width; ++k)
        sum = L::multiply_add(L::load(a.column(first + k) + at, rest...), factors[k], sum);
      L::store(sum, y + at, rest...);
    });
  });
}

/// `aᴴ x` for the first `width` columns. Summing in runs keeps the error of long columns small.
template <int64_t width, class T>
HWY_INLINE std::array<T, width> adjoint_dots(const MatrixView<T>& a, const T* x) {
  using L = ColumnLanes<T>;
  constexpr int64_t run = 128 * L::width;
  std::array<T, width> totals{};
  for (int64_t first = 0; first < a.rows; first += run) {
    std::array<typename L::Dot, width> dots;
    for (auto& dot : dots) dot = L::empty_dot();
    L::sweep(first, std::min(first + run, a.rows), [&](int64_t at, auto... rest) HWY_ATTR {
      const auto values = L::load(x + at, rest...);
      for (int64_t k = 0; k < width; ++k)
        L::add_to_dot(dots[k], L::load(a.column(k) + at, rest...), values);
    });
    for (int64_t k = 0; k < width; ++k) totals[k] += L::total(dots[k]);
  }
  return totals;
}

template <class T>
void adjoint_gemv(const MatrixView<T>& a, const T* x, T* y) {
  for_each_group(a.columns, [&]<int64_t width>(int64_t first) HWY_ATTR {
    std::ranges::copy(adjoint_dots<width>(a.from(0, first), x), y + first);
  });
}

template <class T>
void hemv(const MatrixView<T>& given, const T* x, T* y) {
  using L = ColumnLanes<T>;
  const MatrixView<T> a = given;
  for_each_group(a.columns, [&]<int64_t width>(int64_t first) HWY_ATTR {
    std::array<typename L::Broadcast, width> factors;
    std::array<typename L::Dot, width> dots;
    for (int64_t k = 0; k < width; ++k) {
      factors[k] = L::broadcast(x[first + k]);
      dots[k] = L::empty_dot();
    }
    L::sweep(first + width, a.rows, [&](int64_t at, auto... rest) HWY_ATTR {
      const auto values = L::load(x + at, rest...);
      auto sum = L::load(y + at, rest...);
      for (int64_t k = 0; k < width; ++k) {
        const auto elements = L::load(a.column(first + k) + at, rest...);
        sum = L::multiply_add(elements, factors[k], sum);
        L::add_to_dot(dots[k], elements, values);
      }
      L::store(sum, y + at, rest...);
    });
    const MatrixView<T> corner = a.from(first, first);
    for (int64_t row = 0; row < width; ++row) {
      T sum = L::total(dots[row]) + (std::real(corner(row, row)) * x[first + row]);
      for (int64_t k = 0; k < row; ++k) sum += corner(row, k) * x[first + k];
      for (int64_t k = row + 1; k < width; ++k) sum += conjugated(corner(k, row)) * x[first + k];
      y[first + row] += sum;
    }
  });
}

/// Adds `x * factors[k]` to each column `k`.
template <class T, std::size_t width>
HWY_INLINE void add_multiples(const MatrixView<T> a, const T* x,
                              const std::array<T, width>& factors) {
  using L = ColumnLanes<T>;
  std::array<typename L::Broadcast, width> broadcasts;
  for (std::size_t k = 0; k < width; ++k) broadcasts[k] = L::broadcast(factors[k]);
  L::sweep(0, a.rows, [&](int64_t at, auto... rest) HWY_ATTR {
    const auto values = L::load(x + at, rest...);
    // The loads come first, since one that is near a partial store has to wait for it.
    std::array<typename L::V, width> sums;
    for (std::size_t k = 0; k < width; ++k)
      sums[k] = L::multiply_add(values, broadcasts[k], L::load(a.column(k) + at, rest...));
    for (std::size_t k = 0; k < width; ++k) L::store(sums[k], a.column(k) + at, rest...);
  });
}

template <class T>
void ger(const MatrixView<T>& a, const T* x, const MatrixView<T>& row) {
  for_each_group(a.columns, [&]<int64_t width>(int64_t first) HWY_ATTR {
    std::array<T, width> factors;
    for (int64_t k = 0; k < width; ++k) factors[k] = -row.value(0, first + k);
    add_multiples(a.from(0, first), x, factors);
  });
}

template <class T>
void reflect(const MatrixView<T>& a, const T* v, T scale) {
  for_each_group(a.columns, [&]<int64_t width>(int64_t first) HWY_ATTR {
    std::array<T, width> factors = adjoint_dots<width>(a.from(0, first), v);
    for (T& factor : factors) factor = -scale * conjugated(factor);
    add_multiples(a.from(0, first), v, factors);
  });
}

template <std::size_t width, class T>
HWY_INLINE void reflect_few(const MatrixView<T> a, const T* v, T scale) {
  using L = ColumnLanes<T>;
  std::array<typename L::Broadcast, width> weights;
  std::array<typename L::Broadcast, width> shares;
  for (std::size_t k = 0; k < width; ++k) {
    weights[k] = L::broadcast(v[k]);
    shares[k] = L::broadcast(-scale * conjugated(v[k]));
  }
  L::sweep(0, a.rows, [&](int64_t at, auto... rest) HWY_ATTR {
    std::array<typename L::V, width> values;
    auto sum = L::zero();
    for (std::size_t k = 0; k < width; ++k) {
      values[k] = L::load(a.column(k) + at, rest...);
      sum = L::multiply_add(values[k], weights[k], sum);
    }
    for (std::size_t k = 0; k < width; ++k)
      L::store(L::multiply_add(sum, shares[k], values[k]), a.column(k) + at, rest...);
  });
}

template <class T>
void reflect_columns(const MatrixView<T>& a, const T* v, T scale) {
  a.columns == 3 ? reflect_few<3>(a, v, scale) : reflect_few<2>(a, v, scale);
}

/// Solves for `height` vectors of rows. Solved columns are kept side by side, since those of `x`
/// may all fall in one set of the cache.
template <int64_t height, class T>
HWY_INLINE void solve_rows(const MatrixView<T> x, const MatrixView<T> upper, bool has_unit_diagonal,
                           auto... rest) {
  using L = ColumnLanes<T>;
  using Column = std::array<typename L::V, height>;
  std::array<Column, most_trsm_side> solved;
  for (int64_t column = 0; column < x.columns; ++column) {
    for (int64_t k = 0; k < height; ++k)
      solved[column][k] = L::load(x.column(column) + (k * L::width), rest...);
  }
  for (int64_t column = 0; column < x.columns; ++column) {
    Column sums;
    for (int64_t k = 0; k < height; ++k) sums[k] = solved[column][k];
    for (int64_t earlier = 0; earlier < column; ++earlier) {
      const auto factor = L::broadcast(-upper.value(earlier, column));
      for (int64_t k = 0; k < height; ++k)
        sums[k] = L::multiply_add(solved[earlier][k], factor, sums[k]);
    }
    if (!has_unit_diagonal) {
      const auto divisor = L::broadcast_divisor(upper.value(column, column));
      for (int64_t k = 0; k < height; ++k) sums[k] = L::divide(sums[k], divisor);
    }
    for (int64_t k = 0; k < height; ++k) {
      solved[column][k] = sums[k];
      L::store(sums[k], x.column(column) + (k * L::width), rest...);
    }
  }
}

template <class T>
void trsm(const MatrixView<T>& x, const MatrixView<T>& upper, bool has_unit_diagonal) {
  constexpr int64_t width = ColumnLanes<T>::width;
  constexpr int64_t height = 4;
  int64_t row = 0;
  for (; row + (height * width) <= x.rows; row += height * width)
    solve_rows<height>(x.from(row, 0), upper, has_unit_diagonal);
  for (; row < x.rows; row += width)
    solve_rows<1>(x.from(row, 0), upper, has_unit_diagonal, std::min(width, x.rows - row));
}

template <class Real>
void rot(Real* x, Real* y, int64_t count, Real cosine, Real sine) {
  using L = ColumnLanes<Real>;
  const auto cosines = L::broadcast(cosine);
  const auto sines = L::broadcast(sine);
  L::sweep(0, count, [&](int64_t at, auto... rest) HWY_ATTR {
    const auto first = L::load(x + at, rest...);
    const auto second = L::load(y + at, rest...);
    L::store(hn::MulAdd(sines, second, cosines * first), x + at, rest...);
    L::store(hn::NegMulAdd(sines, first, cosines * second), y + at, rest...);
  });
}

template <class Real>
void multiply(Real* x, const Real* y, int64_t count) {
  using L = ColumnLanes<Real>;
  L::sweep(0, count, [&](int64_t at, auto... rest) HWY_ATTR {
    L::store(L::load(x + at, rest...) * L::load(y + at, rest...), x + at, rest...);
  });
}

template <class Real>
void quotients(const Real* x, const Real* y, int64_t count, Real* out) {
  using L = ColumnLanes<Real>;
  L::sweep(0, count, [&](int64_t at, auto... rest) HWY_ATTR {
    L::store(L::load(x + at, rest...) / L::load(y + at, rest...), out + at, rest...);
  });
}

template <class Real>
void find_gaps(const Real* poles, int64_t count, SecularRoot<Real> root, bool are_squared,
               Real* out) {
  using L = ColumnLanes<Real>;
  const auto pole = L::broadcast(root.pole);
  const auto offset = L::broadcast(root.offset);
  L::sweep(0, count, [&](int64_t at, auto... rest) HWY_ATTR {
    const auto others = L::load(poles + at, rest...);
    const auto difference = (others - pole) - offset;
    L::store(are_squared ? difference * ((others + pole) + offset) : difference, out + at, rest...);
  });
}

template <class Real>
void multiply_by_ratios(Real* products, const MatrixView<Real>& gaps, const Real* poles,
                        bool are_squared) {
  using L = ColumnLanes<Real>;
  for (int64_t column = 0; column < gaps.columns; ++column) {
    const auto pole = L::broadcast(poles[column]);
    const Real* numerators = gaps.column(column);
    L::sweep(0, gaps.rows, [&](int64_t at, auto... rest) HWY_ATTR {
      const auto others = L::load(poles + at, rest...);
      const auto difference = are_squared ? (others - pole) * (others + pole) : others - pole;
      const auto divisor = hn::IfThenElse(others == pole, L::broadcast(1), difference);
      const auto ratio = L::load(numerators + at, rest...) / divisor;
      L::store(L::load(products + at, rest...) * ratio, products + at, rest...);
    });
  }
}

template <class T>
constexpr VectorKernels<T> vector_kernels{.largest = largest<T>,
                                          .iamax = iamax<T>,
                                          .scal = scal<T>,
                                          .divide = divide<T>,
                                          .gemv = gemv<T>,
                                          .adjoint_gemv = adjoint_gemv<T>,
                                          .hemv = hemv<T>,
                                          .ger = ger<T>,
                                          .reflect = reflect<T>,
                                          .reflect_columns = reflect_columns<T>,
                                          .trsm = trsm<T>};

template <class Real>
constexpr SecularKernels<Real> secular_kernels{.rot = rot<Real>,
                                               .multiply = multiply<Real>,
                                               .quotients = quotients<Real>,
                                               .gaps = find_gaps<Real>,
                                               .multiply_by_ratios = multiply_by_ratios<Real>};

// These are empty for the dtypes that the build leaves out, for which no step is instantiated.
template <class T>
constexpr VectorKernels<T> compiled_vector_kernels() {
  if constexpr (is_compiled(Op::Solve, dtype_of<T>)) return vector_kernels<T>;
  return {};
}

template <class Real>
constexpr SecularKernels<Real> compiled_secular_kernels() {
  if constexpr (is_compiled(Op::Svd, dtype_of<Real>)) return secular_kernels<Real>;
  return {};
}

const FactorisationKernels& factorisation_kernels() {
  static constexpr FactorisationKernels kernels{compiled_vector_kernels<float>(),
                                                compiled_vector_kernels<double>(),
                                                compiled_vector_kernels<std::complex<float>>(),
                                                compiled_vector_kernels<std::complex<double>>(),
                                                compiled_secular_kernels<float>(),
                                                compiled_secular_kernels<double>()};
  return kernels;
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(factorisation_kernels, (), ())
