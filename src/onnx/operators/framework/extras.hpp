// What a kernel calls beside the rows that its node names. It decides neither the node's backend
// nor its copies, but a build must have it.
#pragma once

#include "tenon/capabilities/selection.hpp"

namespace tenon::onnx {

struct Extras {
  friend constexpr Extras operator|(const Extras& left, const Extras& right) {
    return {left.families | right.families, left.dtypes | right.dtypes};
  }

  constexpr Selection selection() const {
    return {.dtypes = dtypes, .families = families, .has_lapack = false};
  }

  OpFamilySet families = {};
  DTypeSet dtypes = {};
};

namespace also {

inline constexpr Extras math{{OpFamily::Math}};
inline constexpr Extras statistics{{OpFamily::Statistics}};
inline constexpr Extras sorting{{OpFamily::Sorting}};
inline constexpr Extras random{{OpFamily::Random}};
inline constexpr Extras products{{OpFamily::Products}};
inline constexpr Extras normalisation{{OpFamily::Normalisation}};
inline constexpr Extras pooling{{OpFamily::Pooling}};
inline constexpr Extras attention{{OpFamily::Attention}};
inline constexpr Extras resize{{OpFamily::Resize}};
inline constexpr Extras vision{{OpFamily::Vision}};
inline constexpr Extras recurrent{{OpFamily::Recurrent}};
inline constexpr Extras quantization{{OpFamily::Quantization}, {DType::U8, DType::F32, DType::F64}};

/// What bytes of packed codes are viewed as.
inline constexpr Extras packed_codes{.dtypes = {DType::I4, DType::U4, DType::I2, DType::U2}};
inline constexpr Extras u8{.dtypes = {DType::U8}};
inline constexpr Extras u16{.dtypes = {DType::U16}};
inline constexpr Extras u32{.dtypes = {DType::U32}};
inline constexpr Extras u64{.dtypes = {DType::U64}};
inline constexpr Extras f32{.dtypes = {DType::F32}};
inline constexpr Extras f64{.dtypes = {DType::F64}};

}  // namespace also

}  // namespace tenon::onnx
