// Fills a tensor from a generator's stream, in row-major order. Each element takes a fixed number
// of bits, and none is ever rejected, so any part of a result can be made without the parts before
// it. Stored generators rely on these mappings: a change to one changes what they go on to draw.
#pragma once

#include <atomic>

#include "core/execution/step.hpp"
#include "core/layout.hpp"
#include "kernels/block.hpp"
#include "kernels/random/philox.hpp"
#include "tenon/capabilities/op.hpp"
#include "tenon/capabilities/row.hpp"

namespace tenon::kernels {

struct Distribution {
  /// A float is `offset + scale * standard`, and a uniform one is at most `greatest`.
  double offset = 0;
  double scale = 1;
  double greatest = 0;
  /// An integer is `least` and up to `span` more, modulo 2^64.
  std::uint64_t least = 0;
  std::uint64_t span = 0;

  /// A wide integer takes 128 bits, and another 64: at least twice those of the span.
  bool is_wide() const { return span >> 32 != 0; }
};

/// Consecutive elements of a result.
struct Samples {
  /// With `philox_slack_bytes` after them.
  const std::byte* bits;
  /// Only for Bernoulli's distribution.
  const double* probabilities;
  Range range;
  /// Where the first of the range goes. A permutation also swaps with the elements before.
  void* out;
};

using SampleKernel = void (*)(Distribution distribution, Samples samples);

/// The dtype that the kernel of a row writes.
constexpr DType sampled_dtype(Op op, DType dtype) {
  if (op == Op::RandomBernoulli) return DType::Bool;
  return is_integer(dtype) ? DType::I64 : widened(dtype);
}

SampleKernel sample_kernel(Op op, DType dtype);

using StreamCounter = std::shared_ptr<std::atomic<std::uint64_t>>;

struct Draw {
  const Capability& row;
  Distribution distribution;
  PhiloxState state;
  /// If set, each run takes its next value as the stream.
  StreamCounter streams = {};

  /// How far drawing `count` elements moves the position.
  int64_t blocks(int64_t count) const;
};

/// Only Bernoulli's distribution has an input: probabilities that broadcast to the output.
StepPointer prepare_draw(const Draw& draw, std::span<const Layout> inputs, const Layout& output);

}  // namespace tenon::kernels
