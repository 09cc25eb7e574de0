// The tables of a Fourier transform. They cost more to make than to use, so they are kept.
#pragma once

#include <memory>

#include "kernels/fourier/roots.hpp"
#include "kernels/fourier/transform.hpp"

namespace tenon::kernels {

struct FourierShape {
  /// Of the complex transform.
  int64_t length;
  Grouping grouping;
  /// Whether its terms are the pairs of a real signal of twice the length.
  bool is_paired;

  friend bool operator==(const FourierShape&, const FourierShape&) = default;
};

struct FourierPlan {
  FourierKernels kernels;
  FourierShape shape;
  std::unique_ptr<const Transform> transform;
  /// For `SweepKernels::untangle`, if the shape is paired.
  RootTable untangling;
};

/// A new plan, or one of the last few that this thread asked for.
std::shared_ptr<const FourierPlan> fourier_plan(const FourierKernels& kernels,
                                                const FourierShape& shape);

}  // namespace tenon::kernels
