// Searchsorted.
#pragma once

#include "core/execution/step.hpp"
#include "core/layout.hpp"
#include "kernels/block.hpp"
#include "tenon/capabilities/row.hpp"

namespace tenon::kernels {

struct Bisection {
  /// Of one axis.
  const Layout& sorted;
  const Layout& values;
  /// Whether a value goes after the elements that equal it.
  bool passes_equals;
};

StepPointer prepare_bisection(const Capability& row, const Bisection& bisection,
                              const Layout& output);

}  // namespace tenon::kernels
