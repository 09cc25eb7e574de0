// Single elements of any dtype, in plain scalar code that shares nothing with the kernels.
#pragma once

#include <complex>
#include <cstdint>

#include "tenon/dtype.hpp"

namespace tenon::reference {

using std::int64_t;

/// Holds every real element exactly, 64-bit integers too.
using Real = long double;
using Number = std::complex<Real>;
__extension__ using Integer = __int128;

/// The value that the low bits of `value` have in an integer dtype; 0 or 1 in a bool.
Real wrapped(Integer value, DType dtype);

/// What the element `value` of the dtype `from` becomes in `to`, by the rules of docs/numerics.md.
Number converted(Number value, DType from, DType to);

/// The nearest value of a float dtype, ties to even.
Real rounded(Real value, DType dtype);

/// What an exact result is stored as: a float rounds, and a whole number wraps.
Number stored(Number exact, DType dtype);

/// The least value of a real dtype if `sign` is negative, and otherwise the greatest.
Real end_of_range(DType dtype, int sign);

/// The distance between values of a float or complex dtype near `value`.
Real unit_in_last_place(Real value, DType dtype);

/// The element that lies `index` elements from `base`.
Number read_element(const void* base, int64_t index, DType dtype);
/// `value` must be one that the dtype has.
void write_element(void* base, int64_t index, DType dtype, Number value);

}  // namespace tenon::reference
