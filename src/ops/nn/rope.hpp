// Rotary position embedding (RoPE).
#pragma once

#include "tenon/operand.hpp"

namespace tenon::detail {

/// The angles by which tokens are turned.
struct Angles {
  /// [positions, pairs]
  Tensor cosines;
  Tensor sines;
  /// i64, and broadcasts to [batch, tokens].
  Tensor positions;
  bool is_interleaved;
};

/// Turns the leading features of [batch, heads, tokens, features]. The heads
/// of the result merge without a copy if `for_merging`.
Tensor rotate(const Tensor& x, const Angles& angles, bool for_merging, const Output& out = {});

}  // namespace tenon::detail
