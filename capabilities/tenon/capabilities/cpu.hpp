// The table of the CPU backend. Its kernels are instantiated, and its calls dispatched, from here.
#pragma once

#include "tenon/capabilities/backend.hpp"

namespace tenon {

// clang-format off
inline constexpr Backend cpu_backend = [] {
  using namespace dtypes;
  using enum Op;
  using enum DType;
  using modes::all, modes::overwriting;

  const auto math = {Exp, Expm1, Log, Log1p, Sin, Cos, Tanh, Sqrt, Rsqrt};
  const auto real_math = {Erf, Sigmoid};

  return Backend("cpu", {
      // Arithmetic. On bools, add is or and mul is and.
      {{Add, Mul, Conj, Abs}, arithmetic},
      {{Sub, Div, Neg, Pow, Sign}, numbers},
      {{Rem, Mod}, integers},
      {{Rem, Mod}, floats, all, Engine::Scalar},
      {{Pow}, {F64}, all, Engine::Scalar},
      {{Div, Pow, Sign}, complexes, all, Engine::Scalar},
      {{Abs}, {C64}, all, Engine::Simd, F32},
      {{Abs}, {C128}, all, Engine::Scalar, F64},

      // Order and choice.
      {{Maximum, Minimum, Clamp}, ordered},
      {{Relu}, reals},
      {{Compare}, arithmetic, all, Engine::Simd, Bool},
      {{CompareOrder}, ordered, all, Engine::Simd, Bool},
      {{Select}, arithmetic},

      // Math functions.
      {math, floats},
      {math, bools | integers, all, Engine::Simd, F64},
      {math, complexes, all, Engine::Scalar},
      {real_math, floats},
      {real_math, bools | integers, all, Engine::Simd, F64},
      {{Erf}, {F64}, all, Engine::Scalar},
      {{Erf}, bools | integers, all, Engine::Scalar, F64},

      // Reductions.
      {{ReduceSum, ReduceProd}, numbers, overwriting},
      {{ReduceSum, ReduceProd}, bools, overwriting, Engine::Simd, I64},
      {{ReduceMean}, floats | complexes, overwriting},
      {{ReduceMean}, bools | integers, overwriting, Engine::Simd, F64},
      {{ReduceProd}, complexes, overwriting, Engine::Scalar},
      {{ReduceMax, ReduceMin}, ordered, overwriting},
      {{Argmax, Argmin}, ordered, overwriting, Engine::Simd, I64},

      // Networks.
      {{Softmax, LogSoftmax, LayerNorm, AveragePool, Conv}, floats, overwriting},
      {{MaxPool}, ordered, overwriting},

      // Products. Small and skinny f32 and f64 products go to the tile kernel in place of BLIS.
      {{DotGeneral}, ordered},
      {{DotGeneral}, {I8, U8}, all, Engine::Simd, I32},
      {{DotGeneral}, {F32, F64, C64, C128}, all, Engine::Blis},

      // Movement. A packed tensor is always contiguous, so its views are copies.
      {{Convert}, arithmetic},
      {{Convert}, unpacked_storage | packed, overwriting},
      {{Concat, Take}, arithmetic | unpacked_storage, overwriting},
      {{View}, arithmetic, all, Engine::View},
      {{View}, unpacked_storage, overwriting, Engine::View},
  });
}();
// clang-format on

}  // namespace tenon
