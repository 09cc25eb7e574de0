// The routines of LAPACK that tenon calls: scalar iterations on diagonals and small blocks. None
// reaches a level-2 or level-3 BLAS routine, so none uses the kernels or the threads of whichever
// BLAS the process holds. A bad argument stops the process.
#pragma once

#include <complex>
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

template <class T, class Real = T>
using Gebal = void(Flag job, Size n, T* a, Size lda, int& low, int& high, Real* scales, int& info,
                   Length);
template <class T, class Real = T>
using Gebak = void(Flag job, Flag side, Size n, Size low, Size high, const Real* scales, Size m,
                   T* v, Size ldv, int& info, Length, Length);
template <class T>
using RealLahqr = void(Size wants_t, Size wants_z, Size n, Size low, Size high, T* h, Size ldh,
                       T* reals, T* imags, Size low_z, Size high_z, T* z, Size ldz, int& info);
template <class T>
using ComplexLahqr = void(Size wants_t, Size wants_z, Size n, Size low, Size high, T* h, Size ldh,
                          T* values, Size low_z, Size high_z, T* z, Size ldz, int& info);
template <class T>
using RealTrexc = void(Flag job, Size n, T* t, Size ldt, T* q, Size ldq, int& from, int& to,
                       T* work, int& info, Length);
template <class T>
using ComplexTrexc = void(Flag job, Size n, T* t, Size ldt, T* q, Size ldq, Size from, Size to,
                          int& info, Length);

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
Gebal<float> sgebal_;
Gebal<double> dgebal_;
Gebal<std::complex<float>, float> cgebal_;
Gebal<std::complex<double>, double> zgebal_;
Gebak<float> sgebak_;
Gebak<double> dgebak_;
Gebak<std::complex<float>, float> cgebak_;
Gebak<std::complex<double>, double> zgebak_;
RealLahqr<float> slahqr_;
RealLahqr<double> dlahqr_;
ComplexLahqr<std::complex<float>> clahqr_;
ComplexLahqr<std::complex<double>> zlahqr_;
RealTrexc<float> strexc_;
RealTrexc<double> dtrexc_;
ComplexTrexc<std::complex<float>> ctrexc_;
ComplexTrexc<std::complex<double>> ztrexc_;
}
// NOLINTEND(readability-identifier-naming)

/// Of the forms of a routine for f32, f64, c64 and c128, the one for `T`.
template <class T, auto... forms>
inline constexpr auto form =
    std::get<std::is_floating_point_v<T> ? sizeof(T) / 8 : 1 + (sizeof(T) / 8)>(
        std::tuple(forms...));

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
template <class T>
inline constexpr auto gebal = form<T, sgebal_, dgebal_, cgebal_, zgebal_>;
template <class T>
inline constexpr auto gebak = form<T, sgebak_, dgebak_, cgebak_, zgebak_>;
template <class T>
inline constexpr auto lahqr = form<T, slahqr_, dlahqr_, clahqr_, zlahqr_>;
template <class T>
inline constexpr auto trexc = form<T, strexc_, dtrexc_, ctrexc_, ztrexc_>;

}  // namespace tenon::kernels::lapack
