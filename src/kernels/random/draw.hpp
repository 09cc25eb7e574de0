// Fills a tensor from a generator's stream, in row-major order.
#pragma once

#include "core/execution/step.hpp"
#include "core/layout.hpp"
#include "kernels/random/distribution.hpp"
#include "kernels/random/philox.hpp"
#include "tenon/capabilities/row.hpp"

namespace tenon::kernels {

struct Draw {
  const Capability& row;
  Distribution distribution;
  PhiloxState state;

  /// How far drawing `count` elements moves the position.
  int64_t blocks(int64_t count) const;
};

/// Only Bernoulli's distribution has an input: probabilities that broadcast to the output.
StepPointer prepare_draw(const Draw& draw, std::span<const Layout> inputs, const Layout& output);

}  // namespace tenon::kernels
