// Where the maxima of a pooling came from.
#pragma once

#include "core/execution/step.hpp"
#include "kernels/window/window.hpp"

namespace tenon::kernels {

struct PoolSearch {
  Window window;
  Layout image;
  Layout maxima;
  /// The index of an element of the image is the sum of its coordinates times these.
  Strides numbering;
};

/// The inputs are the image and its maxima. The i64 output has the index of the first maximum or
/// NaN of each window, or -1 for a window that holds only padding.
StepPointer prepare_pool_indices(const PoolSearch& search, const Layout& output);

}  // namespace tenon::kernels
