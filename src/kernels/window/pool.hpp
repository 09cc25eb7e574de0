// Maximum and average pooling.
#pragma once

#include "core/step.hpp"
#include "kernels/window/window.hpp"
#include "tenon/capabilities/row.hpp"

namespace tenon::kernels {

struct Pooling {
  Layout image;
  Window window;
  /// Whether an average counts the padding.
  bool counts_padding = false;
};

StepPointer prepare_pool(const Capability& row, const Pooling& pooling, const Layout& output);

}  // namespace tenon::kernels
