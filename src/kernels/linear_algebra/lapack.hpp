// The routines of LAPACK that tenon calls, by their Fortran interface. Matrices are column-major,
// and a bad argument stops the process. Only templates refer to the routines, so a build whose
// table has no rows for them links without LAPACK.
#pragma once

#include <complex>
#include <cstddef>
#include <tuple>
#include <type_traits>

namespace tenon::kernels::lapack {

using C64 = std::complex<float>;
using C128 = std::complex<double>;

template <class T>
using Real = decltype(std::real(T()));
template <class T>
inline constexpr bool is_real = std::is_same_v<T, Real<T>>;

// Fortran takes every argument by reference, and then the length of each string by value.
using Size = const int&;
using Flag = const char&;
using Length = std::size_t;

template <class T>
using Getrf = void(Size m, Size n, T* a, Size lda, int* pivots, int& info);
template <class T>
using Getrs = void(Flag transpose, Size n, Size count, const T* a, Size lda, const int* pivots,
                   T* b, Size ldb, int& info, Length);
template <class T>
using Getri = void(Size n, T* a, Size lda, const int* pivots, T* work, Size lwork, int& info);
template <class T>
using Potrf = void(Flag triangle, Size n, T* a, Size lda, int& info, Length);
template <class T>
using Geqrf = void(Size m, Size n, T* a, Size lda, T* tau, T* work, Size lwork, int& info);
template <class T>
using Orgqr = void(Size m, Size n, Size k, T* a, Size lda, const T* tau, T* work, Size lwork,
                   int& info);
/// Complex matrices take a second, real workspace.
template <class T, class... RealWork>
using Gesdd = void(Flag job, Size m, Size n, T* a, Size lda, Real<T>* s, T* u, Size ldu, T* vh,
                   Size ldvh, T* work, Size lwork, RealWork..., int* iwork, int& info, Length);
template <class T, class... RealWork>
using Syevd = void(Flag job, Flag triangle, Size n, T* a, Size lda, Real<T>* values, T* work,
                   Size lwork, RealWork..., int* iwork, Size liwork, int& info, Length, Length);

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
Getrf<float> sgetrf_, sgetf2_;
Getrf<double> dgetrf_, dgetf2_;
Getrf<C64> cgetrf_, cgetf2_;
Getrf<C128> zgetrf_, zgetf2_;
Getrs<float> sgetrs_;
Getrs<double> dgetrs_;
Getrs<C64> cgetrs_;
Getrs<C128> zgetrs_;
Getri<float> sgetri_;
Getri<double> dgetri_;
Getri<C64> cgetri_;
Getri<C128> zgetri_;
Potrf<float> spotrf_, spotf2_;
Potrf<double> dpotrf_, dpotf2_;
Potrf<C64> cpotrf_, cpotf2_;
Potrf<C128> zpotrf_, zpotf2_;
Geqrf<float> sgeqrf_;
Geqrf<double> dgeqrf_;
Geqrf<C64> cgeqrf_;
Geqrf<C128> zgeqrf_;
Orgqr<float> sorgqr_;
Orgqr<double> dorgqr_;
Orgqr<C64> cungqr_;
Orgqr<C128> zungqr_;
Gesdd<float> sgesdd_;
Gesdd<double> dgesdd_;
Gesdd<C64, float*> cgesdd_;
Gesdd<C128, double*> zgesdd_;
Syevd<float> ssyevd_;
Syevd<double> dsyevd_;
Syevd<C64, float*, Size> cheevd_;
Syevd<C128, double*, Size> zheevd_;
}
// NOLINTEND(readability-identifier-naming)

/// Of the four forms of a routine, the one for `T`.
template <class T, auto... forms>
inline constexpr auto form =
    std::get<(is_real<T> ? 0 : 2) + (sizeof(Real<T>) == 4 ? 0 : 1)>(std::tuple(forms...));

template <class T>
inline constexpr auto getrf = form<T, sgetrf_, dgetrf_, cgetrf_, zgetrf_>;
template <class T>
inline constexpr auto getf2 = form<T, sgetf2_, dgetf2_, cgetf2_, zgetf2_>;
template <class T>
inline constexpr auto getrs = form<T, sgetrs_, dgetrs_, cgetrs_, zgetrs_>;
template <class T>
inline constexpr auto getri = form<T, sgetri_, dgetri_, cgetri_, zgetri_>;
template <class T>
inline constexpr auto potrf = form<T, spotrf_, dpotrf_, cpotrf_, zpotrf_>;
template <class T>
inline constexpr auto potf2 = form<T, spotf2_, dpotf2_, cpotf2_, zpotf2_>;
template <class T>
inline constexpr auto geqrf = form<T, sgeqrf_, dgeqrf_, cgeqrf_, zgeqrf_>;
template <class T>
inline constexpr auto orgqr = form<T, sorgqr_, dorgqr_, cungqr_, zungqr_>;
template <class T>
inline constexpr auto gesdd = form<T, sgesdd_, dgesdd_, cgesdd_, zgesdd_>;
template <class T>
inline constexpr auto syevd = form<T, ssyevd_, dsyevd_, cheevd_, zheevd_>;

/// Up to this side the unblocked routines serve: they spare the set-up of matrix products.
inline constexpr int most_unblocked = 32;

/// As the size of a workspace, it asks for the best size in that workspace's first element.
inline constexpr int query = -1;

/// The size that a query gave. It is a float, which may have been rounded down.
template <class T>
int answered_size(T answer) {
  return static_cast<int>(static_cast<double>(std::real(answer)) * (1 + 0x1p-22)) + 1;
}

}  // namespace tenon::kernels::lapack
