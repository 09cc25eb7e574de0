// Maximum and average pooling.
#pragma once

#include "core/execution/step.hpp"
#include "kernels/window/window.hpp"
#include "tenon/capabilities/row.hpp"

namespace tenon::kernels {

struct Pooling {
  Layout image;
  Window window;
  /// Whether an average counts the padding.
  bool counts_padding = false;
};

/// How many taps of an output's window lie before the input position `bound`.
int64_t taps_before(const WindowAxis& axis, int64_t output, int64_t bound);

/// How many of them an average counts. What overhangs the padding never counts.
int64_t counted_taps(const WindowAxis& axis, int64_t output, bool counts_padding);

StepPointer prepare_pool(const Capability& row, const Pooling& pooling, const Layout& output);

}  // namespace tenon::kernels
