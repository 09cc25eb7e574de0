// RoPE: rotates pairs of features by angles that depend on their token's position.
#pragma once

#include "core/execution/step.hpp"
#include "core/layout.hpp"
#include "kernels/block.hpp"

namespace tenon::kernels {

/// The inputs of its step are the first four. All but the positions hold floats.
struct Rotation {
  /// [batch, heads, tokens, features], as is the output. Features past the pairs stay as they are.
  Layout x;
  /// [positions, pairs]
  Layout cosines;
  Layout sines;
  /// i64 [batch, tokens]. The step throws for one that the tables lack.
  Layout positions;
  Layout output;
  /// Whether a pair is two neighbours, or a feature from each half.
  bool is_interleaved;
};

StepPointer prepare_rotation(const Rotation& rotation);

/// The heads of one token in f32 or f64, which are turned in place.
struct TokenTurn {
  Block heads;
  int64_t count;
  const std::byte* cosines;
  const std::byte* sines;
  int64_t pairs;
};

using TurnKernel = void (*)(const TokenTurn& turn);

TurnKernel turn_kernel(DType dtype, bool is_interleaved);

}  // namespace tenon::kernels
