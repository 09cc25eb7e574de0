// What the functions that are built on factorisations share.
#pragma once

#include "core/fail.hpp"
#include "ops/linalg/matrix_call.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/matrix_functions.hpp"
#include "tenon/ops/movement.hpp"

namespace tenon::detail {

/// A result that has been computed whole, put where the caller wants it.
Tensor delivered(const Tensor& result, const Output& out);

/// The dtypes of such a function.
struct Precision {
  Precision(std::string_view caller, DType operands) {
    const Capability& row = supported_row(caller, Op::Qr, operands);
    working = row.via.value_or(row.dtype);
    result = row.output;
  }

  /// The last step of the function.
  Tensor deliver(const Tensor& values, const Output& out) const {
    return delivered(out.tensor() != nullptr ? values : values.to(result), out);
  }

  /// f32, f64, c64 or c128.
  DType working;
  DType result;
};

inline Tensor adjoint(const Tensor& x) {
  return (is_complex(x.dtype()) ? conj(x) : x).transpose(-2, -1);
}

/// Calls `work`, and begins its errors with the name of the function.
template <class Work>
auto in_name_of(std::string_view caller, const Work& work) {
  return explained([&] { return caller; }, work);
}

}  // namespace tenon::detail
