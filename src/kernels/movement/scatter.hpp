// Writing slices by index.
#pragma once

#include "kernels/movement/selection.hpp"
#include "tenon/capabilities/op.hpp"

namespace tenon::kernels {

struct ScatterLayouts {
  Layout indices;
  /// Of the selection's picked shape, which is not empty.
  Layout updates;
  Layout output;
};

/// Changes the output where it stands. The inputs are `indices`, which must have been checked, and
/// `updates`. Updates of one element apply in row-major order. `op` is one of the scatter rows.
StepPointer prepare_scatter(Op op, const Selection& selection, const ScatterLayouts& layouts);

}  // namespace tenon::kernels
