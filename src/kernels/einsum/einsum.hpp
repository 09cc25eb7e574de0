// Runs the contractions of an Einstein sum as one step.
#pragma once

#include <span>
#include <vector>

#include "core/execution/step.hpp"
#include "core/layout.hpp"
#include "kernels/elementwise/code.hpp"
#include "tenon/capabilities/row.hpp"

namespace tenon::kernels {

/// A label for each axis of the operands and of the result. Labels are numbered from 0.
struct Equation {
  std::vector<IntList> inputs;
  IntList output;
  /// Of each label. An axis of size 1 may bear a label of another size, and then broadcasts.
  IntList sizes;
};

/// Multiplies one or two values, and sums over their labels that the result lacks.
struct Contraction {
  /// The operands are numbered from 0, and the results of the contractions follow them.
  IntList inputs;
  /// Of the result, in rising order and without those of size 1.
  IntList labels;
  /// The terms that it adds up.
  double cost;
};

struct Einsum {
  Equation equation;
  /// Each value is the input of one contraction, and the last gives the result.
  std::vector<Contraction> order;
  std::vector<bool> is_conjugated;
};

StepPointer prepare_einsum(const Einsum& einsum, const Capability& row,
                           std::span<const Layout> inputs, const Layout& output, Write write);

}  // namespace tenon::kernels
