// The routines of LAPACK that tenon calls: scalar iterations on real diagonals. None reaches a
// level-2 or level-3 BLAS routine, so none uses the kernels or the threads of whichever BLAS the
// process holds. A bad argument stops the process.
#pragma once

#include <cstddef>
#include <tuple>

namespace tenon::kernels::lapack {

// Fortran takes every argument by reference, and then the length of each string by value.
using Size = const int&;
using Flag = const char&;
using Length = std::size_t;

template <class T>
using Sterf = void(Size n, T* d, T* e, int& info);
template <class T>
using Steqr = void(Flag job, Size n, T* d, T* e, T* z, Size ldz, T* work, int& info, Length);
template <class T>
using Lasdq = void(Flag triangle, Size extra_columns, Size n, Size ncvt, Size nru, Size ncc, T* d,
                   T* e, T* vt, Size ldvt, T* u, Size ldu, T* c, Size ldc, T* work, int& info,
                   Length);
template <class T>
using Laed4 = void(Size n, Size index, const T* d, const T* z, T* differences, const T& rho,
                   T& root, int& info);
template <class T>
using Lasd4 = void(Size n, Size index, const T* d, const T* z, T* differences, const T& rho,
                   T& root, T* sums, int& info);

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
Sterf<float> ssterf_;
Sterf<double> dsterf_;
Steqr<float> ssteqr_;
Steqr<double> dsteqr_;
Lasdq<float> slasdq_;
Lasdq<double> dlasdq_;
Laed4<float> slaed4_;
Laed4<double> dlaed4_;
Lasd4<float> slasd4_;
Lasd4<double> dlasd4_;
}
// NOLINTEND(readability-identifier-naming)

/// Of the two forms of a routine, the one for `T`.
template <class T, auto... forms>
inline constexpr auto form = std::get<sizeof(T) == sizeof(float) ? 0 : 1>(std::tuple(forms...));

// These call no BLAS.
template <class T>
inline constexpr auto sterf = form<T, ssterf_, dsterf_>;
template <class T>
inline constexpr auto laed4 = form<T, slaed4_, dlaed4_>;
template <class T>
inline constexpr auto lasd4 = form<T, slasd4_, dlasd4_>;

// These call level-1 BLAS, which may lock to initialise itself, so they need a `ForkGuard`.
template <class T>
inline constexpr auto steqr = form<T, ssteqr_, dsteqr_>;
template <class T>
inline constexpr auto lasdq = form<T, slasdq_, dlasdq_>;

}  // namespace tenon::kernels::lapack
