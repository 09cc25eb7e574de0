// A step whose result is made in row-major order, one independent chunk at a time.
#pragma once

#include "core/execution/step.hpp"
#include "kernels/access/flat.hpp"

namespace tenon::kernels {

class FillStep : public Step {
 public:
  /// Every chunk starts at a multiple of this, and is no longer.
  static constexpr int64_t chunk = 1024;

  /// `cost` is about the work for one element, in multiples of that of a copy.
  FillStep(const Layout& output, DType computed, int64_t cost = 1);

  void run(const Frame& frame) const override;

 private:
  /// Writes the elements of `range` to `out`, in the computed dtype.
  virtual void fill(const Frame& frame, const Range& range, std::byte* out) const = 0;

  FlatWriter writer_;
  int64_t task_chunks_;
};

}  // namespace tenon::kernels
