// The singular vectors of a small bidiagonal matrix, by Golub and Kahan's iteration. LAPACK's own
// neglects up to a hundred roundings, which would show in the residual.
#pragma once

#include "kernels/linalg/band_reduction.hpp"

namespace tenon::kernels {

/// Up to this side, QR iteration is faster than another merge.
inline constexpr int64_t leaf_side = 16;

/// As `DivideAndConquer::find_singular_vectors`, for a side up to `leaf_side`.
template <class Real>
bool iterate_bidiagonal(const Diagonals<Real>& matrix, const MatrixView<Real>& left,
                        const MatrixView<Real>& right);

}  // namespace tenon::kernels
