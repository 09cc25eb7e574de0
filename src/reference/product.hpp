// Scalar references for products.
#pragma once

#include "reference/source.hpp"

namespace tenon::reference {

/// `left` is [rows, depth], `right` is [depth, columns], and the result is [rows, columns]. Sums of
/// integers and bools are exact in their low 64 bits.
void multiply(const Source& left, const Source& right, Sink out);

/// An operand of a contraction, with its axes by their roles.
struct Factor {
  Source source;
  IntList batch;
  IntList contracted;
  bool is_conjugated = false;
};

/// The result has the batch axes, then the other axes of `left`, then those of `right`.
void contract(const Factor& left, const Factor& right, Sink out);

/// NumPy's, with its vectors and its broadcasting.
void matmul(const Source& left, const Source& right, Sink out);

/// The products of the vectors along two axes, of which the first is conjugated. The other axes
/// broadcast.
void vecdot(const Source& left, std::size_t left_axis, const Source& right, std::size_t right_axis,
            Sink out);

/// `alpha * product + beta * addend`, as numbers of the kind of `dtype`. A factor of 0 hides NaN.
Number combined(Number alpha, Number product, Number beta, Number addend, DType dtype);

}  // namespace tenon::reference
