// What a reference says that a result should be.
#pragma once

#include <string>

#include "support/array.hpp"

namespace tenon::test {

/// How far the computation may stray, before it is rounded once to the result's dtype.
struct Accuracy {
  /// In units of the last place of f64 for f64 and c128, and of f32 for all other floats.
  Real ulps = 0;
  /// The least magnitude at which those units are taken, for results that can cancel.
  Real scale = 0;
};

struct Expected {
  /// The dtype of `exact` is not looked at: its values are not yet rounded, or wrapped.
  Array exact;
  Accuracy accuracy = {};

  /// Empty if `actual` agrees; otherwise the first element that does not.
  std::string mismatch(const Tensor& actual) const;
  /// The same, for a result that was added to `held`.
  std::string mismatch_after_adding(const Array& held, const Tensor& actual) const;
};

/// Whether a float agrees with `exact`, where a zero must have the right sign.
bool is_accurate(Real actual, Real exact, DType dtype, const Accuracy& accuracy);

}  // namespace tenon::test
