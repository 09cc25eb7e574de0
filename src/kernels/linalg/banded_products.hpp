// Products of a large matrix and a vector, on several threads.
#pragma once

#include <bit>

#include "kernels/linalg/blas.hpp"

namespace tenon::kernels {

/// Into how many bands of columns a matrix-vector product is cut. That affects its rounding.
inline int64_t bands_for(int64_t elements) {
  constexpr int64_t least_band_elements = 1 << 14;
  constexpr int64_t most_bands = 16;
  const int64_t bands = std::clamp<int64_t>(elements / least_band_elements, 1, most_bands);
  return static_cast<int64_t>(std::bit_floor(static_cast<std::uint64_t>(bands)));
}

/// `partial_sums` has a column for each band but one.
template <class T>
class BandedProducts {
 public:
  using View = MatrixView<T>;

  BandedProducts(const Blas<T>& blas, const View& partial_sums)
      : blas_(blas), partial_sums_(partial_sums) {}

  /// `y = a x`
  void multiply(const View& a, const T* x, T* y) const {
    const int64_t bands = bands_for(a.rows * a.columns);
    sum_bands(bands, column_major(y, a.rows, 1), [&](int64_t band, T* sums) {
      const Range columns = even_band(a, band, bands);
      blas_.vectors().gemv(a.column_range(columns), x + columns.first, 1, sums);
    });
  }

  /// `y = aᴴ x`
  void multiply_adjoint(const View& a, const T* x, T* y) const {
    const int64_t bands = bands_for(a.rows * a.columns);
    parallel_for_each(blas_.threads(), bands, least_task, [&](int64_t band) {
      const Range columns = even_band(a, band, bands);
      blas_.vectors().adjoint_gemv(a.column_range(columns), x, y + columns.first);
    });
  }

  /// `y = a x`, from the lower triangle.
  void multiply_hermitian(const View& a, const T* x, T* y) const {
    const int64_t bands = bands_for(a.rows * a.columns / 2);
    // The bands have like areas.
    const auto start_of = [&](int64_t band) {
      const double share =
          std::sqrt(static_cast<double>(bands - band) / static_cast<double>(bands));
      return a.columns - static_cast<int64_t>(share * static_cast<double>(a.columns));
    };
    sum_bands(bands, column_major(y, a.rows, 1), [&](int64_t band, T* sums) {
      const int64_t first = start_of(band);
      const View columns = a.top_left(a.rows, start_of(band + 1)).from(first, first);
      blas_.vectors().hemv(columns, x + first, sums + first);
    });
  }

 private:
  static Range even_band(const View& a, int64_t band, int64_t bands) {
    const int64_t first = a.columns * band / bands;
    return {first, (a.columns * (band + 1) / bands) - first};
  }

  template <class AddBand>
  void sum_bands(int64_t bands, const View& y, const AddBand& add_band) const {
    parallel_for_each(blas_.threads(), bands, least_task, [&](int64_t band) {
      T* sums = band == 0 ? y.data : partial_sums_.column(band - 1);
      std::fill_n(sums, y.rows, T());
      add_band(band, sums);
    });
    const T one = 1;
    for (int64_t band = 1; band < bands; ++band)
      blas_.vectors().gemv(partial_sums_.part({0, y.rows}, {band - 1, 1}), &one, 1, y.data);
  }

  Blas<T> blas_;
  View partial_sums_;
};

}  // namespace tenon::kernels
